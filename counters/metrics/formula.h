/* The one binder. It resolves each name of a formula once, against a catalog and against whatever provides the values:
 * the samples of a pass, or a provider such as a record or the totals of a group. A bound formula is a tree, read-only
 * and safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "counters/metrics/catalog.h"
#include "counters/metrics/chip.h"
#include "counters/metrics/counter_name.h"
#include "counters/metrics/expression.h"
#include "record/cell.h"
#include "record/fields.h"

enum { NO_COUNTER = -1, INSTANCE_LIMIT = 128, COUNTER_LIMIT = 2048 };

/* A bit for each instance of a block. */
typedef __uint128_t instance_set;

static inline uint32_t instance_set_count(instance_set set)
{
    return (uint32_t)(__builtin_popcountll((uint64_t)set) + __builtin_popcountll((uint64_t)(set >> 64)));
}

/* The set must not be empty. */
static inline uint32_t instance_set_first(instance_set set)
{
    return (uint32_t)((uint64_t)set ? __builtin_ctzll((uint64_t)set) : 64 + __builtin_ctzll((uint64_t)(set >> 64)));
}

/* The events that add up, cycle by cycle, the value of the SQ counter programmed just before them. */
#define ACCUMULATOR "SQ_ACCUM_PREV"
#define FINE_ACCUMULATOR "SQ_ACCUM_PREV_HIRES"

/* The counter of the counting window, and the name under which a provider may have the time of the dispatches that
 * counted it. That can differ from the time of a trace. */
#define WINDOW_COUNTER "GRBM_GUI_ACTIVE"
#define COUNTED_TIME_VALUE "counted_time"

/* One event of one block, in any of its instances. */
struct counter {
    char *name;
    size_t block;
    uint32_t event;
    int level; /* for an accumulator, the counter that it adds up; else NO_COUNTER */
};

enum formula_kind {
    FORMULA_NUMBER,
    FORMULA_VALUE,     /* what the provider has at `place` */
    FORMULA_TOTAL,     /* a counter's samples, summed */
    FORMULA_CHANNEL,   /* those of instance `index`, in XCC `xcc` or in all */
    FORMULA_INSTANCES, /* a reduction over the sums of the first `index` instances */
    FORMULA_SAMPLE,    /* one of a counter's samples: which one is up to the enclosing reductions and selections */
    FORMULA_REDUCE,    /* of `left`, over `folded` */
    FORMULA_SELECT,    /* `left` at `index` of the dimension `folded` */
    FORMULA_ARITHMETIC,
};

enum { EVERY_XCC = UINT32_MAX };

/* What a built-in metric of the report can be. Its inputs may come from several runs, and so yield something else. */
enum formula_range { RANGE_ANY, RANGE_AMOUNT /* not negative */, RANGE_SHARE /* 0 to 100 */ };

struct formula {
    enum formula_kind kind;
    enum operation operation;
    enum reduction reduction;
    enum formula_range range; /* only with a provider */
    unsigned dimensions;      /* those along which it still varies; none for a column's root */
    unsigned folded;
    int counter;
    uint32_t index, xcc;
    size_t place;
    double number;
    struct formula *left, *right;
    char *name; /* of the counter or metric that this is, or NULL */
    bool is_metric;
    bool uses_dispatch; /* its time or sizes, which are not among the samples of a pass */
};

/* Whatever has values under names, each of the whole device. */
struct provider {
    /* Whether it has that name, and where. A name that it has is not looked into further. */
    bool (*find)(void *context, const char *name, size_t *place);
    void *context;
};

/* Formulas for one chip, and the counters that they share. Start from what you have of the first four members. The
 * catalog and the provider are needed only while formulas are added. */
struct formula_set {
    struct chip chip;
    const struct catalog *catalog;
    struct provider provider; /* without one, formulas are bound to the samples of the chip's counters */
    bool channels_span_xccs;  /* NAME[3] is the sum of channel 3 over all XCCs */
    struct chip_block *blocks;
    size_t block_count;
    struct counter *counters;
    size_t counter_count;
    struct formula **formulas;
    size_t formula_count;
    size_t last_sq_counter;    /* what an accumulator would add up, counting from 1; 0 for none */
    bool has_fallen_to_number; /* an either(a, 0) lacked its a; for the caller to clear */
    /* Of the last call that failed. */
    char *error;
    enum severity severity;
    enum problem_cause cause;
};

/* The formula of one column, so not of NAME[*]. Its name is the column's. NULL on failure. */
struct formula *formula_set_add(struct formula_set *set, const struct counter_name *name);

/* The same for a definition that is only looked at: an accumulator gets some SQ counter to follow. */
struct formula *formula_set_add_alone(struct formula_set *set, const struct counter_name *name);

/* The same for a counter or metric that need not be in the catalog. */
struct formula *formula_set_add_definition(struct formula_set *set, const struct definition *definition);

/* The same for a formula that has no name, in DIALECT_PLAIN. */
struct formula *formula_set_add_text(struct formula_set *set, const char *text);

/* Whether the catalog has exactly that name. The report's metrics are on those chips that have their inputs. */
bool formula_exists(const struct catalog *catalog, const char *name);

/* How many columns NAME[*] stands for, or 0 on failure. */
uint32_t formula_set_channels(struct formula_set *set, const struct counter_name *name);

void formula_set_destroy(struct formula_set *set);

/* Some instances of one counter. */
struct need {
    int counter;
    instance_set instances;
};

/* With each counter at most once. Start from {0}, and free `items`. */
struct needs {
    struct need *items;
    size_t count;
};

void formula_add_needs(const struct formula_set *set, const struct formula *formula, struct needs *needs);

/* Where a pass has a counter: its instances are consecutive events. */
struct counter_place {
    size_t first_event;
    instance_set instances;
};

struct samples {
    const struct counter_place *places; /* by counter */
    const uint64_t *values;
    const uint32_t *first; /* by event, and one more */
};

/* Of a formula that is bound to samples. Allocates nothing. */
struct cell formula_evaluate(const struct formula_set *set, const struct formula *formula,
                             const struct samples *samples);

/* Gives what a provider has at a place just now, or NaN. */
typedef double value_reader(const void *context, size_t place);

enum formula_status {
    FORMULA_OK,
    FORMULA_UNMEASURED, /* a value is missing */
    FORMULA_UNDEFINED,  /* all are there, but it divides by zero or overflows */
    FORMULA_IMPOSSIBLE, /* it, or a metric in it, is out of its range by more than rounding: the inputs disagree */
};

/* Whether `right` is only a bound, without which the formula has a value too. */
static inline bool formula_has_bound(const struct formula *formula)
{
    return formula->kind == FORMULA_ARITHMETIC &&
           (formula->operation == OPERATION_AT_MOST || formula->operation == OPERATION_AT_LEAST);
}

/* Of a formula that is bound to a provider. `*value` is to be shown only with FORMULA_OK. Allocates nothing. */
enum formula_status formula_compute(const struct formula *formula, value_reader *read, const void *context,
                                    double *value);

/* Offers a named part of a formula as a column. Returns whether there is, or now will be, such a column. */
typedef bool formula_column_test(void *context, struct formula *part);

/* The formula in DIALECT_PLAIN, as process.json stores it, over the largest parts that pass the test; NULL if there are
 * none to build it from. The caller frees it. */
char *formula_over_columns(struct formula *formula, formula_column_test *test, void *context);
