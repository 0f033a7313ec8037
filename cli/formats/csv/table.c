#include "cli/formats/csv/table.h"

#include "cli/formats/csv/pasted.h"
#include "common/memory.h"
#include "common/text_file.h"
#include "record/gap.h"

#include <strings.h>
#include <sys/stat.h>

enum { SHOWN_CELL_LENGTH = 40 };

struct table {
    struct line_reader lines;
    struct paste_filter filter;
    struct table_options options;
    struct string_list names;
    uint64_t bad_rows;
    enum decimal_marks marks;
    bool is_spaced; /* blanks follow its separators */
    bool torn;
};

static enum table_status find_header(struct table *table)
{
    const struct splitter *splitter = &table->lines.splitter;
    if (!table->options.is_strict)
        return pasted_find_header(&table->filter, &table->lines);
    if (!lines_choose_separator(&table->lines))
        return TABLE_FAILED;
    bool is_header =
        table->lines.status != SPLIT_OPEN_QUOTE && table->options.is_header(splitter->cells, splitter->count);
    return is_header ? TABLE_ROW : TABLE_END;
}

static bool read_header(struct table *table)
{
    struct line_reader *lines = &table->lines;
    struct window *window = &lines->window;
    if (window->length == 0)
        return lines_complain(lines, copy_string("the file is empty"));
    ptrdiff_t start = text_file_start(window->bytes, window->length, window->path, lines->problems);
    if (start < 0)
        return false;
    window->at = (size_t)start;
    if (!memchr(window->bytes, '\n', window->length) && memchr(window->bytes, '\r', window->length - 1))
        window_set_padding(window, lines->splitter.line_end = '\r');

    enum table_status status = find_header(table);
    if (status == TABLE_END)
        problems_add(lines->problems, PROBLEM_MISTAKE, NULL, "%s:1: %s", window->path,
                     table->options.header_hint ? table->options.header_hint : "no line of it looks like a header");
    if (status != TABLE_ROW)
        return false;
    for (size_t i = 0; i == 0 || !lines_are_blank(lines, i); i++)
        string_list_take(&table->names, slice_copy(slice_trim(lines->splitter.cells[i])));
    table->is_spaced = table->names.count > 1 && *lines->splitter.cells[1].text == ' ';
    lines_pass(lines, lines->length, 0);
    table->marks = pasted_decimal_marks(lines);
    return true;
}

struct table *table_take_window(struct window *window, const struct table_options *options, struct problems *problems)
{
    struct table *table = allocate(1, sizeof *table);
    table->options = options ? *options : (struct table_options){0};
    table->filter.is_header = table->options.is_header;
    table->lines = (struct line_reader){.window = *window,
                                        .problems = problems,
                                        .splitter = {.line_end = '\n', .cell_limit = TABLE_COLUMN_LIMIT},
                                        .place.line = 1,
                                        .next_line = 1};
    *window = (struct window){0};
    if (read_header(table))
        return table;
    table_close(table);
    return NULL;
}

struct table *table_open(const char *path, const struct table_options *options, struct problems *problems)
{
    struct window window;
    struct table *table = window_open(&window, path, problems) ? table_take_window(&window, options, problems) : NULL;
    window_close(&window);
    return table;
}

struct table *table_open_bytes(const char *name, const void *bytes, size_t length, const struct table_options *options,
                               struct problems *problems)
{
    struct window window;
    window_open_bytes(&window, name, bytes, length);
    return table_take_window(&window, options, problems);
}

void table_close(struct table *table)
{
    if (!table)
        return;
    string_list_destroy(&table->names);
    splitter_destroy(&table->lines.splitter);
    window_close(&table->lines.window);
    free(table);
}

static bool is_torn(const struct table *table)
{
    const struct line_reader *lines = &table->lines;
    if (lines->status == SPLIT_WHOLE || table->options.is_own)
        return lines->status != SPLIT_WHOLE;
    if (lines->status == SPLIT_OPEN_QUOTE)
        return lines->splitter.inner_line_ends == 0;
    return lines->splitter.count < table->names.count || lines->window.cut_short;
}

static enum table_status end_torn(struct table *table)
{
    struct gap tear = {GAP_TABLE_TORN, .count = table_line(table), .path = table_path(table)};
    if (!table->options.is_own)
        gaps_warn(&(struct gaps){&tear, 1}, table->lines.problems);
    table->torn = true;
    return TABLE_END;
}

void table_expect_raw_text(struct table *table, size_t column)
{
    table->lines.raw_column = column;
    table->lines.raw_count = table->names.count;
}

enum table_status table_next(struct table *table)
{
    struct line_reader *lines = &table->lines;
    size_t columns = table->names.count;
    while (!lines_end_at(lines, 0)) {
        if (!lines_peek(lines, 0))
            return TABLE_FAILED;
        bool is_filler = (lines->status != SPLIT_OPEN_QUOTE && lines_are_blank(lines, 0)) ||
                         (!table->options.is_strict && pasted_is_filler(&table->filter, lines, &table->names));
        lines_pass(lines, lines->length, lines->splitter.inner_line_ends);
        if (!lines_check_limits(lines))
            return TABLE_FAILED;
        if (is_filler)
            continue;
        if (is_torn(table))
            return end_torn(table);
        for (size_t i = 0; table->is_spaced && i < lines->splitter.count; i++)
            lines->splitter.cells[i] = slice_trim(lines->splitter.cells[i]);
        if (lines->status != SPLIT_OPEN_QUOTE && lines->splitter.count >= columns && lines_are_blank(lines, columns))
            return TABLE_ROW;
        if (!table->options.skip_bad_rows) {
            lines_complain(lines, lines->status == SPLIT_OPEN_QUOTE
                                      ? copy_string("a quote is never closed")
                                      : format_string("%zu cells, where the header has %zu; mend or remove that line",
                                                      lines->splitter.count, columns));
            return TABLE_FAILED;
        }
        table->bad_rows++;
    }
    return lines->window.cut_short ? end_torn(table) : TABLE_END;
}

bool table_refuse(const struct table *table, char *cause)
{
    return lines_complain(&table->lines, cause);
}

bool table_refuse_cell(const struct table *table, const char *column, struct slice cell, const char *fault)
{
    int shown = cell.length < SHOWN_CELL_LENGTH ? (int)cell.length : SHOWN_CELL_LENGTH;
    return table_refuse(table, format_string("\"%.*s%s\" in column %s %s", shown, cell.text,
                                             cell.length > SHOWN_CELL_LENGTH ? "..." : "", column, fault));
}

bool table_number(const struct table *table, size_t column, struct cell *number)
{
    struct slice cell = table_cell(table, column);
    const char *fault = slice_number(cell, table->marks, number);
    return !fault || table_refuse_cell(table, table->names.items[column], cell, fault);
}

bool table_count(const struct table *table, size_t column, struct cell *count)
{
    bool is_number = table_number(table, column, count);
    *count = count->kind == CELL_REAL ? exact_cell(count->real) : *count;
    if (is_number && count->kind != CELL_REAL)
        return true;
    *count = (struct cell){.kind = CELL_EMPTY};
    return is_number &&
           table_refuse_cell(table, table->names.items[column], table_cell(table, column), "is not a whole number");
}

enum decimal_marks table_decimal_marks(const struct table *table)
{
    return table->marks;
}

bool table_seek(struct table *table, struct table_place place)
{
    table->lines.next_line = place.line;
    return window_seek(&table->lines.window, place.offset, table->lines.problems);
}

size_t table_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->names.count; i++)
        if (strcasecmp(table->names.items[i], name) == 0)
            return i;
    return TABLE_NO_COLUMN;
}

const char *table_path(const struct table *table)
{
    return table->lines.window.path;
}

bool table_was_replaced(const struct table *table)
{
    struct stat status;
    return stat(table_path(table), &status) != 0 || status.st_ino != table->lines.window.inode;
}

size_t table_column_count(const struct table *table)
{
    return table->names.count;
}

const char *table_column_name(const struct table *table, size_t column)
{
    return table->names.items[column];
}

const struct slice *table_row(const struct table *table)
{
    return table->lines.splitter.cells;
}

struct slice table_cell(const struct table *table, size_t column)
{
    return column == TABLE_NO_COLUMN ? slice_of("") : slice_trim(table_row(table)[column]);
}

uint64_t table_line(const struct table *table)
{
    return table->lines.place.line;
}

bool table_line_is_ended(const struct table *table)
{
    return table->lines.status == SPLIT_WHOLE;
}

struct table_place table_place(const struct table *table)
{
    return table->lines.place;
}

bool table_was_torn(const struct table *table)
{
    return table->torn;
}

uint64_t table_bad_rows(const struct table *table)
{
    return table->bad_rows;
}
