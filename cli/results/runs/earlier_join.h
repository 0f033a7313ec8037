/* Holds the process folders to the tables that earlier merges left, which alone remember a folder that has gone. */
#pragma once

#include "cli/results/runs/folder.h"
#include "record/gap.h"

/* Of the joined table in the folder itself, but for `rows_gone`. */
struct earlier_join {
    uint64_t rows_gone;    /* that it, or a table further down, has and the process folders have not */
    bool knows_more;       /* of the chosen runs than their process folders still do */
    bool lacks_rows;       /* that the chosen process folders have */
    bool holds_older_runs; /* with rows or names of call sites that are nowhere else */
};

/* Adds to `gaps`, which may be NULL, for each table that has what the process folders have lost. Reads only
 * tables that are out of date. */
struct earlier_join earlier_join_judge(const struct output_folder *folder, const char *path, enum runs runs,
                                       struct gaps *gaps);
