#include "cli/extras/power/least_squares.h"

#include "common/memory.h"

#include <dlfcn.h>
#include <lapacke.h>
#include <stdlib.h>

/* A Cholesky pivot is the part of a unit column that the earlier ones leave unexplained. */
#define LEAST_PIVOT 1e-6

static const char *const library_names[] = {"liblapacke.so.3", "liblapacke.so", "libopenblas.so.0"};

static __typeof__(LAPACKE_dposv_work) *dposv;
static __typeof__(LAPACKE_dsyev) *dsyev;

bool lapack_load(struct problems *problems)
{
    /* The matrices are far too small for threads to pay. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    for (size_t i = 0; i < COUNT_OF(library_names) && !(dposv && dsyev); i++) {
        void *library = dlopen(library_names[i], RTLD_LAZY | RTLD_LOCAL);
        if (library) {
            *(void **)&dposv = dlsym(library, "LAPACKE_dposv_work");
            *(void **)&dsyev = dlsym(library, "LAPACKE_dsyev");
        }
    }
    if (!dposv || !dsyev)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "fitting a model needs %s, which cannot be loaded; install LAPACKE (Debian's liblapacke), or add "
                     "its folder to LD_LIBRARY_PATH",
                     library_names[0]);
    return dposv && dsyev;
}

bool lapack_solve(size_t size, double *matrix, double *vector)
{
    lapack_int order = (lapack_int)size;
    if (dposv(LAPACK_COL_MAJOR, 'L', order, 1, matrix, order, vector, order) != 0)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!(matrix[i * size + i] > LEAST_PIVOT))
            return false;
    return true;
}

bool lapack_eigenvectors(size_t size, double *matrix, double *values)
{
    return dsyev(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)size, matrix, (lapack_int)size, values) == 0;
}
