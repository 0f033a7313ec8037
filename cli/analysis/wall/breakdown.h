/* Where each process's wall time went. It keeps a few numbers for each process and each name, and no rows. */
#pragma once

#include "cli/analysis/wall/sweep.h"
#include "common/problems.h"
#include "common/settings.h"
#include "record/result.h"

struct process_split {
    char *name; /* "rank 3" or "pid 4711", with what else tells it from the others */
    struct cell rank, pid;
    char *host;
    bool is_counted, has_mpi;
    struct wall_split split;
};

struct breakdown {
    const struct results_description *description;
    struct activities activities;
    struct process_split *processes; /* by rank; none without times, or if a selection leaves out kernels */
    size_t process_count;
    struct wall_split total;
    bool has_hip;          /* its calls were traced, and not only those of HSA or RCCL */
    bool hides_counting;   /* some of the time that this took cannot be told from WALL_IDLE */
    uint64_t unrecorded;   /* dispatches without a row, which look like idle time */
    uint64_t copy_kernels; /* they count as copies where copies were traced, and else as kernels */
    double copy_kernel_ns;

    /* While records are added. */
    bool is_selected_from;
    bool *is_gpu_counter;
    struct intervals intervals;
    size_t process_index, first_open; /* of the records at hand, and their first among `processes` */
    struct string_map open_by_pid;
    struct string_map lives; /* by a struct life_key, the description's processes */
    bool is_unreadable;
};

/* `description` must outlive it. */
void breakdown_init(struct breakdown *breakdown, const struct results_description *description,
                    const struct settings *settings);
/* Takes every kind, in the order of results_next(). */
void breakdown_add(struct breakdown *breakdown, const struct record *record);
/* Completes the processes at hand, as the next process or the finish would. */
void breakdown_sweep(struct breakdown *breakdown);
/* False after a PROBLEM_MISTAKE. */
bool breakdown_finish(struct breakdown *breakdown, struct problems *problems);
void breakdown_destroy(struct breakdown *breakdown);

bool breakdown_has(const struct breakdown *breakdown, enum record_kind kind);
/* Whether it has any kind that --trace adds. */
bool breakdown_is_traced(const struct breakdown *breakdown);
/* NaN for a part whose kind was not traced, and for WALL_COUNTING where that cannot be told. */
double breakdown_part(const struct breakdown *breakdown, const struct wall_split *split, enum wall_part part);
