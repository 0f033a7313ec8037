/* Finds the counters that are worth a trial fit: those whose rank correlation with what is still unexplained is
 * highest, and one for each leading principal component, so that no family of like counters fills the list alone.
 * It looks at a few hundred of the training runs. */
#pragma once

#include "cli/extras/power/least_squares.h"

enum { BY_CORRELATION = 16, BY_COMPONENT = 8, SHORTLIST_LIMIT = BY_CORRELATION + BY_COMPONENT };

struct screening;

struct screening *screening_create(const struct model_form *form, const struct folds *folds, size_t counter_count);
void screening_destroy(struct screening *screening);

/* Forgets the folds that it looked at before. `fit` is the model without counters. */
void screening_train(struct screening *screening, fold_set training, const struct least_squares *problem,
                     const struct fit *fit);

/* Counters that `fit` lacks, in the table's order. Returns how many. */
size_t screening_shortlist(struct screening *screening, const struct least_squares *problem, const struct fit *fit,
                           size_t shortlist[SHORTLIST_LIMIT]);
