/* The survey's reading of every row of kernels, by workers if there are many. */
#pragma once

#include "cli/results/runs/process_rows.h"
#include "cli/workers/sharing.h"

/* The rotated passes in which one kernel was counted, by any process. */
struct seen_passes {
    unsigned needed;
    bool has_all; /* in a single row */
    bool *seen;
    size_t count;
};

/* Start from the first two members. */
struct row_scan {
    struct join_columns *columns;
    struct problems *problems;
    uint64_t rows, emptied_rows;
    struct string_map kernels; /* to seen_passes */
    bool replays_kernels;
    bool is_of_share;     /* whose rows the command counts as progress */
    uint64_t greatest_id; /* of the file at hand */
};

/* Also sets the files' `rows`, `is_sorted` and `marks`, and the processes' `damaged_rows`. False if a worker failed. */
bool row_scan_folder(struct row_scan *scan, struct output_folder *folder);
void row_scan_destroy(struct row_scan *scan);

/* Of those that it needs. */
unsigned seen_passes_count(const struct seen_passes *passes);

extern const struct task row_scan_task;
