/* Headings, paragraphs and tables, for a terminal or as Markdown. Any text may be given: it stays text. */
#pragma once

#include "cli/render/width.h"
#include "common/string_list.h"
#include "common/text.h"

enum { COLUMN_GAP = 2, FIELD_INDENT = 10 };

struct printer {
    struct text *out;
    bool is_markdown;
};

/* Start with the first two members. The first row is the header. */
struct grid {
    size_t column_count;
    size_t text_columns; /* those that come first and are aligned left */
    struct string_list cells;
};

void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a row that holds nothing but a title for the rows after it. */
void grid_add_title(struct grid *grid, const char *title);
/* The terminal columns that it takes. */
size_t grid_width(const struct grid *grid);

/* Prints it after an empty line, and destroys it. */
void print_grid(const struct printer *printer, struct grid *grid);
void print_heading(const struct printer *printer, const char *heading);
void print_break(const struct printer *printer);

enum line_kind {
    LINE_PLAIN,
    LINE_ITEM,
    LINE_FIELD, /* starts with a label that is padded to FIELD_INDENT */
};

/* Wraps it for the terminal. In Markdown all kinds are items of a list. */
void print_line(const struct printer *printer, enum line_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
