/* Reads a table a row at a time: a header, and rows with as many cells. It may be gzipped, and have a byte order mark,
 * CRLF, blank lines, and tabs or semicolons for commas. Whatever else people add is for the filter in pasted.h. Rows
 * are only split; cells are parsed by whoever needs them, with slice.h. Memory is that of the longest row. */
#pragma once

#include "cli/formats/csv/slice.h"
#include "cli/formats/csv/window.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TABLE_COLUMN_LIMIT = 20000,
    TABLE_ROW_BYTE_LIMIT = 8 << 20,
    TABLE_TITLE_LINE_LIMIT = 200, /* lines above the header */
};

#define TABLE_SEPARATORS ",\t;"

struct table;

struct table_options {
    /* Tells the header from the lines above it. NULL takes the first line that has the shape of the next. */
    bool (*is_header)(const struct slice *cells, size_t count);
    const char *header_hint; /* what to say if no line passes `is_header` */
    /* pmctap wrote it, so a last line without a line end is torn. Another's is torn only if it lacks cells, and then
     * gets a warning. */
    bool is_own;
    bool is_strict;     /* it does not pass the filter, so its first line has to pass `is_header` */
    bool skip_bad_rows; /* count rows with the wrong number of cells, instead of failing at the first */
};

enum table_status { TABLE_ROW, TABLE_END, TABLE_FAILED };

/* Reads as far as the header; NULL on failure. `options` may be NULL. `problems` must outlive the table, and gets
 * every message, with file and line. */
struct table *table_open(const char *path, const struct table_options *options, struct problems *problems);
/* The same for a copy of plain `bytes`; `name` stands in messages. */
struct table *table_open_bytes(const char *name, const void *bytes, size_t length, const struct table_options *options,
                               struct problems *problems);
/* The same for an open window, which is left with nothing to close. */
struct table *table_take_window(struct window *window, const struct table_options *options, struct problems *problems);
void table_close(struct table *table);

const char *table_path(const struct table *table);
/* Whether that path no longer leads to the file that is open. */
bool table_was_replaced(const struct table *table);
size_t table_column_count(const struct table *table);
/* Without blanks around it. Names may be empty, and may repeat. */
const char *table_column_name(const struct table *table, size_t column);
/* The first column of that name, in any letter case; TABLE_NO_COLUMN if there is none. */
size_t table_find_column(const struct table *table, const char *name);
#define TABLE_NO_COLUMN SIZE_MAX

/* The writer put that column's text between quotes without a care for those in it, and only numbers follow it. */
void table_expect_raw_text(struct table *table, size_t column);

enum table_status table_next(struct table *table);
/* The current row: a cell for each column, without its quotes. Valid until the table moves on. */
const struct slice *table_row(const struct table *table);
uint64_t table_line(const struct table *table);
bool table_line_is_ended(const struct table *table);
/* Its cell in `column` without blanks around it, or "" for TABLE_NO_COLUMN. */
struct slice table_cell(const struct table *table, size_t column);

/* The number in a cell of the current row, or CELL_EMPTY, as for TABLE_NO_COLUMN. Returns false, with a message that
 * names line, column and cause, if the cell holds anything else. */
bool table_number(const struct table *table, size_t column, struct cell *number);
/* The same for a whole number, however it is written. */
bool table_count(const struct table *table, size_t column, struct cell *count);
/* Words such a message, for the current row, and returns false. */
bool table_refuse_cell(const struct table *table, const char *column, struct slice cell, const char *fault);
/* The same for any `cause`, which it frees. */
bool table_refuse(const struct table *table, char *cause);
/* Commas may be decimal where they do not separate cells; its first rows show whether they are. */
enum decimal_marks table_decimal_marks(const struct table *table);

/* Where the current row starts. After table_seek(), table_next() gives that row again. Not for pipes. */
struct table_place {
    uint64_t offset;
    uint64_t line;
};
struct table_place table_place(const struct table *table);
bool table_seek(struct table *table, struct table_place place);

/* What was left out so far. */
bool table_was_torn(const struct table *table);
uint64_t table_bad_rows(const struct table *table);
