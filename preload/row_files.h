/* The CSV files of a process, of every kind. For the writer thread. */
#pragma once

#include "common/text.h"
#include "counters/plan/plan.h"
#include "intercept/host/trace.h"
#include "preload/own_folder.h"

/* The columns of one pass on one GPU model. Made before its first row, and read-only after that but for `file`. */
struct row_layout {
    const char *arch;
    size_t pass_number;
    const struct pass *pass; /* NULL if there are no GPU columns. */
    bool own_selection;
    const uint32_t *first_sample;
    struct string_list counters;
    size_t *order; /* For each of `counters`, its place among the pass's columns followed by the CPU's. */
    struct row_file *file;
};

/* Start from {0}. */
struct row_files {
    struct row_file **files;
    size_t count, kernel_file_count;
    struct row_file *traced[RECORD_KIND_COUNT], *causes;
    uint64_t added[RECORD_KIND_COUNT];
    struct cell *cells;
    size_t cell_capacity;
    struct text flags;
    int error; /* Why rows are waiting in memory, or 0. */
};

void row_files_add(struct row_files *files, const struct measurement *measurement, const struct recording *recording);
void row_files_add_traced(struct row_files *files, const struct traced_row *row, const struct recording *recording);

/* Appends the rows that were added to their files, and keeps the recording's process up to date. Those that cannot be
 * written wait for the next call. */
void row_files_write(struct row_files *files, struct folder *folder, struct recording *recording);

/* Whether so many rows are waiting that no more should be made. */
bool row_files_are_full(const struct row_files *files);

/* Adds the warning that goes with `error`. */
void row_files_explain(const struct row_files *files, const struct folder *folder, struct problems *problems);

/* Frees their descriptors. The next write opens them again. */
void row_files_close(struct row_files *files);
