/* A result, boiled down to what check compares: the calls and medians of each kernel and launch shape. */
#pragma once

#include "cli/analysis/better.h"
#include "cli/analysis/check/verdict.h"
#include "cli/analysis/vocabulary.h"
#include "common/string_map.h"
#include "counters/metrics/formula.h"

#define BASELINE_VERSION_KEY "pmctap_baseline"
#define CALLS_FIGURE "calls"

enum { BASELINE_FORMAT_VERSION = 1, BASELINE_GPU_LIMIT = 64 };

struct median {
    size_t figure; /* a place in the baseline's `figures` */
    long double value;
};

struct baseline_launch {
    char *kernel;
    uint64_t grid_size, workgroup_size;
    struct cell sizes[LAUNCH_FIELD_COUNT]; /* those two again, and registers and the like, for metrics */
    struct device device;                  /* empty where it is unknown */
    uint64_t calls, polluted;
    bool lacks_clean_counts; /* all dispatches were polluted, or all that had some counter */
    struct median *medians;
    size_t median_count;
};

/* Start from {0}. */
struct baseline {
    struct device_list devices; /* those with launches; only arch, product and compute_units count */
    char *rocm_version;
    struct string_map figures;        /* names; the median duration stands among the counters, as TIME_VALUE */
    struct baseline_launch *launches; /* by kernel, then shape */
    size_t launch_count;
    struct string_list gaps;
    uint64_t polluted;
    bool has_only_empty_counters;
    struct results *results; /* that it was made of, read to their end; NULL for a file */
};

/* `problems` must outlive the baseline. */
bool baseline_from_results(struct baseline *baseline, const char *path, const struct settings *settings,
                           struct problems *problems);
void baseline_destroy(struct baseline *baseline);

/* Orders by kernel, grid and workgroup. */
int launches_compare(const struct baseline_launch *one, const struct baseline_launch *other);
/* By architecture and size. */
int models_compare(const struct device *one, const struct device *other);
void baseline_sort(struct baseline *baseline);
void baseline_add_median(struct baseline *baseline, struct baseline_launch *launch, const char *figure,
                         long double value);

/* The file that --update writes: JSON, a figure a line and in a fixed order, so that its diffs can be read. */
bool is_baseline_file(const char *path);
/* As read_file(). Only a file that does not begin as --update begins it has a limit of size. */
bool baseline_read_file(const char *path, struct text *content);
void baseline_format(const struct baseline *baseline, struct text *out);
/* Of `settings`, which may be NULL, only --kernels and --exclude-kernels can apply to such a file. */
bool baseline_parse(struct baseline *baseline, const char *bytes, size_t length, const char *path,
                    const struct settings *settings, struct problems *problems);

/* Adds a metric that is no figure yet, wherever it follows from a launch's medians. `vocabulary` is of `results`: the
 * baseline's own or, since a file describes no GPU, those that it is compared with. Returns NULL if some launch now has
 * the figure, and else why none has, which the caller frees. */
char *baseline_derive(struct baseline *baseline, const char *name, const struct results *results,
                      struct vocabulary *vocabulary);

/* Gives the kernels of `expected` the names that the values of --match say, and adds a note for each. False after a
 * PROBLEM_MISTAKE. */
bool baseline_rename(struct baseline *expected, const struct baseline *found, const struct string_list *values,
                     struct string_list *notes, struct problems *problems);

/* From such a file, or from any result. */
bool baseline_load(struct baseline *baseline, const char *path, const struct settings *settings,
                   struct problems *problems);

struct named_tolerance {
    char *figure;
    double percent;
    bool was_used;
    char *failure; /* why the baseline has no such figure, or NULL */
};

/* How far each figure may move. Start from {0}. */
struct tolerances {
    bool is_one_sided; /* a move the better way passes */
    bool has_general;
    double general_percent; /* for all counters that gate by default */
    struct named_tolerance *named;
    size_t named_count;
};

/* Takes each [COUNTER=]PCT. */
bool tolerances_parse(struct tolerances *tolerances, const struct string_list *values, struct problems *problems);
void tolerances_destroy(struct tolerances *tolerances);

struct gate {
    bool is_on;
    double rise_percent, fall_percent; /* of the baseline's value */
    double noise;                      /* a difference up to this passes, whatever its share */
    enum better_way free_way;          /* in which any move passes */
};

/* For a counter, TIME_VALUE or CALLS_FIGURE. */
struct gate tolerances_gate(struct tolerances *tolerances, const struct catalog *catalog,
                            const struct definitions *more, const char *figure);
/* Whether it is within the gate, whichever way is better. */
bool gate_passes(const struct gate *gate, long double expected, long double found);
/* By how much a figure behind a cache differs between equal dispatches, however small it is. `unit` may be NULL. */
double stray_amount(const char *unit);

/* Adds a case for each kernel and launch shape of either. Both first get the metrics that a tolerance names. `files`
 * are those of --definitions, or NULL. False after a PROBLEM_MISTAKE in one. */
bool compare_with_baseline(struct baseline *found, struct baseline *expected, struct tolerances *tolerances,
                           const struct string_list *files, struct verdict *verdict, struct problems *problems);
