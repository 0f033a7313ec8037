/* A result, boiled down to what check compares: the calls and medians of each kernel and launch shape. */
#pragma once

#include "cli/analysis/check/verdict.h"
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
    struct device device; /* empty where it is unknown */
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
};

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

/* Adds a metric that is no figure yet, wherever it follows from a launch's medians. */
void baseline_derive(struct baseline *baseline, const char *name, const struct definitions *more);

/* From such a file, or from any result. */
bool baseline_load(struct baseline *baseline, const char *path, const struct settings *settings,
                   struct problems *problems);

struct named_tolerance {
    char *figure;
    double percent;
    bool was_used;
};

/* How far each figure may move. Start from {0}. */
struct tolerances {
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
};

/* For a counter, TIME_VALUE or CALLS_FIGURE. */
struct gate tolerances_gate(struct tolerances *tolerances, const struct catalog *catalog, const char *figure);
bool gate_passes(const struct gate *gate, long double expected, long double found);

/* Adds a case for each kernel and launch shape of either. Both first get the metrics that a tolerance names. */
void compare_with_baseline(struct baseline *found, struct baseline *expected, struct tolerances *tolerances,
                           const struct definitions *more, struct verdict *verdict);
