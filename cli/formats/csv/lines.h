/* The rows of a text, split but not yet judged: what the table and the filter of pasted text both work on. */
#pragma once

#include "cli/formats/csv/split.h"
#include "cli/formats/csv/table.h"

struct line_reader {
    struct window window;
    struct problems *problems;
    const char *(*skip_prefix)(const char *line); /* passes what stands in front of each row; may be NULL */
    size_t raw_column, raw_count;                 /* unless the count is 0: as split_around_text() takes them */

    /* The row that was split last. */
    struct splitter splitter;
    enum split_status status;
    size_t length;

    struct table_place place; /* of the row that was passed last */
    uint64_t next_line;
};

/* Splits the row that starts `skipped` bytes on, reading as much as that takes. */
bool lines_peek(struct line_reader *lines, size_t skipped);
/* Splits the next line by the separator that gives the most cells, and keeps to that one. */
bool lines_choose_separator(struct line_reader *lines);
void lines_pass(struct line_reader *lines, size_t length, size_t inner_line_ends);

static inline bool lines_end_at(const struct line_reader *lines, size_t skipped)
{
    return lines->window.ended && lines->window.at + skipped == lines->window.length;
}

/* Whether the row is within a table's limits; if not, that is said. */
bool lines_check_limits(const struct line_reader *lines);
/* Adds a mistake at the current line, frees `cause`, and returns false. */
bool lines_complain(const struct line_reader *lines, char *cause);

/* Whether the row's cells from `first` on are. */
bool lines_are_blank(const struct line_reader *lines, size_t first);
