/* Tells pmctap's files in an output folder from others, and clears the folder for a new run. */
#pragma once

#include "cli/results/runs/folder.h"

#define RUN_TABLE_FILE_NAME "run_totals.csv"

bool folder_holds_processes(const char *folder);
/* Whether it holds a process folder or a joined table, pmctap's or another tool's. */
bool folder_holds_results(const char *folder);
/* Whether it holds a process of that run. */
bool folder_holds_run(const char *folder, const char *run_id);

/* By its processes. One on another node is perhaps running if it has written in the last minutes, and since the last
 * join. */
enum folder_use { FOLDER_UNUSED, FOLDER_PERHAPS_USED, FOLDER_USED };
enum folder_use folder_find_use(const char *folder);
/* For where no lock can tell of a launcher: whether it has changed in the last minutes, and was never joined. */
bool folder_seems_unfinished(const char *folder);

/* Adds the names of the tables of those kinds, but for kernels. */
void list_trace_names(unsigned kinds, struct string_list *names);
/* Adds the names of all that a merge of those processes and kinds may write, but for the run's table, which is written
 * only where there are totals and guards its own name. */
void list_joined_names(const struct output_folder *contents, unsigned kinds, struct string_list *names);
/* The names of such tables that the last join has left in `folder`. */
struct string_list folder_joined_traces(const char *folder);

/* Whether a join wrote the table of that name, or there is none; and whether it has been changed since. */
bool folder_table_is_ours(const char *folder, const char *name);
bool folder_table_was_edited(const char *folder, const char *name);

/* False, with the cause, if a join of `contents` in `folder` would replace a file that pmctap did not write. */
bool folder_may_be_joined(const char *folder, const struct output_folder *contents, struct problems *problems);

/* Moves what pmctap wrote in `folder` out of the readers' sight, until one of the next two decides. Returns false, with
 * the cause, if some of it stays. */
bool folder_hide_results(const char *folder, struct problems *problems);
/* These do nothing where nothing is hidden. Files that the user kept in a process folder come back either way. */
void folder_restore_hidden(const char *folder, struct problems *problems);
void folder_remove_hidden(const char *folder, struct problems *problems);
