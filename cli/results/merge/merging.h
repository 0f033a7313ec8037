/* Joining the process folders of an output folder, and saying what is in it and what is missing. */
#pragma once

#include "cli/results/runs/folder.h"

enum merge_mode {
    MERGE_JOIN,          /* writes the joined tables and sysinfo.csv, each replaced atomically */
    MERGE_SURVEY,        /* reads everything and writes nothing */
    MERGE_JOIN_ALL_RUNS, /* the others take only the newest run of each command */
};

struct merge_summary {
    char *folder;
    struct output_folder contents;
    char *table;           /* the joined table's path; NULL after a survey, or if there was no row to write */
    uint64_t rows;         /* of the joined table */
    uint64_t rows_missing; /* dispatches known to have no row */
    struct traced_count traced[RECORD_KIND_COUNT]; /* the rows of the other kinds, as `rows_written` */
    size_t processes;                              /* replay passes of one count once; 0 if the library left nothing */
    size_t ranks;                                  /* distinct MPI ranks among them */
    unsigned passes_needed;      /* the most that a GPU in use, or --run-counters, needs; at least 1 */
    bool has_run_table;          /* the totals of --run-counters were written too */
    bool keeps_earlier_table;    /* which has what the process folders have lost */
    bool is_partial;             /* a row, rank or pass is missing */
    bool incomplete;             /* that, or a counter is: what --strict fails on */
    struct string_list products; /* the names of the GPUs in use */
    struct problems problems;    /* the processes' notes and warnings, each once, and the join's own */
};

/* Fills `summary`, which the caller releases either way. Returns false, with the cause in summary->problems, if the
 * folder has an unknown format or cannot be read or written. A folder without results is no failure. */
bool merge_folder(const char *folder, enum merge_mode mode, struct merge_summary *summary);
/* One survey of a job that %r, %h or %p scattered over several folders; summary->folder names them all. */
bool merge_survey_folders(const char *const *folders, size_t count, struct merge_summary *summary);

/* Prints the notes, the warnings, and one line on how many rows went where. `quiet` leaves only the warnings. */
void merge_summary_print(const struct merge_summary *summary, bool quiet);
void merge_summary_destroy(struct merge_summary *summary);
