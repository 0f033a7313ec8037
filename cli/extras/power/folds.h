/* Deals whole groups of runs into folds, by the groups' names alone. */
#pragma once

#include "cli/extras/power/dataset.h"

enum { FOLD_LIMIT = 10 };

/* A bit for each fold. */
typedef unsigned fold_set;

struct folds {
    size_t count;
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
