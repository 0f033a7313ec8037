/* What becomes of the tables that an earlier merge left in an output folder. */
#pragma once

#include "cli/results/runs/survey.h"

/* Before a merge writes its own. Those with rows that are nowhere else, as `holds_older_runs` may say, stay as
 * pmc_perf.<n>.csv and so on, and any that was edited as <name>.<n>. */
bool earlier_tables_keep(const char *path, const struct output_folder *folder, bool holds_older_runs,
                         struct problems *problems);
/* Afterwards, for those that it has not replaced. `traces` is what folder_joined_traces() gave before. */
void earlier_tables_remove(const char *path, struct string_list *traces, const struct output_folder *folder,
                           const struct survey *survey);
