/* The inside of an aggregate: aggregate.c finds each dispatch its group and shape, tallies.c adds it to that shape, and
 * estimates.c says what the tallies come to. */
#pragma once

#include "cli/analysis/aggregate.h"
#include "common/string_map.h"

struct aggregate {
    const struct results_description *description;
    struct aggregate_options options;
    size_t counter_count;
    size_t *channel_offsets; /* for each counter, where its block in a shape's channel_sums starts */
    size_t channel_sum_count;
    struct string_map groups_by_key, shapes_by_key;
    struct string_map places; /* the names of hosts and runs */
    struct group **groups;    /* by dispatch, a heap with the shortest on top */
    size_t group_count;
    struct group **parts;
    size_t part_count;
    size_t bytes;
    struct value_store values;
    uint64_t mixed_calls, dropped_dispatches, unmatched_rows;
    struct shape *last_taken; /* from a worker, whose values follow */
};

/* What sets a group apart, but for a site's or a region's text. It has no padding, and so serves as a key. */
struct group_identity {
    const char *kernel;
    int64_t rank;
    struct whereabouts where;
};

struct group_identity group_identify(struct aggregate *aggregate, const struct record *dispatch);
/* These count towards the aggregate's memory, and are in none of its lists. */
struct group *group_create(struct aggregate *aggregate, const struct record *dispatch);
struct shape *shape_create(struct aggregate *aggregate, const struct record *dispatch);
void group_destroy(const struct aggregate *aggregate, struct group *group);
void shape_destroy(const struct aggregate *aggregate, struct shape *shape);

/* By dispatch: makes its shape, or for a later pass finds it. NULL if it is not kept. */
struct shape *aggregate_find_dispatch(struct aggregate *aggregate, const struct record *dispatch);
/* Finds or makes it. Not by dispatch. */
struct shape *aggregate_find_shape(struct aggregate *aggregate, const struct record *dispatch, bool is_mixed);
/* Finds or makes its `drawn`. */
struct shape *aggregate_find_drawn(struct aggregate *aggregate, struct shape *shape);
void shape_add(struct aggregate *aggregate, struct shape *shape, const struct record *dispatch);
/* The same for the sums of other dispatches, but for their distributions. */
void shape_add_sums(struct aggregate *aggregate, struct shape *shape, const struct shape *more);
void shape_weigh_draws(const struct aggregate *aggregate, struct shape *shape);
/* The dispatches behind the least measured of the counters; 0 if the shape lacks one. */
uint64_t shape_least_measured(const struct shape *shape, const size_t *counters, size_t count);
/* Sets `name` and `detail` where the groups have none. */
void give_names(const struct results_description *description, enum grouping grouping, struct group *const *groups,
                size_t count);
/* Sets `has_unlike_work` of each shape and `is_estimate` of each tally. */
void find_unlike_work(const struct results_description *description, struct group *const *groups, size_t count);
void times_add(struct times *times, uint64_t count, double total_ns, double squared_deviations);
