/* One kernel dispatch of a result, whichever tool wrote it. */
#pragma once

#include "record/cell.h"
#include "record/device.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The whole numbers that describe a dispatch, in the order of pmc_perf's columns. */
enum field {
    FIELD_DISPATCH_ID, /* as the file has it: rocprofv3 counts from 1 */
    FIELD_GPU_ID,
    FIELD_QUEUE_ID,
    FIELD_QUEUE_INDEX,
    FIELD_PID,
    FIELD_TID,
    FIELD_GRID_SIZE, /* in work-items */
    FIELD_WORKGROUP_SIZE,
    FIELD_LDS,
    FIELD_SCRATCH,
    FIELD_ARCH_VGPR,
    FIELD_ACCUM_VGPR,
    FIELD_SGPR,
    FIELD_WAVE_SIZE,
    FIELD_SIGNAL,
    FIELD_OBJECT,
    FIELD_DISPATCH_NS,
    FIELD_START_NS, /* without the fraction that averaged files have; duration_ns keeps it */
    FIELD_END_NS,
    FIELD_COMPLETE_NS,
    FIELD_RANK,
    FIELD_PASS,
    NUMBER_FIELD_COUNT
};

struct record {
    /* Whole, without ".kd" in any of its spellings. Lives as long as the results. */
    const char *kernel;
    size_t kernel_index; /* counts the distinct names from 0, in order of appearance */

    /* "" where the result has none. These, and the cells below, are valid until the next dispatch. */
    const char *region;
    const char *call_site;
    const char *flags;
    const char *host;
    const char *run;

    struct cell numbers[NUMBER_FIELD_COUNT]; /* CELL_COUNT or CELL_EMPTY */
    const struct device *device;             /* one of the results' devices, or NULL */

    /* Normally 1. A row of a --stats summary stands for many calls, and duration_ns is their total. 0 marks a row that
     * only adds counters to a dispatch already given: another tool's later pass, which was never joined. */
    uint64_t calls;
    bool has_duration;
    double duration_ns;

    const struct cell *columns;  /* for each of the results' columns; CELL_EMPTY where not measured */
    const struct cell *counters; /* for each of the results' counters, likewise */
};

/* Its name in pmc_perf.csv. */
const char *field_name(enum field field);

/* Whether it has a place in time: a summary's rows and another tool's later passes have none. */
static inline bool dispatch_is_placed(const struct record *dispatch)
{
    return dispatch->calls == 1 && dispatch->has_duration && dispatch->numbers[FIELD_START_NS].kind != CELL_EMPTY;
}
