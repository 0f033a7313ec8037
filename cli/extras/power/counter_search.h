/* Chooses counters for one form from the training folds, and from nothing else. */
#pragma once

#include "cli/extras/power/screening.h"

/* The best fit found with at most n counters, for each n. */
struct selection_path {
    struct fit fits[MODEL_COUNTER_LIMIT + 1];
    size_t outlier_count; /* training runs that were left out for being far too low */
};

struct selector {
    const struct model_form *form;
    const struct folds *folds;
    size_t counter_count;
    struct least_squares *problem;
    struct screening *screening;
};

struct selector selector_create(const struct model_form *form, const struct folds *folds, size_t counter_count);
void selector_destroy(struct selector *selector);

void selector_find_path(const struct selector *selector, fold_set training, struct selection_path *path);
