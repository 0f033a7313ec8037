/* The planner's first step: from the names of a request to columns with formulas. */
#pragma once

#include "counters/metrics/formula.h"
#include "counters/plan/plan.h"

enum { COLUMN_LIMIT = 20000 };

/* A column that the passes of one set of filters must hold. */
struct wanted_column {
    size_t position; /* in the plan's columns */
    size_t job;      /* the first of the jobs that are planned together with its own */
    struct formula *formula;
};

struct wanted_columns {
    struct wanted_column *items;
    size_t count;
};

/* Fills in the plan's columns. Each of those that it returns fits one pass. The caller frees `items`. */
struct wanted_columns plan_add_columns(struct plan *plan, struct formula_set *set, const struct request *request,
                                       struct problems *problems);

/* The first job that shares passes with this one: one with equal filters, unless passes are fixed. */
size_t plan_leading_job(const struct request *request, size_t job);

/* For a column that is an accumulator, the counter that it adds up. Else NO_COUNTER. */
int wanted_column_level(const struct formula_set *set, const struct wanted_column *column);
