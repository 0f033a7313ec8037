/* Splits one row of delimited text into cells. This is where reading results spends its time. */
#pragma once

#include "cli/formats/csv/slice.h"

/* So many readable bytes must follow the text, the first of them a line end. */
enum { SPLIT_PADDING = 64 };

struct splitter {
    char separator;
    char line_end;
    size_t cell_limit;
    struct slice *cells;
    size_t count;
    size_t inner_line_ends; /* within quoted cells */
    size_t capacity;
    char *unescaped; /* holds the cells that had doubled quotes */
    size_t unescaped_capacity;
};

enum split_status {
    SPLIT_WHOLE,
    SPLIT_NO_LINE_END, /* the text ran out; the cells are there all the same */
    SPLIT_OPEN_QUOTE,  /* it ran out within quotes */
    SPLIT_TOO_MANY_CELLS,
};

/* Splits the row that starts at `text`, and sets `*next` past its line end. The text is not changed. A quote inside a
 * quoted cell need not be doubled, unless the cell could end there: rocprofv3 does not double them. */
enum split_status split_row(struct splitter *splitter, const char *text, const char *end, const char **next);
/* For a row that split_row() could not make sense of: takes its first line as `count` cells, of which only that at
 * `column` may hold separators and quotes. False, with nothing changed, unless that cell then stands in quotes. */
bool split_around_text(struct splitter *splitter, const char *text, const char *end, size_t column, size_t count,
                       const char **next);
void splitter_destroy(struct splitter *splitter);

static inline const char *skip_spaces(const char *at)
{
    while (*at == ' ')
        at++;
    return at;
}
