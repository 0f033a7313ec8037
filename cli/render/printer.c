#include "cli/render/printer.h"

#include "cli/render/markup.h"
#include "cli/render/width.h"
#include "common/memory.h"

#include <stdlib.h>

/* Fills the other cells of a title's row. No printable text can be taken for it. */
#define TITLE_MARK "\n"

void grid_add(struct grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    string_list_take(&grid->cells, format_printable(format, arguments));
    va_end(arguments);
}

void grid_add_title(struct grid *grid, const char *title)
{
    grid_add(grid, "%s", title);
    for (size_t i = 1; i < grid->column_count; i++)
        string_list_add(&grid->cells, TITLE_MARK);
}

static bool is_title(const struct grid *grid, char *const *row)
{
    return grid->column_count > 1 && strcmp(row[1], TITLE_MARK) == 0;
}

static size_t *column_widths(const struct grid *grid)
{
    size_t *widths = allocate(grid->column_count, sizeof *widths);
    for (size_t i = 0; i < grid->cells.count; i++) {
        size_t width = text_width(grid->cells.items[i]), *widest = &widths[i % grid->column_count];
        *widest = width > *widest ? width : *widest;
    }
    return widths;
}

size_t grid_width(const struct grid *grid)
{
    size_t *widths = column_widths(grid), width = COLUMN_GAP * (grid->column_count - 1);
    for (size_t i = 0; i < grid->column_count; i++)
        width += widths[i];
    free(widths);
    return width;
}

/* Leading blanks only line things up in a terminal. */
static void append_markdown(struct text *out, const char *string)
{
    markdown_append_text(out, string + strspn(string, " "));
}

static void print_markdown_row(struct text *out, const struct grid *grid, char *const *row)
{
    bool is_bold = is_title(grid, row);
    for (size_t i = 0; i < grid->column_count; i++) {
        text_append(out, is_bold && i == 0 ? "| **" : "| ");
        append_markdown(out, is_bold && i > 0 ? "" : row[i]);
        text_append(out, is_bold && i == 0 ? "** " : " ");
    }
    text_append(out, "|\n");
    for (size_t i = 0; i < grid->column_count && row == grid->cells.items; i++)
        text_format(out, "|%s%s", i < grid->text_columns ? ":--" : "--:", i + 1 == grid->column_count ? "|\n" : "");
}

static void print_terminal_row(struct text *out, const struct grid *grid, char *const *row, const size_t *widths)
{
    for (size_t i = 0; i < (is_title(grid, row) ? 1 : grid->column_count); i++) {
        int padding = (int)(widths[i] - text_width(row[i]));
        bool is_left = i < grid->text_columns;
        text_format(out, "%*s%s%*s", is_left ? 0 : padding, "", row[i], COLUMN_GAP + (is_left ? padding : 0), "");
    }
    while (out->length > 0 && out->bytes[out->length - 1] == ' ')
        out->length--;
    text_append_char(out, '\n');
}

void print_break(const struct printer *printer)
{
    text_append_char(printer->out, '\n');
}

void print_grid(const struct printer *printer, struct grid *grid)
{
    size_t *widths = column_widths(grid);
    print_break(printer);
    for (size_t i = 0; i < grid->cells.count; i += grid->column_count) {
        if (printer->is_markdown)
            print_markdown_row(printer->out, grid, grid->cells.items + i);
        else
            print_terminal_row(printer->out, grid, grid->cells.items + i, widths);
    }
    free(widths);
    string_list_destroy(&grid->cells);
}

void print_heading(const struct printer *printer, const char *heading)
{
    text_format(printer->out, printer->is_markdown ? "\n### %s\n\n" : "\n%s\n", heading);
}

/* Breaks at blanks, and inside a word only if it is longer than a line. */
static void append_wrapped(struct text *out, const char *rest, enum line_kind kind)
{
    char hanging[FIELD_INDENT + 1] = "";
    memset(hanging, ' ', kind == LINE_FIELD ? FIELD_INDENT : strlen("- "));
    for (const char *indent = kind == LINE_ITEM ? "- " : ""; *rest; indent = hanging) {
        size_t length = bytes_within(rest, TERMINAL_WIDTH - strlen(indent));
        const char *blank = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        length = blank && blank > rest ? (size_t)(blank - rest) : length;
        text_append(out, indent);
        text_append_bytes(out, rest, length);
        text_append_char(out, '\n');
        rest += length + strspn(rest + length, " ");
    }
}

void print_line(const struct printer *printer, enum line_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = format_printable(format, arguments);
    va_end(arguments);
    if (printer->is_markdown) {
        text_append(printer->out, "- ");
        append_markdown(printer->out, line);
        text_append_char(printer->out, '\n');
    } else {
        append_wrapped(printer->out, line, kind);
    }
    free(line);
}
