/* A request on one chip, split into passes that the hardware can count. The same request and chip always give the same
 * plan. A plan is read-only, safe in any thread, and refers to neither the request nor the chip. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/problems.h"
#include "counters/metrics/formula.h"
#include "counters/plan/request.h"
#include "record/cell.h"
#include "record/selection.h"

struct pass_event {
    const char *block; /* aqlprofile's name: "TCC" */
    uint32_t instance;
    uint32_t id;
    const char *name; /* the counter's in the catalog, or "TCC:17" if it was first asked for as a raw event */
};

struct pass_column {
    const char *name;
    size_t position; /* in the plan's columns; ascending within a pass */
    struct formula *formula;
    const struct counter_place *places; /* its pass's */
};

struct pass {
    struct pass_event *events; /* in the order in which to program them */
    size_t event_count;
    struct pass_column *columns; /* the GPU's only */
    size_t column_count;
    struct selection_spec selection; /* an input file's filters, which apply besides those of the settings */
    const char *level_counter;       /* what the column SQ_ACCUM_PREV_HIRES accumulates here, or NULL */
    const struct plan *plan;
    struct counter_place *places;
};

struct plan_column {
    char *name;
    int cpu_event; /* an index into the request's cpu_events, or -1 for a GPU's column */
    /* Set for a metric whose inputs do not fit one pass. No pass has its column. This is how it follows from other
     * columns once passes are joined, in DIALECT_PLAIN. */
    char *joined_formula;
};

struct plan {
    struct pass *passes; /* at least one, which may have no events */
    size_t pass_count;
    struct plan_column *columns; /* all distinct columns, GPU and CPU, in the order asked for */
    size_t column_count;
    bool has_fixed_passes; /* pass k is the request's job k */
    bool is_fewest;        /* proven: no plan that keeps each metric's inputs together has fewer passes */
    struct pass *whole;    /* NULL unless the request is for one dispatch; see whole_pass.h */
    bool *must_repeat;     /* likewise; for each of the set's counters, whether like runs give the same total */
    struct formula_set set;
    struct string_list strings;
};

/* Never NULL. A name that cannot be counted on this chip is left out, with a problem whose subject it is. */
struct plan *plan_create(const struct request *request, const struct chip *chip, struct problems *problems);
void plan_destroy(struct plan *plan);

/* Whether that column shares the pass of the accumulator of `level`, which means something only beside it. */
bool column_belongs_with_level(const char *column, const char *level);

/* Fills one cell for each of the pass's columns. The samples of event e are samples[first_sample[e]] up to
 * samples[first_sample[e + 1]], XCC by XCC and within one shader engine by shader engine. A column that needs an event
 * without samples is empty. But a sum or other reduction goes without a block's last instances, where the others have a
 * sample for every compute unit. Allocates nothing. */
void pass_evaluate(const struct pass *pass, const uint64_t *samples, const uint32_t *first_sample, struct cell *cells);
