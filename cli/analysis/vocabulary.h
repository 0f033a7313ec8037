/* What names mean in one result: its counters, columns, times and sizes, and whatever follows from them by the catalogs
 * of its GPU models. This is the binder's provider of values for a dispatch, for medians and for a group's totals. */
#pragma once

#include "cli/analysis/aggregate.h"
#include "counters/metrics/formula.h"

struct vocabulary;

/* Adds the files of --definitions, which may be NULL. False after a PROBLEM_MISTAKE in one. */
bool read_definitions(struct definitions *definitions, const struct string_list *files, struct problems *problems);

/* NULL if `files` cannot be read so. `results` and `problems` must outlive it. */
struct vocabulary *vocabulary_create(const struct results *results, const struct string_list *files,
                                     struct problems *problems);
void vocabulary_destroy(struct vocabulary *vocabulary);

/* That of the first GPU model. */
const struct catalog *vocabulary_catalog(const struct vocabulary *vocabulary);
/* Those of the files, before those of the installed ROCm. */
const struct definitions *vocabulary_definitions(const struct vocabulary *vocabulary);
/* Adds the metrics that the files define, and that are no columns of the result. */
void vocabulary_own_metrics(const struct vocabulary *vocabulary, struct string_list *names);

/* A recorded metric is as good as its counters for one dispatch. For totals the counters come first, since the mean of
 * recorded ratios is not the ratio of the totals. */
enum metric_use { FOR_DISPATCHES, FOR_TOTALS };

/* A formula, bound for each GPU model. It lives as long as the vocabulary. */
struct metric;

/* For a name, or for a formula in DIALECT_PLAIN. NULL if the result does not allow it, and vocabulary_failure() then
 * says why. Quick when asked again. */
const struct metric *metric_find(struct vocabulary *vocabulary, const char *name, enum metric_use use);
const struct metric *metric_find_formula(struct vocabulary *vocabulary, const char *formula, enum metric_use use);
const char *vocabulary_failure(const struct vocabulary *vocabulary);

/* Whether it rests on a kernel's sizes and on nothing that is measured. */
bool metric_describes_launch(const struct metric *metric);
bool metric_uses(const struct metric *metric, size_t counter);

/* One dispatch, or else the medians of a shape. */
struct sample {
    const struct record *dispatch;
    const struct shape *shape;
    bool is_polluted; /* the dispatch is to have neither counts nor a time */
};

/* A NULL `metric` is unmeasured, and so is an impossible value. Allocates nothing. */
enum formula_status metric_of_sample(const struct metric *metric, struct sample sample, double *value);

/* One number about a group, and what stands behind it. Without calls there is no number. */
struct figure {
    long double value;
    uint64_t calls;     /* that it speaks for: fewer than the group's if some launch shapes were never measured */
    uint64_t measured;  /* dispatches */
    const char *lack;   /* a note, if some or all calls have no value for want of a sum's term, or an impossible one */
    bool is_estimate;   /* the measured dispatches stand for others, and saw unlike work */
    bool is_impossible; /* its inputs disagree; without calls, `value` is what they yield, and is never to be shown */
    bool is_drawn;      /* it is scaled up from the dispatches that --sample drew */
    double margin;      /* then at least half the width of its 95% interval, or NaN if too few were drawn; else 0 */
};

/* The formula over the group's means, so a rate or a ratio is that of the totals. Where a group ran on several GPU
 * models, their values are averaged by calls, as are the shapes' for a metric that describes the launch. None for NULL,
 * for inputs that were not measured, for a division by zero, and for an impossible value. */
struct figure metric_of_group(const struct metric *metric, const struct group *group);

/* Adds to `notes`, once, what a reader must know about its figures for these groups. */
void metric_add_notes(const struct metric *metric, struct group *const *groups, size_t count,
                      struct string_list *notes);

/* Stops using a GPU's clock and XCCs where the cycles of these groups' long kernels contradict them. Call it before the
 * first metric is asked for. */
void vocabulary_judge_clocks(struct vocabulary *vocabulary, struct group *const *groups, size_t count);

/* Adds what was mended or dropped in the GPUs' descriptions, and which of the metrics that were asked for are
 * impossible in the first groups. */
void vocabulary_add_notes(const struct vocabulary *vocabulary, struct group *const *groups, size_t count,
                          struct string_list *notes);
