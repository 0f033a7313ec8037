/* Writes the joined files of an output folder. */
#pragma once

#include "cli/results/runs/survey.h"
#include "cli/workers/sharing.h"

/* Replaces pmc_perf.csv, SQ_<name>.csv, the tables of the other kinds and sysinfo.csv in `path`, only once all are
 * whole. With `keeps_old_table`, the tables that were there stay as pmc_perf.<n>.csv and so on. */
bool write_joined_files(const char *path, const struct output_folder *folder, struct survey *survey,
                        bool keeps_old_table, struct problems *problems);

/* Copies a cell of a process's table. `column` is its field, or anything from RECORD_FIELD_COUNT on. */
void append_joined_cell(struct text *out, struct slice cell, size_t column, struct text *scratch);

/* Replaces run_totals.csv in `path`, unless no process has totals; `*is_written` tells. False if writing fails. */
bool write_run_table(const char *path, const struct output_folder *folder, bool *is_written, struct problems *problems);

extern const struct task join_task, trace_join_task;
