/* Fits one form to any set of folds, with non-negative coefficients and the least squared relative error. The
 * products of two terms are summed once for each fold, so a fit takes no time that grows with the runs. */
#pragma once

#include "cli/extras/power/dataset.h"

enum { FOLD_LIMIT = 10 };

/* A bit for each fold. */
typedef unsigned fold_set;

/* Whole groups of runs, dealt by their names alone. */
struct folds {
    size_t count, row_count;
    const struct model_run **runs; /* fold by fold; a place in this order is a row */
    size_t starts[FOLD_LIMIT + 1]; /* the first row of each, and the number of rows */
};

struct folds folds_create(const struct dataset *dataset);
void folds_destroy(struct folds *folds);

size_t folds_row_count(const struct folds *folds, fold_set set);

static inline bool fold_is_in(fold_set set, size_t fold)
{
    return set >> fold & 1;
}

enum { MODEL_COUNTER_LIMIT = 16, TERM_LIMIT = BASE_TERM_LIMIT + MODEL_COUNTER_LIMIT * SCALE_LIMIT };

struct fit {
    size_t counters[MODEL_COUNTER_LIMIT];
    size_t counter_count;
    double coefficients[TERM_LIMIT]; /* the form's base terms, then each counter's */
    double squares;                  /* the sum of the squared relative errors */
};

struct least_squares;

/* The arguments must outlive it. */
struct least_squares *least_squares_create(const struct model_form *form, const struct folds *folds,
                                           size_t counter_count);
void least_squares_destroy(struct least_squares *problem);

/* Leaves the marked rows out of the fits that follow, until it is called again; NULL leaves out none. */
void least_squares_exclude(struct least_squares *problem, const bool *is_excluded);

/* Sets the coefficients and squares for the fit's counters, starting from the coefficients that it has. A term that
 * others already explain gets 0. */
void least_squares_solve(struct least_squares *problem, fold_set training, struct fit *fit);

/* (measured - predicted) / measured */
double least_squares_residual(const struct least_squares *problem, const struct fit *fit, size_t row);

/* Must succeed before any fit, and before the function after it. */
bool lapack_load(struct problems *problems);

/* Gives a symmetric matrix's eigenvalues in rising order, and leaves the vector of values[i] at matrix + i * size. */
bool lapack_eigenvectors(size_t size, double *matrix, double *values);
