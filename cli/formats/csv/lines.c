#include "cli/formats/csv/lines.h"

#include "common/memory.h"

#include <inttypes.h>

bool lines_peek(struct line_reader *lines, size_t skipped)
{
    struct window *window = &lines->window;
    do {
        const char *start = window->bytes + window->at + skipped, *end = window->bytes + window->length, *next = end;
        const char *row = lines->skip_prefix ? lines->skip_prefix(start) : start;
        lines->status = split_row(&lines->splitter, row, end, &next);
        if (lines->raw_count > 0 && (lines->status == SPLIT_OPEN_QUOTE || lines->splitter.count != lines->raw_count) &&
            split_around_text(&lines->splitter, row, end, lines->raw_column, lines->raw_count, &next))
            lines->status = SPLIT_WHOLE;
        lines->length = next - start;
        bool wants_more = lines->status == SPLIT_NO_LINE_END || lines->status == SPLIT_OPEN_QUOTE;
        if (!wants_more || window->ended || lines->length > TABLE_ROW_BYTE_LIMIT)
            return true;
    } while (window_read_more(window, lines->problems));
    return false;
}

bool lines_choose_separator(struct line_reader *lines)
{
    struct splitter *splitter = &lines->splitter;
    char best = *TABLE_SEPARATORS;
    size_t most = 0;
    for (const char *separator = TABLE_SEPARATORS; *separator; separator++) {
        splitter->separator = *separator;
        if (!lines_peek(lines, 0))
            return false;
        if (lines->status != SPLIT_OPEN_QUOTE && splitter->inner_line_ends == 0 && splitter->count > most) {
            most = splitter->count;
            best = *separator;
        }
    }
    splitter->separator = best;
    lines->place.line = lines->next_line;
    return lines_peek(lines, 0) && lines_check_limits(lines);
}

void lines_pass(struct line_reader *lines, size_t length, size_t inner_line_ends)
{
    lines->place = (struct table_place){lines->window.offset + lines->window.at, lines->next_line};
    lines->window.at += length;
    lines->next_line += 1 + inner_line_ends;
}

bool lines_complain(const struct line_reader *lines, char *cause)
{
    problems_add(lines->problems, PROBLEM_MISTAKE, NULL, "%s:%" PRIu64 ": %s", lines->window.path, lines->place.line,
                 cause);
    free(cause);
    return false;
}

bool lines_check_limits(const struct line_reader *lines)
{
    if (lines->status == SPLIT_TOO_MANY_CELLS)
        return lines_complain(lines, format_string("more than %d columns, which is the limit", TABLE_COLUMN_LIMIT));
    return lines->length <= TABLE_ROW_BYTE_LIMIT ||
           lines_complain(lines, format_string("a row of more than %d MiB, which is the limit; is a quote left open, "
                                               "or is this no table?",
                                               TABLE_ROW_BYTE_LIMIT >> 20));
}

bool lines_are_blank(const struct line_reader *lines, size_t first)
{
    for (size_t i = first; i < lines->splitter.count; i++)
        if (slice_trim(lines->splitter.cells[i]).length > 0)
            return false;
    return true;
}
