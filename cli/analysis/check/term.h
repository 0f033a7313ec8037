/* One side of a rule, with its names tied to what a result has. */
#pragma once

#include "cli/analysis/aggregate.h"
#include "common/text.h"
#include "counters/metrics/catalog.h"
#include "counters/metrics/expression.h"

/* What names are looked up in. The catalog and chip are of the result's GPU; `catalog` is NULL unless it has just one.
 */
struct vocabulary {
    const struct results *results;
    struct definitions installed;
    struct catalog *catalog;
    struct problems *problems; /* is told where the installed ROCm corrects a formula */
    struct chip chip;
};

void vocabulary_init(struct vocabulary *vocabulary, const struct results *results, struct problems *problems);
void vocabulary_release(struct vocabulary *vocabulary);

struct term;

/* A name is a counter, a column such as TCC_WRITE[3] or Grid_Size, `time`, or a metric or constant of the catalog that
 * follows from the columns. Those that are none of these are added to `unknown`, and never have a value. */
struct term *term_create(const struct expression *expression, const struct vocabulary *vocabulary,
                         struct string_list *unknown);
void term_destroy(struct term *term);

/* Where values come from: one dispatch, or else the medians of a shape. */
struct sample {
    const struct record *dispatch;
    const struct shape *shape;
    bool is_polluted; /* the dispatch is, so it has neither counts nor a time */
};

enum expression_status term_evaluate(const struct term *term, struct sample sample, double *value);
/* Appends ", NAME = value" for each name. */
void term_describe(const struct term *term, struct sample sample, struct text *out);
