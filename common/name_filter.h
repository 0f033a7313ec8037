/* What --kernels and its kin take: lines, of which any may match. A line is a regular expression, and also a name as
 * the report shows it, whole or shortened. Once created, any thread may ask. */
#pragma once

#include <stdbool.h>

#include "common/problems.h"

#define NAME_FILTER_SEPARATOR "\n"

struct name_filter;

/* NULL for NULL `lines`, and after a PROBLEM_MISTAKE for a line of `--option` that is neither. */
struct name_filter *name_filter_create(const char *option, const char *lines, struct problems *problems);
void name_filter_destroy(struct name_filter *filter);

/* Slow, and allocates: ask once for each name. Gives `if_unknown` when memory runs out: a row too many is then better
 * than one that is lost without a word. */
bool name_filter_takes(const struct name_filter *filter, const char *name, bool if_unknown);
