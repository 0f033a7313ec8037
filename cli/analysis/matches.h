/* --match OLD=NEW: which name of a baseline is which name of a result. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"

/* The distinct names of one side. */
struct match_side {
    const char **names;
    size_t count;
    const char *prefix; /* that a report puts before each, such as "rank "; or NULL */
};

/* Places among those names. */
struct name_match {
    size_t before, now;
};

/* Sets one of `matches` for each of `values`. A name may be whole, or as a report shows it; `noun` says what it names.
 * False after a PROBLEM_MISTAKE for a name that fits none or several, or that is used twice. */
bool matches_resolve(const struct string_list *values, struct match_side before, struct match_side now,
                     const char *noun, struct name_match *matches, struct problems *problems);

/* As kernel_name_without_namespaces() gives it, and without template arguments. The caller frees it. */
char *kernel_stem(const char *name);
