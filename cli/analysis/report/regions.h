/* What --by region knows from the rows of ranges, beside the dispatches that were launched in them. */
#pragma once

#include "cli/analysis/aggregate.h"
#include "cli/analysis/wall/activities.h"

struct region_total {
    const char *path;
    const struct activity *ranges; /* NULL if none of them has a row */
    const struct group *group;     /* of the dispatches whose innermost range it is; or NULL */
    /* Of those, and of the dispatches of all ranges within it. */
    uint64_t inclusive_calls;
    double inclusive_kernel_ns; /* NaN if the result has no times of kernels */
};

struct regions {
    struct region_total *items; /* the longest ranges first; none if no range has a row */
    size_t count;
    struct string_map by_path;
};

/* The groups are by region. They and `activities` must outlive it. */
void regions_init(struct regions *regions, const struct activities *activities, struct group *const *groups,
                  size_t group_count, bool has_kernel_times);
void regions_destroy(struct regions *regions);

/* NULL if there is none. */
const struct region_total *regions_find(const struct regions *regions, const char *path);
/* These two are NaN if its ranges have no rows. */
double region_ranges(const struct region_total *region);
double region_time(const struct region_total *region);
