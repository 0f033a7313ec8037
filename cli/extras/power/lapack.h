/* The linear algebra that models need, from LAPACKE. Matrices are symmetric, of order `size`, and stored whole. */
#pragma once

#include "common/problems.h"

/* Must succeed before the others are called. */
bool lapack_load(struct problems *problems);

/* Solves matrix x = vector for a matrix with a unit diagonal, leaving x in `vector` and overwriting `matrix`. False
 * if a column is all but a combination of the others. */
bool lapack_solve(size_t size, double *matrix, double *vector);

/* Gives the eigenvalues in rising order, and leaves the eigenvector of values[i] at matrix + i * size. */
bool lapack_eigenvectors(size_t size, double *matrix, double *values);
