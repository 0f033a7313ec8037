/* The recording of this process, from its first use of HIP or MPI to its end. It is never freed. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "counters/plan/request.h"
#include "preload/run_totals.h"
#include "preload/setup.h"
#include "record/process.h"
#include "writers/journal.h"

struct recording {
    const struct setup *setup;
    struct request *request;       /* NULL until a GPU is used. */
    struct launch_options options; /* Complete from then on. */
    struct run_totals *_Atomic totals;
    struct writer *writer;
    struct journal *journal;
    struct gpu_model *models; /* Of the GPUs that have been prepared. */

    _Atomic uint64_t dispatches;
    _Atomic uint64_t rows_expected;
    _Atomic uint64_t abandoned[RECORD_KIND_COUNT]; /* Traced rows that have ended, and will never be written. */
    _Atomic uint64_t writer_steps;                 /* Stands still while the disk does. */
    atomic_bool saw_unpaused, saw_counts, saw_nonzero;
    atomic_bool takes_no_rows; /* The disk is full, or the process has as good as ended. */

    pthread_mutex_t lock; /* For the two below. Never held during I/O. */
    struct process process;
    struct problems problems;
    struct problems last_words; /* The writer's own: said at the end, and taken back if an exec fails. */
};

/* Makes the process's folder, unless that has been tried. `rank` and `size` are MPI's, or JOB_UNKNOWN. NULL if this
 * process records nothing: its rank is not selected, or the folder cannot be made. */
struct recording *recording_start(int rank, int size, struct run_totals *totals);

/* The same, and sets up what launches need. Cheap after the first call. */
struct recording *recording_start_for_gpu(void);

/* NULL before it has started, and in a child that shares our memory, as after vfork. Safe in a signal handler. */
struct recording *recording_of_this_process(void);

/* Without that check, and so without a system call. */
struct recording *recording_current(void);

/* Whether it has been tried, and this process records nothing. */
bool recording_is_refused(void);

/* Takes the problems over, for process.json and to be printed. */
void recording_report(struct recording *recording, struct problems *problems);
void recording_warn(struct recording *recording, const char *text);

/* Kernels may run that are not even counted as lost, so the result is partial. Never waits or allocates. */
void recording_miss_kernels(void);

/* A forked child drops what it inherited, without stopping or flushing any of it. */
void recording_after_fork(void);
