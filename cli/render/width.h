/* The columns that printable UTF-8 takes in a terminal, whatever the locale. */
#pragma once

#include <stddef.h>

enum { TERMINAL_WIDTH = 80 };

size_t text_width(const char *string);

/* The bytes of the longest start of `string` that fits in `width` columns. */
size_t bytes_within(const char *string, size_t width);

/* `string` made printable, and with its middle replaced by ".." if it is too wide. The caller frees it. */
char *fit_to_width(const char *string, size_t width);
