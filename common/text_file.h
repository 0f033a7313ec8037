/* The one place where a file's bytes become text. Text is UTF-8. What is binary, in UTF-16 or in another encoding is
 * refused with a PROBLEM_MISTAKE that names `path` and the way out. */
#pragma once

#include <stddef.h>

#include "common/problems.h"

/* For what a person wrote or pasted: the text without byte order marks, with plain blanks for non-breaking ones, and
 * with every line ending in '\n' alone. NULL if it is refused, as it is when empty too. The caller frees it. */
char *text_file_clean(const char *bytes, size_t length, const char *path, struct problems *problems);

/* The same for a file, which is not read if it has more than `limit` bytes. */
char *text_file_read(const char *path, size_t limit, struct problems *problems);

/* For what is parsed in place or as a stream, as CSV and JSON are: where the text starts, after any byte order mark, or
 * -1 if its first line is refused. `bytes` may be just the file's beginning. */
ptrdiff_t text_file_start(const char *bytes, size_t length, const char *path, struct problems *problems);

/* A text file that the build compiles in; see cmake/Embed.cmake. */
struct embedded_file {
    const char *name; /* without its folder and extension */
    const char *text;
};
