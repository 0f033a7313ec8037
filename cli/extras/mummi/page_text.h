/* The lines and cells of a web page that shows tables, however it was saved: as HTML, as Markdown, copied as text, or
 * passed through a spreadsheet. */
#pragma once

#include <stddef.h>

#include "cli/formats/csv/slice.h"
#include "common/problems.h"

/* As text_file_clean() gives it, but for HTML a line for each table row, with tabs between its cells. */
char *page_text_create(const char *bytes, size_t length, const char *name, struct problems *problems);

/* The character between the cells of `line`, or ' ' for runs of blanks. */
char page_line_separator(const char *line);

/* Stores at most `limit` cells, without quotes and blanks around them, and returns how many the line has. */
size_t page_line_split(const char *line, char separator, struct slice *cells, size_t limit);
