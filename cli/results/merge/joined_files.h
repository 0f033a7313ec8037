/* Writes the joined files of an output folder. */
#pragma once

#include "cli/results/runs/survey.h"

/* Replaces pmc_perf.csv, SQ_<name>.csv and sysinfo.csv in `path`, each only once it is whole. With `keeps_old_table`,
 * the table that was there stays as pmc_perf.<n>.csv. */
bool write_joined_files(const char *path, const struct output_folder *folder, struct survey *survey,
                        bool keeps_old_table, struct problems *problems);

/* Replaces run_totals.csv in `path`, unless no process has totals; `*is_written` tells. False if writing fails. */
bool write_run_table(const char *path, const struct output_folder *folder, bool *is_written, struct problems *problems);
