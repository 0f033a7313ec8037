/* The metrics that a report derives from counters. */
#pragma once

#include <stddef.h>

enum { FORMULA_ALTERNATIVES = 3 };

struct metric_definition {
    const char *section;
    const char *key; /* for scripts, so it never changes */
    const char *label;
    const char *unit;
    /* In DIALECT_PLAIN, over the means of one dispatch; the first that the counters allow is used. A name is a counter,
     * a metric or constant of the catalog, `time` in nanoseconds, `peak_bandwidth` in GB/s, `l2_line_bytes` or
     * `l2_channels`. */
    const char *formulas[FORMULA_ALTERNATIVES];
};

extern const struct metric_definition metric_table[];
extern const size_t metric_table_size;
