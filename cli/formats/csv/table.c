#include "cli/formats/csv/table.h"

#include "cli/formats/csv/split.h"
#include "cli/formats/csv/window.h"
#include "common/memory.h"
#include "common/text_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SHOWN_CELL_LENGTH = 40 };

/* Where a copy from a web page has its line numbers. */
enum numbering { NUMBERING_UNKNOWN, NUMBERING_NONE, NUMBERING_IN_FRONT, NUMBERING_OWN_LINES };

struct table {
    struct window window;
    struct splitter splitter;
    struct table_options options;
    struct problems *problems;
    char **names;
    size_t column_count;
    enum numbering numbering;
    struct table_place place;
    uint64_t header_line, next_line;
    uint64_t bad_rows;
    bool torn;
};

/* The row that starts at window.at, split but not yet passed. */
struct row {
    enum split_status status;
    size_t length;
};

static const char separators[] = {',', '\t', ';'};

static bool complain(const struct table *table, const char *cause)
{
    problems_add(table->problems, PROBLEM_MISTAKE, NULL, "%s:%" PRIu64 ": %s", table->window.path, table->place.line,
                 cause);
    return false;
}

static const char *skip_line_number(const char *line)
{
    const char *number = skip_spaces(line), *rest = number;
    while (isdigit((unsigned char)*rest))
        rest++;
    if (rest == number || (*rest != '\t' && *rest != ' '))
        return line;
    return *rest == '\t' ? rest + 1 : skip_spaces(rest);
}

static enum split_status split_at(struct table *table, size_t skipped, size_t *length)
{
    const struct window *window = &table->window;
    const char *start = window->bytes + window->at + skipped, *end = window->bytes + window->length, *next = end;
    const char *text = start;
    if (table->numbering == NUMBERING_IN_FRONT)
        text = skip_line_number(start);
    enum split_status status = split_row(&table->splitter, text, end, &next);
    *length = next - start;
    return status;
}

/* Splits the row that starts `skipped` bytes on, reading as much as that takes. */
static bool peek_row(struct table *table, size_t skipped, struct row *row)
{
    for (;;) {
        row->status = split_at(table, skipped, &row->length);
        bool wants_more = row->status == SPLIT_NO_LINE_END || row->status == SPLIT_OPEN_QUOTE;
        if (!wants_more || table->window.ended || row->length > TABLE_ROW_BYTE_LIMIT)
            return true;
        if (!window_read_more(&table->window, table->problems))
            return false;
    }
}

static void pass_row(struct table *table, size_t length, size_t inner_line_ends)
{
    table->place = (struct table_place){table->window.offset + table->window.at, table->next_line};
    table->window.at += length;
    table->next_line += 1 + inner_line_ends;
}

static bool is_within_limits(const struct table *table, const struct row *row)
{
    if (row->status != SPLIT_TOO_MANY_CELLS && row->length <= TABLE_ROW_BYTE_LIMIT)
        return true;
    char *cause = row->status == SPLIT_TOO_MANY_CELLS
                      ? format_string("more than %d columns, which is the limit", TABLE_COLUMN_LIMIT)
                      : format_string("a row of more than %d MiB, which is the limit; is a quote left open, or is "
                                      "this no table?",
                                      TABLE_ROW_BYTE_LIMIT >> 20);
    complain(table, cause);
    free(cause);
    return false;
}

static bool cells_are_blank(const struct splitter *splitter, size_t first)
{
    for (size_t i = first; i < splitter->count; i++)
        if (slice_trim(splitter->cells[i]).length > 0)
            return false;
    return true;
}

static size_t count_filled_cells(const struct splitter *splitter)
{
    size_t filled = 0;
    for (size_t i = 0; i < splitter->count; i++)
        filled += slice_trim(splitter->cells[i]).length > 0;
    return filled;
}

static bool is_lone_number(const struct splitter *splitter)
{
    return splitter->count == 1 && slice_is_digits(slice_trim(splitter->cells[0]));
}

static bool at_end(const struct table *table, size_t skipped)
{
    return table->window.ended && table->window.at + skipped == table->window.length;
}

/* Leaves the line split by the separator that gives the most cells. */
static bool choose_separator(struct table *table, struct row *row)
{
    char best = separators[0];
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        table->splitter.separator = separators[i];
        if (!peek_row(table, 0, row))
            return false;
        if (row->status != SPLIT_OPEN_QUOTE && table->splitter.inner_line_ends == 0 && table->splitter.count > most) {
            most = table->splitter.count;
            best = separators[i];
        }
    }
    table->splitter.separator = best;
    return peek_row(table, 0, row);
}

static bool has_any_separator(const char *line, char line_end)
{
    for (; *line != line_end; line++)
        if (memchr(separators, *line, sizeof separators))
            return true;
    return false;
}

/* A header is mostly filled, and the next row that is not blank has no more cells. A title fails one or the other. */
static bool has_shape_of_header(struct table *table, struct row *row)
{
    const struct splitter *splitter = &table->splitter;
    size_t count = splitter->count, skipped = row->length;
    if (2 * count_filled_cells(splitter) <= count && (count != 2 || cells_are_blank(splitter, 1)))
        return false;
    bool is_header = true;
    for (int line = 0; line < TABLE_TITLE_LINE_LIMIT && !at_end(table, skipped); line++) {
        struct row next;
        if (!peek_row(table, skipped, &next) || next.status != SPLIT_WHOLE)
            break;
        const char *text = table->window.bytes + table->window.at + skipped;
        if (!cells_are_blank(splitter, 0)) {
            is_header = count > 1 ? count_filled_cells(splitter) <= count && splitter->count > 1
                                  : !has_any_separator(text, splitter->line_end);
            break;
        }
        skipped += next.length;
    }
    return peek_row(table, 0, row) && is_header;
}

static bool is_header(struct table *table, struct row *row)
{
    const struct splitter *splitter = &table->splitter;
    if (row->status == SPLIT_OPEN_QUOTE || splitter->inner_line_ends > 0)
        return false;
    if (table->options.is_header)
        return table->options.is_header(splitter->cells, splitter->count);
    return has_shape_of_header(table, row);
}

/* The length of the line as an editor shows it, whatever its quotes. */
static size_t line_length(const struct table *table)
{
    const char *start = table->window.bytes + table->window.at;
    size_t rest = table->window.length - table->window.at;
    const char *line_end = memchr(start, table->splitter.line_end, rest);
    return line_end ? (size_t)(line_end - start) + 1 : rest;
}

static void keep_header(struct table *table)
{
    const struct splitter *splitter = &table->splitter;
    table->header_line = table->next_line;
    table->column_count = splitter->count;
    while (table->column_count > 1 && slice_trim(splitter->cells[table->column_count - 1]).length == 0)
        table->column_count--;
    table->names = allocate(table->column_count, sizeof *table->names);
    for (size_t i = 0; i < table->column_count; i++)
        table->names[i] = slice_copy(slice_trim(splitter->cells[i]));
}

static bool find_header(struct table *table)
{
    bool after_lone_number = false;
    while (!at_end(table, 0) && table->next_line <= TABLE_TITLE_LINE_LIMIT) {
        /* Only a caller who knows the header can tell a line number from a column's name. */
        const char *line = table->window.bytes + table->window.at;
        bool numbered = table->options.is_header && skip_line_number(line) != line;
        table->numbering = numbered ? NUMBERING_IN_FRONT : after_lone_number ? NUMBERING_OWN_LINES : NUMBERING_UNKNOWN;
        struct row row;
        table->place.line = table->next_line;
        if (!choose_separator(table, &row) || !is_within_limits(table, &row))
            return false;
        after_lone_number = is_lone_number(&table->splitter);
        if (is_header(table, &row)) {
            keep_header(table);
            pass_row(table, row.length, 0);
            return true;
        }
        pass_row(table, line_length(table), 0);
    }
    const char *hint = table->options.header_hint ? table->options.header_hint : "no line of it looks like a header";
    problems_add(table->problems, PROBLEM_MISTAKE, NULL, "%s:1: %s", table->window.path, hint);
    return false;
}

/* Passes a byte order mark, learns how lines end, and refuses what is no text. */
static bool examine_start(struct table *table)
{
    struct window *window = &table->window;
    const char *cause = NULL;
    if (window->length == 0)
        cause = "the file is empty";
    else if (has_utf16_mark(window->bytes, window->length))
        cause = "the file is in UTF-16; save it as UTF-8";
    else if (memchr(window->bytes, '\0', line_length(table)))
        cause = "the file is binary or in UTF-16, and a CSV file in UTF-8 is needed";
    if (cause)
        return complain(table, cause);

    window->at = byte_order_mark_length(window->bytes, window->length);
    if (!memchr(window->bytes, '\n', window->length) && memchr(window->bytes, '\r', window->length - 1)) {
        table->splitter.line_end = '\r';
        window_set_padding(window, '\r');
    }
    return true;
}

static struct table *table_create(const struct table_options *options, struct problems *problems)
{
    struct table *table = allocate(1, sizeof *table);
    if (options)
        table->options = *options;
    table->problems = problems;
    table->splitter = (struct splitter){.line_end = '\n', .cell_limit = TABLE_COLUMN_LIMIT};
    table->place.line = table->next_line = 1;
    return table;
}

static struct table *read_header(struct table *table, bool opened)
{
    if (opened && examine_start(table) && find_header(table))
        return table;
    table_close(table);
    return NULL;
}

struct table *table_open(const char *path, const struct table_options *options, struct problems *problems)
{
    struct table *table = table_create(options, problems);
    return read_header(table, window_open(&table->window, path, problems));
}

struct table *table_open_bytes(const char *name, const void *bytes, size_t length, const struct table_options *options,
                               struct problems *problems)
{
    struct table *table = table_create(options, problems);
    window_open_bytes(&table->window, name, bytes, length);
    return read_header(table, true);
}

void table_close(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->column_count; i++)
        free(table->names[i]);
    free(table->names);
    splitter_release(&table->splitter);
    window_close(&table->window);
    free(table);
}

/* The first row shows whether rows have line numbers that the header has not. */
static void learn_numbering(struct table *table, struct row *row)
{
    const struct splitter *splitter = &table->splitter;
    table->numbering = NUMBERING_NONE;
    if (!table->options.is_header || splitter->count == table->column_count)
        return;
    if (is_lone_number(splitter) && row->status == SPLIT_WHOLE) {
        table->numbering = NUMBERING_OWN_LINES;
    } else if (splitter->separator == '\t' && splitter->count == table->column_count + 1 &&
               slice_is_digits(slice_trim(splitter->cells[0])) && !cells_are_blank(splitter, table->column_count)) {
        table->numbering = NUMBERING_IN_FRONT;
        row->status = split_at(table, 0, &row->length);
    }
}

static bool is_torn(const struct table *table, const struct row *row)
{
    if (row->status == SPLIT_WHOLE)
        return false;
    if (row->status == SPLIT_OPEN_QUOTE)
        return table->splitter.inner_line_ends == 0 || table->options.ending == TABLE_ENDING_TORN;
    if (table->splitter.count < table->column_count || table->window.cut_short)
        return true;
    return table->options.ending == TABLE_ENDING_TORN ||
           (table->options.is_torn && table->options.is_torn(table, table->problems));
}

char *table_describe_tear(const struct table *table)
{
    return format_string("%s:%" PRIu64 ": the file is cut short here, so a torn last line is left out; if that line "
                         "is whole, give it a line end",
                         table->window.path, table->place.line);
}

static enum table_status end_torn(struct table *table)
{
    if (table->options.ending != TABLE_ENDING_TORN) {
        char *warning = table_describe_tear(table);
        problems_add(table->problems, PROBLEM_WARNING, NULL, "%s", warning);
        free(warning);
    }
    table->torn = true;
    return TABLE_END;
}

static bool row_fits_header(const struct table *table)
{
    return table->splitter.count == table->column_count ||
           (table->splitter.count > table->column_count && cells_are_blank(&table->splitter, table->column_count));
}

/* Blank, the end of a Markdown code block, or a web page's line number or footer. */
static bool row_is_filler(const struct table *table, const struct row *row)
{
    const struct splitter *splitter = &table->splitter;
    if (row->status == SPLIT_OPEN_QUOTE)
        return false;
    if (splitter->count > 1 || table->column_count == 1)
        return cells_are_blank(splitter, 0);
    bool is_start_of_row = row->status == SPLIT_NO_LINE_END && is_lone_number(splitter);
    return cells_are_blank(splitter, 0) || slice_is(splitter->cells[0], "```") ||
           (table->numbering != NUMBERING_NONE && !is_start_of_row);
}

static enum table_status refuse_row(const struct table *table, const struct row *row)
{
    char *cause = row->status == SPLIT_OPEN_QUOTE
                      ? copy_string("a quote is never closed")
                      : format_string("%zu cells, where the header has %zu; mend or remove that line",
                                      table->splitter.count, table->column_count);
    complain(table, cause);
    free(cause);
    return TABLE_FAILED;
}

enum table_status table_next(struct table *table)
{
    while (!at_end(table, 0)) {
        struct row row;
        if (!peek_row(table, 0, &row))
            return TABLE_FAILED;
        if (table->numbering == NUMBERING_UNKNOWN && !cells_are_blank(&table->splitter, 0))
            learn_numbering(table, &row);
        pass_row(table, row.length, table->splitter.inner_line_ends);
        if (!is_within_limits(table, &row))
            return TABLE_FAILED;
        if (row_is_filler(table, &row))
            continue;
        if (is_torn(table, &row))
            return end_torn(table);
        if (row.status != SPLIT_OPEN_QUOTE && row_fits_header(table))
            return TABLE_ROW;
        if (!table->options.skip_bad_rows)
            return refuse_row(table, &row);
        table->bad_rows++;
    }
    return table->window.cut_short ? end_torn(table) : TABLE_END;
}

bool table_refuse_cell(const struct table *table, const char *column, struct slice cell, const char *fault)
{
    int shown = cell.length < SHOWN_CELL_LENGTH ? (int)cell.length : SHOWN_CELL_LENGTH;
    char *cause = format_string("\"%.*s%s\" in column %s %s", shown, cell.text,
                                cell.length > SHOWN_CELL_LENGTH ? "..." : "", column, fault);
    complain(table, cause);
    free(cause);
    return false;
}

bool table_number(const struct table *table, size_t column, struct cell *number)
{
    struct slice cell = table->splitter.cells[column];
    const char *fault = slice_number(cell, table_has_decimal_commas(table), number);
    return !fault || table_refuse_cell(table, table->names[column], cell, fault);
}

bool table_has_decimal_commas(const struct table *table)
{
    return table->splitter.separator != ',';
}

bool table_seek(struct table *table, struct table_place place)
{
    table->next_line = place.line;
    return window_seek(&table->window, place.offset, table->problems);
}

size_t table_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcasecmp(table->names[i], name) == 0)
            return i;
    return TABLE_NO_COLUMN;
}

const char *table_path(const struct table *table)
{
    return table->window.path;
}

size_t table_column_count(const struct table *table)
{
    return table->column_count;
}

const char *table_column_name(const struct table *table, size_t column)
{
    return table->names[column];
}

const struct slice *table_row(const struct table *table)
{
    return table->splitter.cells;
}

struct slice table_cell(const struct table *table, size_t column)
{
    return column == TABLE_NO_COLUMN ? slice_of("") : slice_trim(table->splitter.cells[column]);
}

uint64_t table_line(const struct table *table)
{
    return table->place.line;
}

struct table_place table_place(const struct table *table)
{
    return table->place;
}

bool table_was_torn(const struct table *table)
{
    return table->torn;
}

uint64_t table_bad_rows(const struct table *table)
{
    return table->bad_rows;
}

uint64_t table_header_line(const struct table *table)
{
    return table->header_line;
}
