/* Goes through one process's time once, and gives each moment to one part. */
#pragma once

#include "cli/analysis/wall/activities.h"
#include "cli/analysis/wall/intervals.h"

/* A moment belongs to the first of these that applies. */
enum wall_part {
    WALL_KERNELS,  /* any of its GPUs runs one */
    WALL_COPIES,   /* one is under way */
    WALL_COUNTING, /* the GPU idles, and counting may be why */
    WALL_MPI,      /* the GPU idles, and a thread is in MPI */
    WALL_IDLE,
    WALL_PART_COUNT,
};

/* Of one process, or of several added up. All are doubles, and times are in nanoseconds. */
struct wall_split {
    double parts[WALL_PART_COUNT];
    double wall;                      /* its life and all of its rows, and the sum of the parts */
    double hidden_copies, hidden_mpi; /* that went to an earlier part */
    double own_code;                  /* of WALL_IDLE: outside of all calls and ranges */
    double starting, ending;  /* of WALL_MPI and WALL_IDLE: before the first kernel or copy, and after the last */
    double starting_runtime;  /* of `starting`: in calls of the runtime, which starts within its first */
    double rowless;           /* before the first row and after the last */
    double waiting;           /* of WALL_MPI: in messages, collectives and waits */
    double working;           /* from the first kernel or copy to the last, less WALL_COUNTING */
    double gpus, gpu_kernels; /* that ran kernels; the time for which each did, added up */
    double gpu_wall;          /* their number times `wall` */
    /* Calls that launch; those that their thread then waited for, without a copy or MPI call before the next; and how
     * long the GPU idled from each of the latter to the next. */
    double launches, synchronised, synchronised_idle;
};

struct open_intervals {
    struct interval *items; /* each lies within the one before it */
    size_t count, capacity;
};

/* Start from the first five members. */
struct wall_sweep {
    struct wall_split *split;
    struct activities *activities; /* get their `idle_ns`, and ranges their time */
    bool is_counted;
    uint64_t born_ns, ended_ns; /* 0 where unknown */

    bool has_begun, has_worked;
    uint64_t now, end, until[ROLE_COUNT];
    double unworked; /* since the last kernel or copy, but for WALL_COUNTING */
    struct open_intervals open[RECORD_KIND_COUNT];
    struct string_map gpus, ranges; /* to the end of the last kernel of each GPU, and range of each path and thread */
    struct string_map threads;      /* to the last launch of each */
};

/* In the order of intervals_take(). */
void sweep_add(struct wall_sweep *sweep, const struct interval *interval);
/* Completes the split, and frees the rest. */
void sweep_finish(struct wall_sweep *sweep);
