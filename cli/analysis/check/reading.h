/* How both kinds of check read a result. */
#pragma once

#include "cli/analysis/aggregate.h"

/* By kernel and launch shape, with medians, which no polluted dispatch enters. */
struct aggregate *check_aggregate_create(const struct results *results);

/* Adds what keeps the result from being judged: its gaps, no clean dispatch, more shapes than could be kept apart. */
void check_find_gaps(const struct results *results, struct group *const *groups, size_t group_count,
                     struct string_list *gaps);

/* Says that so many polluted dispatches are left out. The caller frees it. */
char *describe_pollution(uint64_t dispatches);

/* The names of the GPUs, for the verdict's title: " on X and Y", or "". The caller frees it. */
char *describe_devices(const struct device *devices, size_t count);
