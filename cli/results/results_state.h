/* What results.c finds at a path, and reading.c takes the records from. */
#pragma once

#include "cli/formats/sysinfo.h"
#include "cli/results/call_ledger.h"
#include "cli/results/filter.h"
#include "cli/results/gpus.h"
#include "cli/results/level_files.h"
#include "cli/results/process_walk.h"
#include "cli/results/runs/survey.h"

struct results {
    struct results_description description;
    char *path, *directory;
    struct problems *problems;
    enum runs runs;

    /* What lies around the rows. */
    struct output_folder folder;
    struct survey survey;
    struct sysinfo sysinfo;
    struct gpu_directory gpus;
    uint64_t rows_promised; /* by the join that wrote the table */

    struct result_files files; /* none when the process folders are joined on the fly */
    bool are_own_files;
    size_t file;
    struct side_tables *sides; /* for each file, or one for the process folders */
    size_t side_count;
    struct record_source *source; /* NULL for a file that lacks kernels */
    struct process_walk *walk;    /* over that source and its sides, once reading has begun */
    size_t processes_walked;
    bool is_over;
    unsigned wanted_kinds;
    struct gaps other_gaps;   /* of the kinds that nobody has asked for yet */
    struct gaps walk_gaps;    /* that the current walk has found */
    struct process described; /* the first that a file describes */
    struct level_files levels;
    struct call_ledger ledger;
    struct record_buffer buffer;
    struct cell *counters;
    struct string_list added; /* the last columns, which no source has */
    struct record_filter filter;
    uint64_t backward_times;
};

/* With a warning each. Those of a kind that is not wanted are kept until it is. */
void results_add_gaps(struct results *results, const struct gaps *gaps);
void results_add_gap(struct results *results, struct gap gap);

/* Of the file at that place, whose side tables have been found. `*source` is NULL if it lacks kernels. */
bool results_open_source(struct results *results, size_t index, struct record_source **source);
