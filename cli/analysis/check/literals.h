/* The plain text that a regular expression asks for. */
#pragma once

#include "common/string_list.h"

/* Adds texts of which each is in every name that the first alternative of `pattern` matches. It may overlook some.
 * Returns the next alternative, or NULL after the last. The pattern must be one that pattern_compile() took. */
const char *literals_of_alternative(const char *pattern, struct string_list *literals);
