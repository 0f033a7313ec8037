/* The filter for text that has come through a web page, an editor or a spreadsheet: all guesses at what people add to a
 * table are here. The join reads the library's files without it. */
#pragma once

#include "cli/formats/csv/lines.h"
#include "common/string_list.h"
#include "common/text.h"

/* Where a copy from a web page has its line numbers. */
enum numbering { NUMBERING_UNKNOWN, NUMBERING_NONE, NUMBERING_IN_FRONT, NUMBERING_OWN_LINES };

struct paste_filter {
    /* Only who knows the header can tell a line number from a column's name, or a second header from a row. */
    bool (*is_header)(const struct slice *cells, size_t count);
    enum numbering numbering;
};

/* Passes the titles, and leaves the header split. TABLE_END if no line is one. */
enum table_status pasted_find_header(struct paste_filter *filter, struct line_reader *lines);
/* Whether the row just split is a line number, a footer, the end of a Markdown code block or the header again. */
bool pasted_is_filler(struct paste_filter *filter, struct line_reader *lines, const struct string_list *header);

/* By the numbers in what has been read. Without a sign, semicolons leave both marks in doubt, as it is the countries of
 * the decimal comma that use them. */
enum decimal_marks pasted_decimal_marks(const struct line_reader *lines);

/* Whether a row with that name and id is a spreadsheet's row of units or totals. */
bool pasted_is_totals(struct slice name, struct slice id);
/* Whether a column that no tool writes holds a user's remarks. */
bool pasted_is_remarks(const char *column, struct slice first_cell);
/* With plain blanks for no-break spaces. It may lie in `scratch`. */
struct slice pasted_name(struct slice name, struct text *scratch);
