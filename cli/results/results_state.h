/* What finding.c finds at a path, and reading.c takes the records from. */
#pragma once

#include "cli/formats/sysinfo.h"
#include "cli/results/call_ledger.h"
#include "cli/results/filter.h"
#include "cli/results/gpus.h"
#include "cli/results/level_files.h"
#include "cli/results/process_walk.h"
#include "cli/results/runs/folder_shares.h"
#include "cli/results/runs/survey.h"
#include "common/settings.h"

enum { KEPT_SOURCE_LIMIT = 16 };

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
    struct record_source *source;                  /* NULL for a file that lacks kernels */
    struct process_walk *walk;                     /* over that source and its sides, once reading has begun */
    struct record_source *kept[KEPT_SOURCE_LIMIT]; /* by file: NULL, or a database or document that waits its turn */
    size_t processes_walked;
    struct shared_reading *shared; /* NULL unless workers parse the source */
    bool is_over;
    bool has_failed;      /* which results_next() is yet to tell */
    bool was_summed;      /* by shares: all of its process folders, or its table up to where the source stands */
    char *summed_process; /* NULL, or the key of the process with which those shares ended */
    bool is_share;        /* it is a worker's, and ends with its walk */
    bool shows_progress;
    unsigned wanted_kinds;
    struct gaps other_gaps;   /* of the kinds that nobody has asked for yet */
    struct gaps walk_gaps;    /* that the current walk has found */
    struct process described; /* the first that a file describes */
    struct level_files levels;
    struct call_ledger ledger;
    struct record_buffer buffer;
    struct cell *counters;
    struct string_list added; /* the last columns, which no source has */
    struct settings selection;
    struct record_filter filter;
    uint64_t backward_times;
};

/* With a warning each. Those of a kind that is not wanted are kept until it is. */
void results_add_gaps(struct results *results, const struct gaps *gaps);
void results_add_gap(struct results *results, struct gap gap);

/* Finds the rows at its path, opens the first source, and describes all but the columns. */
bool results_find(struct results *results);
/* Of the file at that place, whose side tables have been found. `*source` is NULL if it lacks kernels. */
bool results_open_source(struct results *results, size_t index, struct record_source **source);
bool results_file_is_own(const struct results *results, size_t index);
/* Once the buffer has the names of all. */
void results_describe_columns(struct results *results);
/* `next` stands in for the source's, if it is not NULL. */
bool results_begin_walk(struct results *results, enum results_status (*next)(void *context), void *context);
void results_begin_progress(struct results *results);

/* What a worker needs of them. */
void results_wire(struct results *results, struct wire *wire, bool with_selection);

/* With which a worker's reply starts. If it is sound, sums then have the names, the keys of the first and last process,
 * the times of the dispatches that the command is to follow, and the summer's own. */
struct share_outcome {
    bool is_sound;          /* else it has nothing more to be believed */
    struct table_place end; /* of a table's range; the line counts from its start */
    uint64_t rows_read, rows_selected, backward_times, name_bytes, processes;
};

/* For the current source, before its first record. NULL if it is to be read without workers. */
struct shared_reading *shared_reading_open(struct results *results);
/* As that source's next(). */
enum results_status shared_reading_next(void *context);
void shared_reading_close(struct shared_reading *reading);
