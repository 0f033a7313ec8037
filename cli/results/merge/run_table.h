/* The totals of --run-counters as one table, with a row for each process and no wholly empty column. */
#pragma once

#include "cli/results/runs/folder.h"

#define RUN_TABLE_FILE_NAME "run_totals.csv"

/* Replaces that file in `path`, unless no process has totals; `*is_written` tells. Returns false if writing fails. */
bool write_run_table(const char *path, const struct output_folder *folder, bool *is_written, struct problems *problems);
