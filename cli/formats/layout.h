/* Which tool's table a header belongs to, and how its rows become dispatches. */
#pragma once

#include "cli/formats/columns.h"
#include "cli/formats/csv/table.h"
#include "common/string_map.h"
#include "common/text.h"

enum form {
    FORM_WIDE,    /* a row for each dispatch */
    FORM_LONG,    /* a row for each dispatch and counter */
    FORM_SUMMARY, /* a row for each kernel */
};

struct measured_column {
    size_t from; /* in the table */
    size_t to;   /* in the results */
};

/* A column that starts with a word, and is left out. */
struct remark_column {
    size_t from;
    char *first_cell;
};

struct layout {
    enum form form;
    const char *format;
    size_t role_columns[FIELD_COUNT]; /* or TABLE_NO_COLUMN */
    struct measured_column *measured;
    size_t measured_count;
    struct string_map names; /* of the measured columns, in the order of `measured` */
    struct remark_column *remarks;
    size_t remark_count;
    uint64_t first_line; /* of the first dispatch */
};

/* How to open a table of results. */
extern const struct table_options result_table_options;

void layout_init(struct layout *layout);
/* `first_cell` shows whether an unknown column holds numbers. Measured columns are added to `columns` by name. */
void layout_add_column(struct layout *layout, size_t column, const char *name, struct slice first_cell,
                       struct string_map *columns, const char *path, struct problems *problems);
/* Tells the form and the format, or names the column that is missing. */
bool layout_finish(struct layout *layout, const struct table *table, struct problems *problems);
void layout_release(struct layout *layout);

static inline bool layout_has(const struct layout *layout, unsigned role)
{
    return layout->role_columns[role] != TABLE_NO_COLUMN;
}

/* The cells of a row, the measured ones padded as padded_slice_number() needs, and the table to name in a message about
 * them. */
struct row {
    const struct slice *cells;
    const struct table *origin;
};

/* Empty if the layout has no such column. */
struct slice layout_field(const struct layout *layout, struct row row, unsigned role);
/* Users' text, as it was before it was guarded from spreadsheets. */
struct slice layout_text(const struct layout *layout, struct row row, unsigned role);
/* Without ".kd". It may lie in `scratch`. */
struct slice layout_kernel(const struct layout *layout, struct row row, struct text *scratch);

/* Sets the attributes, calls and duration. These two return false after a message through the row's table. */
bool layout_read_numbers(const struct layout *layout, struct row row, struct record *dispatch);
bool layout_read_measured(const struct layout *layout, struct row row, struct cell *columns);
