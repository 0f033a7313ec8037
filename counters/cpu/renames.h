/* CPU events that libpfm4 has renamed or removed between its versions. */
#pragma once

#include <stddef.h>

#include "common/problems.h"
#include "common/string_list.h"

struct rename {
    char *old_name;
    char *new_name; /* NULL for an event that was removed */
    char *remark;   /* may be "" */
};

/* Start from {0}. */
struct renames {
    struct rename *items;
    size_t count;
};

/* Adds the built-in ones, then those of pmctap/renames.txt in the user's configuration folder and of the file that
 * PMCTAP_RENAMES names. */
void renames_load(struct renames *renames, struct problems *problems);

/* Adds the lines "OLD => NEW" and "OLD => removed", each with an optional "# remark". Also takes a list of changes as
 * `pmctap list --diff` prints it. `origin` stands in messages. */
void renames_parse(struct renames *renames, const char *text, const char *origin, struct problems *problems);

/* Appends the other names that `event` has had or got, nearest first, each with the PMU and qualifiers of `event`. */
void renames_alternatives(const struct renames *renames, const char *event, struct string_list *alternatives);

/* The entry that says that `event` was removed, or NULL. */
const struct rename *renames_find_removal(const struct renames *renames, const char *event);

void renames_destroy(struct renames *renames);
