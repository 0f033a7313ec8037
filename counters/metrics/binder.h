/* The inside of the binder, whose interface is formula.h. A function that gives a formula gives NULL on failure, with
 * the cause in the set. */
#pragma once

#include "counters/metrics/formula.h"

/* Bounds on one column once its metrics are written out, and on all columns together. */
enum { METRIC_DEPTH_LIMIT = 32, NODE_DEPTH_LIMIT = 1024, NODE_LIMIT = 20000, SET_NODE_LIMIT = 1000000 };

struct binder {
    struct formula_set *set;
    const struct definition *metrics[METRIC_DEPTH_LIMIT]; /* those being written out, the outermost first */
    size_t metric_count;
    size_t visits;
    int depth;
};

__attribute__((format(printf, 3, 4))) struct formula *binder_fail(struct binder *binder, enum severity severity,
                                                                  const char *format, ...);
struct formula *binder_fail_missing(struct binder *binder, const char *name);
struct formula *formula_set_add_node(struct formula_set *set, struct formula node);
void formula_rename(struct formula *formula, char *name);

/* formula_samples.c */

/* Returns the samples of that event. */
struct formula *bind_event(struct binder *binder, const char *name, const char *block_name, uint32_t event, int level);

struct formula *bind_counter(struct binder *binder, const struct definition *counter);
const struct chip_block *counter_block(const struct formula_set *set, int counter);

/* Blocks with one instance have one channel on any chip. The others have theirs in each XCC. */
uint32_t counter_channels(const struct formula_set *set, int counter, bool spans_xccs);

struct formula *bind_channel(struct binder *binder, struct formula *samples, const struct counter_name *name,
                             bool spans_xccs);

/* Sums over all dimensions that are left. The sum moves down to the counters where that gives the same value, which
 * makes it quicker, and lets it be computed from columns. */
struct formula *formula_total(struct formula_set *set, struct formula *formula);

struct formula *bind_instances(struct binder *binder, struct formula *formula, const struct expression_node *node);
struct formula *bind_accumulation(struct binder *binder, struct formula *level, const struct expression_node *node);
struct formula *formula_fold(struct formula_set *set, const struct expression_node *node, struct formula *operand);
bool formula_fits_one_pass(const struct formula_set *set, const struct formula *formula);

/* A block of which the formula wants every channel, while aqlprofile reads only some; or NULL. */
const struct chip_block *formula_partly_read_block(const struct formula_set *set, const struct formula *formula);

/* formula_provided.c */

/* The one value of a formula for the whole device. */
struct formula *bind_whole_device(struct binder *binder, struct formula *formula);

/* What is had as it is, without a look into the catalog; or NULL. */
struct formula *bind_value(struct formula_set *set, const char *name, enum dialect dialect);

/* A user's own metric may be anything, whatever its name and unit. */
struct formula *formula_give_range(const struct formula_set *set, struct formula *formula, const char *name);
