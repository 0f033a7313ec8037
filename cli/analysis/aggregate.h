/* Sums dispatches up by kernel, launch shape, call site, region, rank, GPU or process, or keeps them apart.
 *
 * Under --passes rotate, each dispatch has only some of the counters. Dispatches of one kernel, launch shape and GPU
 * model stand in for each other, and no others do: a group is kept as such `shape`s, and a group's figure is the sum
 * over its shapes of the measured mean times the calls. Shapes in which a counter was never measured are left out of
 * its figure, which says how many calls it covers and how many dispatches were measured. A polluted dispatch counts as
 * one in which no counter was measured. Under --sample, only the dispatches that were drawn stand in for others. */
#pragma once

#include "cli/analysis/distribution.h"
#include "cli/results/summing.h"

enum grouping {
    GROUP_BY_KERNEL,
    GROUP_BY_SHAPE, /* kernel, grid, workgroup and GPU model: each group has one shape */
    GROUP_BY_SITE,
    GROUP_BY_REGION,
    GROUP_BY_RANK,
    GROUP_BY_GPU,
    GROUP_BY_PROCESS,
    GROUP_BY_DISPATCH, /* as many of the longest as DISPATCH_LIMIT and the memory budget allow */
};

/* Of the dispatches in which one counter was measured. Long doubles hold any 64-bit count exactly. */
struct tally {
    uint64_t count;
    double duration_ns; /* of those same dispatches; NaN if any of them has none */
    float shortest_ns, longest_ns;
    bool was_polluted; /* a polluted dispatch had it, and was left out */
    bool is_estimate;  /* they stand for other dispatches, whose work may well differ */
    long double sum, least, greatest;
};

/* The attributes from FIELD_GRID_SIZE on that say how a kernel was launched. */
enum { LAUNCH_FIELD_COUNT = FIELD_WAVE_SIZE - FIELD_GRID_SIZE + 1 };

/* Of the calls whose cell was not empty. */
struct attribute_sum {
    uint64_t calls;
    double sum;
};

struct times {
    uint64_t count; /* calls that have a time */
    double total_ns;
    double squared_deviations;        /* from the mean; see times_deviation() */
    struct distribution distribution; /* least, median, greatest; empty for a --stats summary */
};

struct shape {
    const char *kernel; /* NULL only if `mixed` */
    size_t kernel_index;
    uint64_t grid_size; /* these two are 0 where unknown or `mixed` */
    uint64_t workgroup_size;
    const struct device *device;
    bool mixed;           /* stands for all shapes that came after the memory budget was used up */
    bool has_unlike_work; /* some counter was sampled, from dispatches that evidently differ */
    struct attribute_sum attributes[LAUNCH_FIELD_COUNT]; /* use attribute_mean() */
    uint64_t calls;
    uint64_t rows, flagged, polluted; /* all rows, those with any flag, and those of them that are polluted */
    struct times times;
    uint64_t counted; /* the timed dispatches that gave any count, but for later passes */
    double counted_ns;
    struct tally *counters;             /* for each of the results' counters */
    struct distribution *distributions; /* likewise, with `medians`; else NULL */
    double *channel_sums;               /* use group_channels() */
    /* The same once more for the dispatches that --sample drew, or NULL. aggregate_finish() then weighs the sums above
     * so that their means are those of all calls. */
    struct shape *drawn;
    double *squared_deviations; /* in such a part, of each counter from its mean; else NULL */
};

/* Where a group's dispatches ran. What the grouping does not tell, or the result lacks, is -1. */
struct whereabouts {
    int64_t dispatch, gpu, pid;
    const char *host, *run; /* or NULL */
    const char *process;    /* another tool's, in place of all but the dispatch and the GPU; or NULL */
};

struct group {
    /* No two of one list have the same: the kernel, site or region, the number of the rank, GPU or process, or
     * "KERNEL [DETAIL]". "" for dispatches that have none. */
    char *name;
    const char *kernel; /* by kernel, shape or dispatch; else NULL */
    char *detail;       /* by shape or dispatch, what tells it from the kernel's others: "4096/256", "#17"; else NULL */
    int64_t rank;       /* by rank, process or dispatch; else, and for dispatches without one, -1 */
    struct whereabouts where;
    uint64_t calls;
    uint64_t flagged, polluted;
    struct times times;
    struct shape **shapes; /* in order of appearance */
    size_t shape_count;
    /* After aggregate_split(): a group for each of the `shape_count` shapes, the longest total time first. */
    struct group **parts;
    const struct group *whole; /* of such a part; else NULL */
};

struct aggregate_options {
    enum grouping grouping;
    bool medians;         /* keep each counter's distribution too, which costs time and memory */
    bool times_only;      /* keep no counters: estimates then find nothing */
    bool clean_times;     /* leave out the times of polluted dispatches too */
    size_t memory_budget; /* in bytes; 0 is AGGREGATE_MEMORY_BUDGET */
};

enum { AGGREGATE_MEMORY_BUDGET = 32 << 20, DISPATCH_LIMIT = 100000 };

struct aggregate;

/* `results` must outlive it. One reading can feed several aggregates. */
struct aggregate *aggregate_create(const struct results *results, const struct aggregate_options *options);
void aggregate_destroy(struct aggregate *aggregate);
void aggregate_add(struct aggregate *aggregate, const struct record *dispatch);

/* Adds all records of its results, which must be kernels alone, by workers if they are many. Not by dispatch. Counts,
 * ends and quantiles are then the same on any cores, but sums of reals may differ in their last bits. */
enum results_status aggregate_read(struct aggregate *aggregate, struct results *results);
extern const struct task aggregate_task;

/* A worker's sums go as a series of items, each after that number. False if a temporary file cannot be read. */
bool aggregate_send(const struct aggregate *aggregate, uint64_t tag, struct reply *reply);
/* Adds one item, whose tag has been read, from an aggregate with the same options. */
void aggregate_take(struct aggregate *aggregate, struct wire *wire, const struct wired_names *names);

/* Call it once, after the last dispatch. Gives the groups, the longest total time first, which live as long as the
 * aggregate. Adds a note to `problems` if shapes had to be mixed. */
struct group *const *aggregate_finish(struct aggregate *aggregate, size_t *group_count, struct problems *problems);

/* Call it once, after that. Makes the groups' `parts`, and gives all of them, the longest total time first. */
struct group *const *aggregate_split(struct aggregate *aggregate, size_t *part_count);

/* What a set of counters comes to in a group. Divide a total by `calls` for the mean of a dispatch, and by
 * `duration_ns` for a rate. */
struct estimate {
    uint64_t calls;     /* that the totals stand for: those of the shapes in which all the counters were measured */
    uint64_t measured;  /* the dispatches behind the counter that was measured least often */
    double duration_ns; /* of those calls; NaN if unknown */
    bool is_rough;      /* one of the tallies is an estimate */
    struct attribute_sum attributes[LAUNCH_FIELD_COUNT];
};

/* Sets totals[i] for counters[i], all over the same calls, so that their ratios are sound. Returns false if no shape
 * has them all, or if shapes that had to be mixed would stand in for each other. Where every dispatch has them all, the
 * totals are plain sums. */
bool group_estimate(const struct group *group, const size_t *counters, size_t count, long double *totals,
                    struct estimate *estimate);

/* Whether --sample drew any of its dispatches. If so, a total of group_estimate() is within group_margin() of the truth
 * in 95 of 100 draws. `which` is its place, or `count` for the duration. NaN if too few of some shape were drawn. */
bool group_has_draws(const struct group *group);
double group_margin(const struct group *group, const size_t *counters, size_t count, size_t which);

/* Sets the mean per dispatch of each of a counter's channels, over the same calls as its estimate. Returns false if it
 * has no channels, or none that were measured. */
bool group_channels(const struct aggregate *aggregate, const struct group *group, size_t counter, double *means);

/* Of a shape's or an estimate's attributes. Empty for a field that does not describe the launch. */
struct attribute_sum attribute_of(const struct attribute_sum *attributes, enum field field);
/* NaN if no dispatch had it. */
double attribute_mean(const struct attribute_sum *attributes, enum field field);

/* Whether two samples of a counter lie further apart than caches and timing put those of equal work. */
bool samples_disagree(long double least, long double greatest);

/* Counts with one of these flags may hold other work. The other flags only say why some cells are empty. */
#define POLLUTING_FLAGS "overlapped, shared-gpu or waves-differ"
bool dispatch_is_polluted(const struct record *dispatch);
/* Whether it has any flag that casts a doubt, as all but that of --sample do. */
bool record_is_flagged(const struct record *record);

/* One of HIP's copy, fill and wait kernels. */
bool kernel_is_runtimes_own(const char *kernel);

/* The sample standard deviation, or NaN for fewer than two single times. */
double times_deviation(const struct times *times);
