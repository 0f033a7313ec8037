/* Tells the files that pmctap wrote, and may replace, from everybody else's. Its CSVs are made to look like other
 * tools', so each file gets a mark in an extended attribute, which an edit makes void. */
#pragma once

#include <stdbool.h>

enum file_role {
    FILE_OF_RESULTS, /* a joined table, a baseline, or rocprof's CSV: it may be all that is left of a run */
    FILE_FOR_PEOPLE, /* an export, a page, a verdict, a model or a list */
};

/* Call it once the file is whole. `descriptor` must be readable. */
void authorship_mark(int descriptor, enum file_role role);
/* Also if that is void. */
bool authorship_is_marked(const char *path);

/* Whether nothing is lost by putting a file of that role at `path`: there is none, an empty one, a link, whose target
 * stays, or one that pmctap wrote in that role. */
bool authorship_allows_replacing(const char *path, enum file_role role);
