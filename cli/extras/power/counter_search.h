/* Chooses counters for one form from the training folds, and from nothing else. */
#pragma once

#include "cli/extras/power/least_squares.h"

/* The best fit found with at most n counters, for each n. */
struct selection_path {
    struct fit fits[MODEL_COUNTER_LIMIT + 1];
    size_t outlier_count; /* training runs that were left out for being far too low */
};

struct selector;

/* The arguments must outlive it. `problem` is that form's, on those folds. */
struct selector *selector_create(struct least_squares *problem, const struct model_form *form,
                                 const struct folds *folds, size_t counter_count);
void selector_destroy(struct selector *selector);

void selector_find_path(struct selector *selector, fold_set training, struct selection_path *path);
