/* The CSVs of rocprof v1, a line at a time. */
#pragma once

#include "common/text.h"
#include "record/cell.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ROCPROF_PROPERTY_COUNT = 15, /* gpu-id, queue-id, ..., sig, obj: pmc_perf's columns after the kernel's name */
    ROCPROF_TIME_COUNT = 4,      /* DispatchNs, BeginNs, EndNs, CompleteNs */
};

enum rocprof_form {
    ROCPROF_PLAIN,
    ROCPROF_WITH_TIMES, /* --timestamp on */
    ROCPROF_WITH_STATS, /* --stats: more quotes, no padded decimals, and DurationNs */
};

struct rocprof_row {
    const struct cell *index;
    const char *kernel; /* from rocprof_kernel_name */
    const struct cell *properties;
    const struct cell *counters; /* a CELL_REAL is a derived metric */
    size_t counter_count;
    const struct cell *times;
};

void rocprof_append_header(struct text *out, enum rocprof_form form, const char *const *counters, size_t count);
/* An empty cell is written as None. */
void rocprof_append_row(struct text *out, enum rocprof_form form, const struct rocprof_row *row);

/* A demangled name without ".kd" as rocprof spells it, or as --basenames on does. The caller frees it. */
char *rocprof_kernel_name(const char *name, bool basename_only);

struct rocprof_total {
    const char *kernel;
    uint64_t calls;
    uint64_t duration_ns;
};

/* The whole of <out>.stats.csv. Sorts `totals`, none of which may have 0 calls. */
void rocprof_append_stats(struct text *out, struct rocprof_total *totals, size_t count);
