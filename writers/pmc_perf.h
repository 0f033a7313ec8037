/* The lines of a pmc_perf_<n>.csv, in the columns and spelling that rocprof-compute gives rocprof's. */
#pragma once

#include "common/string_list.h"
#include "common/text.h"
#include "intercept/measurement.h"
#include "record/cell.h"

/* Our own columns, which follow CompleteNs in the files that need them. */
enum own_column { OWN_REGION = 1, OWN_CALL_SITE = 2, OWN_FLAGS = 4 };

/* The bits of those that this dispatch has a value for. */
unsigned pmc_perf_own_columns(const struct submission *dispatch);

void pmc_perf_append_header(struct text *out, const struct string_list *counters, unsigned own_columns);

struct pmc_perf_row {
    const struct measurement *record;
    uint32_t pid;
    const struct cell *cells;
    const size_t *order; /* For each counter column, its place in `cells`. */
    size_t counter_count;
    unsigned own_columns;
};

void pmc_perf_append_row(struct text *out, const struct pmc_perf_row *row);
