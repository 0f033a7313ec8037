/* Everything that can be said about a group of dispatches, as one list: times, launch figures, metrics, counters. */
#pragma once

#include "cli/analysis/vocabulary.h"
#include "common/string_map.h"

enum measure_kind { MEASURE_TIME, MEASURE_LAUNCH, MEASURE_METRIC, MEASURE_COUNTER };

/* How long a report must be to have it. */
enum measure_depth { DEPTH_BRIEF, DEPTH_COMMON, DEPTH_DETAIL };

enum { FEW_COUNTERS = 12 };

struct measure {
    enum measure_kind kind;
    const char *section, *key, *label;
    const char *unit;            /* "" for a counter that has none */
    const char *description;     /* or NULL */
    size_t index;                /* of a counter in the results; else private */
    const struct metric *metric; /* or NULL, for a time and a counter */
    const char *section_name;    /* for -c and --section; or NULL */
    const struct metric *peak;   /* or NULL; use measure_peak() */
    enum measure_depth depth;
    bool shows_zero; /* a zero is news, rather than a unit that the kernel does not use */
    bool is_minor;   /* a short comparison leaves it out, and of counters any short table */
};

struct measures {
    struct measure *items; /* those of one section are neighbours */
    size_t count;
    struct string_map counters_by_key, others_by_key; /* a counter may have the name of a metric */
};

/* `vocabulary` must outlive them. Launch figures, such as registers, make sense only for groups of one kernel. Adds a
 * warning for each of the user's own metrics that the result does not allow. */
void measures_init(struct measures *measures, const struct results_description *description,
                   struct vocabulary *vocabulary, bool with_launch_figures, struct problems *problems);
void measures_destroy(struct measures *measures);

/* The one that is what `other` is in another list, or NULL. */
const struct measure *measures_find(const struct measures *measures, const struct measure *other);

/* NaN without times, and for NULL. */
double group_total_time(const struct group *group);
double group_mean_time(const struct group *group);

/* The most that it can be on the group's GPU, in its own unit; NaN if there is no such limit, or it is not known. */
double measure_peak(const struct measure *measure, const struct group *group);

/* Amounts are means per dispatch. There is none for a NULL `measure` or `group`. */
struct figure measure_figure(const struct measure *measure, const struct group *group);
