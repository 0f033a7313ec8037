/* Everything that can be said about a group of dispatches, as one list: times, launch figures, metrics, counters. */
#pragma once

#include "cli/analysis/report/metric.h"
#include "common/string_map.h"

enum measure_kind { MEASURE_TIME, MEASURE_LAUNCH, MEASURE_METRIC, MEASURE_COUNTER };

struct measure {
    enum measure_kind kind;
    const char *section, *key, *label;
    const char *unit;        /* "" for a counter that has none */
    const char *description; /* or NULL */
    size_t index;            /* of a counter in the results; else private */
    struct metric *metric;
};

struct measures {
    struct measure *items; /* those of one section are neighbours */
    size_t count;
    struct models *models;
    struct string_map by_key;
};

/* `results` must outlive them. Launch figures, such as registers, make sense only for groups of one kernel. */
void measures_init(struct measures *measures, const struct results *results, bool with_launch_figures,
                   struct problems *problems);
void measures_release(struct measures *measures);

/* NULL if there is none. A counter's key is its name; only `is_counter` tells it from a metric of the same key. */
const struct measure *measures_find(const struct measures *measures, const char *key, bool is_counter);

/* Amounts are means per dispatch. False if there is no such figure, as for a NULL `measure` or `group`. */
bool measure_figure(const struct measure *measure, const struct group *group, struct figure *figure);

/* The least and greatest value of a counter that was measured in the group. */
void counter_range(const struct measure *counter, const struct group *group, long double *least, long double *greatest);
