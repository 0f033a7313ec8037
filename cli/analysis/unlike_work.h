/* Finds where the dispatches that measured a counter cannot well stand for the others of their launch shape. */
#pragma once

#include "cli/analysis/aggregate.h"

/* Sets `has_unlike_work` of each shape and `is_estimate` of each tally. */
void find_unlike_work(const struct results_description *description, struct group *const *groups, size_t count);

/* Whether two samples of a counter lie further apart than caches and timing put those of equal work. */
bool samples_disagree(long double least, long double greatest);
