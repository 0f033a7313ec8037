/* The files of copies, calls and ranges in the process folders. */
#pragma once

#include "cli/results/runs/folder_shares.h"

/* The KIND_BITs of what any process has traced. */
unsigned folder_traced_kinds(const struct output_folder *folder);

/* Sets `rows_found` for each kind of each leading process. */
bool traced_files_count(struct output_folder *folder, const struct join_columns *columns, struct problems *problems);

extern const struct task trace_count_task;
