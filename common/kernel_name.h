/* The parts of a demangled name, for shortening it and for knowing it again. The caller frees what these allocate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ANONYMOUS_SCOPE "(anonymous namespace)::"
/* Stands for what was left out. */
#define CUT_MARK ".."

bool kernel_name_is_word_character(char character);
size_t kernel_name_word_length(const char *text);

/* Where the parameter list opens, or the end if the name is not a function's. */
const char *kernel_name_parameters(const char *name);

/* The name with its scopes and template arguments, and nothing else. */
char *kernel_name_qualified(const char *name);
char *kernel_name_without_namespaces(const char *name);

/* Whether `shown` is `name`, or one of the ways in which the report shortens it. Blanks do not count. */
bool kernel_name_is_shown_as(const char *name, const char *shown);
