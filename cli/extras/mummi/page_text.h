/* The lines and cells of a web page that shows tables, however it was saved: as HTML, as Markdown, copied as text, or
 * passed through a spreadsheet. */
#pragma once

#include <stddef.h>

#include "cli/formats/csv/slice.h"

/* UTF-8 with '\n' between lines, and for HTML a line for each table row with tabs between its cells. The caller frees
 * it. */
char *page_text_create(const char *bytes, size_t length);

/* The character between the cells of `line`, or ' ' for runs of blanks. */
char page_line_separator(const char *line);

/* Stores at most `limit` cells, without quotes and blanks around them, and returns how many the line has. */
size_t page_line_split(const char *line, char separator, struct slice *cells, size_t limit);
