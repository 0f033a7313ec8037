/* Finds the library's process folders by their names and files, without reading them. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"

/* The paths of those entries whose names match an extended pattern, in the order of directory_list(). */
struct string_list directory_paths(const char *folder, const char *pattern);

/* pmc_perf_<n>.csv */
bool is_process_table_name(const char *name);
/* Whether `path` has a process.json, or has lost it but is named and filled as the library does it. */
bool is_process_folder(const char *path);

/* Adds the process folders in, or else a little below, `path`, which may be one itself or not exist; and to `joined`
 * the folders on the way that have a joined table. False for a folder that cannot be listed. */
bool process_folders_find(const char *path, struct string_list *found, struct string_list *joined,
                          struct problems *problems);

/* Whether a file at `path` would be taken for a part of a run's results, be there one now or not. */
bool is_place_of_results(const char *path);
