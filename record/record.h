/* One thing that a program did, whichever tool recorded it. */
#pragma once

#include "record/cell.h"
#include "record/device.h"
#include "record/fields.h"

#include <stdint.h>

struct record {
    enum record_kind kind; /* which says what fields it can have */

    /* Its name, which lives as long as the results: a kernel's, whole and without ".kd" in any of its spellings, a
     * copy_direction(), a call's function, or a range's own text. */
    const char *kernel;
    size_t kernel_index; /* counts the distinct names of its kind from 0, in order of appearance */

    /* "" where the result has none. These, and the cells below, are valid until the next record. */
    const char *region; /* the path of the ranges around it; a range's ends with itself */
    const char *call_site;
    const char *flags;
    const char *host;
    const char *run;

    struct cell numbers[NUMBER_FIELD_COUNT]; /* CELL_COUNT or CELL_EMPTY */
    const struct device *device;             /* one of the results' devices, or NULL */

    /* NULL unless the result is several tables of another tool. Then it names the process, such as "node1/4711", and is
     * the same in each pass of it, as its pid is not. Lives as long as the results. */
    const char *process;
    size_t process_index; /* changes, and only upwards, where the records of another process begin */

    bool is_later_pass; /* it only adds counters to a dispatch already given, as another tool never joined them */
    uint64_t calls;     /* that it adds to a total: several in a summary's row, and none in a later pass */
    bool has_duration;
    double duration_ns; /* of them all */

    const struct cell *columns;  /* for each of the results' columns; CELL_EMPTY where not measured */
    const struct cell *counters; /* for each of the results' counters, likewise */
    /* NULL, or for each column whether its pass counted this dispatch soundly. An empty cell is then a formula's that
     * divides by zero. */
    const bool *was_counted;
};

/* Of a field from NUMBER_FIELD_COUNT up to RECORD_FIELD_COUNT. */
static inline const char *record_text(const struct record *record, enum field field)
{
    return *(const char *const *)((const char *)record + field_specs[field].member);
}

static inline void record_set_text(struct record *record, enum field field, const char *text)
{
    *(const char **)((char *)record + field_specs[field].member) = text;
}

/* One of the SHAPE_FIELDS. Where only the product is recorded, that stands as X, and the others are 1. */
static inline struct cell record_extent(const struct record *record, enum field field)
{
    enum field x = field < FIELD_WORKGROUP_X ? FIELD_GRID_X : FIELD_WORKGROUP_X;
    struct cell product = record->numbers[x == FIELD_GRID_X ? FIELD_GRID_SIZE : FIELD_WORKGROUP_SIZE];
    if (record->numbers[field].kind != CELL_EMPTY)
        return record->numbers[field];
    return field == x ? product : count_cell(1);
}

/* Whether it has a place in time: a summary's rows and another tool's later passes have none. */
static inline bool record_is_placed(const struct record *record)
{
    return !record->is_later_pass && record->has_duration && record->numbers[FIELD_START_NS].kind != CELL_EMPTY;
}
