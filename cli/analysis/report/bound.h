/* What holds a group of dispatches back, by the rules in counters/metrics/data/findings. */
#pragma once

#include "cli/analysis/aggregate.h"

struct report;

#define UNKNOWN_BOUND "unknown"

/* A metric that a sentence quotes. */
struct quoted_figure {
    const char *key, *unit;
    double value;
};

/* Each launch shape is judged on its own, and a group has the verdict that holds for most of its time. */
struct bound {
    const char *word;          /* "memory", "l2", ... or "unknown" */
    const char *settle_with;   /* if unknown, the value for -c that gives a verdict; NULL where none would */
    const struct shape *shape; /* the longest of those with that verdict, which the text is about */
    char *text;                /* sentences, which do not name the kernel */
    struct quoted_figure *figures;
    size_t figure_count;
};

/* For a group of any grouping. Use it with SCOPED(bound); its strings live as long as the report. */
struct bound bound_of_group(const struct report *report, const struct group *group);
void bound_destroy(struct bound *bound);

/* Just the word, which is quicker. */
const char *bound_word(const struct report *report, const struct group *group);
