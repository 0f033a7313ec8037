/* As much of a table as it takes to tell whether another is of the same process, run or program. */
#pragma once

#include "common/string_map.h"
#include "record/cell.h"

struct table_outline {
    uint64_t counters;   /* a hash of their names, in any order; 0 for none */
    char *level_counter; /* the one that its SQ_ACCUM_PREV_HIRES sums, or NULL */
    uint64_t calls;
    uint64_t start_ns, end_ns; /* both 0 without timestamps */
    uint64_t pid, tid, gpu;    /* of its first row */
    struct cell rank;          /* likewise */
    bool has_several_processes;
    bool is_whole_run;         /* a database or document, with all kinds */
    bool is_converted;         /* from databases, by rocpd */
    struct string_map threads; /* the ids of all */

    /* These leave out the runtime's own kernels, which any program has, unless there are no others. */
    struct string_map shapes;
    struct string_map kernels; /* to their times, or without those their calls */
};

/* Reads the whole table, as far as it can be read. Without kernels it has no calls, and the times and threads of the
 * other kinds. Its faults are for whoever reads its records to report. */
struct table_outline table_outline_read(const char *path);
void table_outline_destroy(struct table_outline *outline);

/* From 0 to 1: how much of the time of one, whichever gives more, is in kernels that the other has too. So a filtered
 * table is wholly like the full one. Unless `by_name`, a kernel must also have a launch shape in common. */
double table_outline_likeness(const struct table_outline *one, const struct table_outline *other, bool by_name);

/* Whether `whole` has what `other` has, in another format. `is_named_alike`: their files have one stem. */
bool table_outline_repeats(const struct table_outline *other, const struct table_outline *whole, bool is_named_alike);

/* Whether both have timestamps, and no program could have ended and another started between them. */
bool table_outlines_overlap(const struct table_outline *one, const struct table_outline *other);
