/* All of a plan's passes as one, for a dispatch that has been counted in each. */
#pragma once

#include "counters/plan/plan.h"

/* Where a row has several accumulators, each one's column is this, followed by the name of its LEVEL counter. */
#define ACCUMULATOR_PREFIX FINE_ACCUMULATOR ":"

/* Whether the counts that like runs must repeat are the same in all passes that have them. The arguments are
 * pass_evaluate's. */
bool whole_pass_agrees(const struct pass *whole, const uint64_t *samples, const uint32_t *first_sample);

/* The rest is for plan_create. */

/* The plan's `must_repeat`, while the set still has its catalog. */
bool *counters_find_repeating(const struct formula_set *set);

/* Gives the pass's places one counter that must repeat, the same for all passes, if it has a slot to spare. */
void pass_add_witness(struct pass *pass);

/* Its events are those of the passes, one pass after another, and it has each of their columns once. */
struct pass *whole_pass_create(struct plan *plan);
