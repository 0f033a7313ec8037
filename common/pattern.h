/* The POSIX extended regular expressions that users write. */
#pragma once

#include <regex.h>

#include "common/problems.h"

/* rocprofv3 takes ECMAScript's expressions. What POSIX cannot say, such as looking ahead, then fails to compile. The
 * caller frees the result. */
char *pattern_from_ecmascript(const char *pattern);

/* One that is plainly ECMAScript's, as with \d, is read so. `flags` are regcomp's, beside REG_EXTENDED and REG_NOSUB.
 * NULL comes with the cause and the way out in `*fault`, to follow the expression in a message. The caller frees that.
 */
regex_t *pattern_compile(const char *pattern, int flags, char **fault);

/* Compiles the expression of `--option`. NULL for a NULL `pattern`, and after a PROBLEM_MISTAKE. */
regex_t *pattern_create(const char *option, const char *pattern, struct problems *problems);

void pattern_destroy(regex_t *pattern);
