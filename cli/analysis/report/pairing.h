/* Which group of a baseline is which group of a report. */
#pragma once

#include "cli/analysis/report/noise.h"

struct group_pair {
    const struct group *before, *now; /* one is NULL for a group that is new or gone */
    const char *reason;               /* why two names were paired, as "--match" or a clause; else NULL */
    struct change time;               /* of the mean */
    double effect_ns;                 /* by how much the total time grew; 0 where that is noise */
};

static inline const struct group *pair_latest(const struct group_pair *pair)
{
    return pair->now ? pair->now : pair->before;
}

/* Every group of either side is in one pair. Start from {0}, and free `items`. */
struct pairs {
    struct group_pair *items;
    size_t count;
};

/* Pairs by `matches`, which may be NULL, then by name, and then renamed kernels where nothing else fits as well. Leaves
 * `time` and `effect_ns` zero. False after a PROBLEM_MISTAKE. */
bool pair_groups(const struct report *report, const struct report *baseline, const struct string_list *matches,
                 struct pairs *kernels, struct pairs *groups, struct problems *problems);
