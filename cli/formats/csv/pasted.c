#include "cli/formats/csv/pasted.h"

#include <ctype.h>

static const char *skip_line_number(const char *line)
{
    const char *number = skip_spaces(line), *rest = number;
    while (isdigit((unsigned char)*rest))
        rest++;
    if (rest == number || (*rest != '\t' && *rest != ' '))
        return line;
    return *rest == '\t' ? rest + 1 : skip_spaces(rest);
}

static void set_numbering(struct paste_filter *filter, struct line_reader *lines, enum numbering numbering)
{
    filter->numbering = numbering;
    lines->skip_prefix = numbering == NUMBERING_IN_FRONT ? skip_line_number : NULL;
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

/* The line as an editor shows it, whatever its quotes. */
static struct slice line_at(const struct line_reader *lines, size_t skipped)
{
    const char *start = lines->window.bytes + lines->window.at + skipped;
    size_t rest = lines->window.length - lines->window.at - skipped;
    const char *line_end = memchr(start, lines->splitter.line_end, rest);
    return (struct slice){start, line_end ? (size_t)(line_end - start) + 1 : rest};
}

static bool has_any_separator(struct slice line)
{
    for (const char *separator = TABLE_SEPARATORS; *separator; separator++)
        if (memchr(line.text, *separator, line.length))
            return true;
    return false;
}

/* A header is mostly filled, and the next row that is not blank has no more cells. A title fails one or the other. */
static bool has_shape_of_header(struct line_reader *lines)
{
    const struct splitter *splitter = &lines->splitter;
    size_t count = splitter->count, skipped = lines->length;
    if (2 * count_filled_cells(splitter) <= count && (count != 2 || lines_are_blank(lines, 1)))
        return false;
    bool is_header = true;
    for (int line = 0; line < TABLE_TITLE_LINE_LIMIT && !lines_end_at(lines, skipped); line++) {
        if (!lines_peek(lines, skipped) || lines->status != SPLIT_WHOLE)
            break;
        if (!lines_are_blank(lines, 0)) {
            is_header = count > 1 ? count_filled_cells(splitter) <= count && splitter->count > 1
                                  : !has_any_separator(line_at(lines, skipped));
            break;
        }
        skipped += lines->length;
    }
    return lines_peek(lines, 0) && is_header;
}

enum table_status pasted_find_header(struct paste_filter *filter, struct line_reader *lines)
{
    const struct splitter *splitter = &lines->splitter;
    enum numbering numbering = NUMBERING_UNKNOWN;
    while (!lines_end_at(lines, 0) && lines->next_line <= TABLE_TITLE_LINE_LIMIT + 1) {
        const char *line = lines->window.bytes + lines->window.at;
        set_numbering(filter, lines,
                      filter->is_header && skip_line_number(line) != line ? NUMBERING_IN_FRONT : numbering);
        if (!lines_choose_separator(lines))
            return TABLE_FAILED;
        numbering = is_lone_number(splitter) ? NUMBERING_OWN_LINES : NUMBERING_UNKNOWN;
        if (lines->status != SPLIT_OPEN_QUOTE && splitter->inner_line_ends == 0 &&
            (filter->is_header ? filter->is_header(splitter->cells, splitter->count) : has_shape_of_header(lines)))
            return TABLE_ROW;
        lines_pass(lines, line_at(lines, 0).length, 0);
    }
    return TABLE_END;
}

/* The first row shows whether rows have line numbers that the header has not. */
static enum numbering numbering_of_row(const struct line_reader *lines, size_t columns)
{
    const struct splitter *splitter = &lines->splitter;
    if (columns > 1 && is_lone_number(splitter) && lines->status == SPLIT_WHOLE)
        return NUMBERING_OWN_LINES;
    bool is_numbered = splitter->separator == '\t' && splitter->count == columns + 1 &&
                       slice_is_digits(slice_trim(splitter->cells[0])) && !lines_are_blank(lines, columns);
    return is_numbered ? NUMBERING_IN_FRONT : NUMBERING_NONE;
}

static bool repeats_header(const struct splitter *splitter, const struct string_list *header)
{
    size_t same = 0;
    while (same < header->count && same < splitter->count && slice_is(splitter->cells[same], header->items[same]))
        same++;
    return same == header->count;
}

bool pasted_is_filler(struct paste_filter *filter, struct line_reader *lines, const struct string_list *header)
{
    const struct splitter *splitter = &lines->splitter;
    if (filter->numbering == NUMBERING_UNKNOWN) {
        set_numbering(filter, lines, filter->is_header ? numbering_of_row(lines, header->count) : NUMBERING_NONE);
        lines_peek(lines, 0);
    }
    if (lines->status == SPLIT_OPEN_QUOTE)
        return false;
    if (splitter->count > 1 || header->count == 1)
        return filter->is_header && repeats_header(splitter, header);
    bool is_start_of_row = lines->status == SPLIT_NO_LINE_END && is_lone_number(splitter);
    return slice_is(splitter->cells[0], "```") || (filter->numbering != NUMBERING_NONE && !is_start_of_row);
}

enum decimal_marks pasted_decimal_marks(const struct line_reader *lines)
{
    const struct window *window = &lines->window;
    char separator = lines->splitter.separator;
    if (separator == ',')
        return DECIMAL_POINT;
    size_t points = 0, commas = 0;
    const char *cell = window->bytes + window->at, *end = window->bytes + window->length;
    for (const char *at = cell; at < end + window->ended; at++) {
        if (at < end && *at != separator && *at != lines->splitter.line_end && *at != '"')
            continue;
        char mark = slice_decimal_mark((struct slice){cell, at - cell});
        points += mark == '.';
        commas += mark == ',';
        cell = at + 1;
    }
    return commas > points                  ? DECIMAL_COMMA_FIRST
           : points > 0 || separator != ';' ? DECIMAL_POINT_FIRST
                                            : DECIMAL_IN_DOUBT;
}

bool pasted_is_totals(struct slice name, struct slice id)
{
    return (name.length == 0 || slice_equals(name, "Total")) && slice_count(id, UINT64_MAX) == UINT64_MAX;
}

bool pasted_is_remarks(const char *column, struct slice first_cell)
{
    struct cell number;
    first_cell = slice_trim(first_cell);
    bool is_word = first_cell.length > 0 && !isdigit((unsigned char)first_cell.text[0]) && first_cell.text[0] != '#';
    bool is_like_counter =
        strpbrk(column, "[:") || (isupper((unsigned char)column[0]) && isupper((unsigned char)column[1]));
    return is_word && !is_like_counter && slice_number(first_cell, DECIMAL_POINT_FIRST, &number);
}

struct slice pasted_name(struct slice name, struct text *scratch)
{
    if (!memchr(name.text, *NO_BREAK_SPACE, name.length))
        return name;
    scratch->length = 0;
    for (size_t at = 0; at < name.length; at++) {
        bool is_space = at + 1 < name.length && memcmp(name.text + at, NO_BREAK_SPACE, 2) == 0;
        text_append_char(scratch, is_space ? ' ' : name.text[at]);
        at += is_space;
    }
    return (struct slice){scratch->bytes, scratch->length};
}
