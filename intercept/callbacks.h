/* How the hooks reach the recorder. preload/ defines the table, so it is valid even before any constructor has run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/fields.h"

/* Marks an intercepted symbol. Nothing else leaves the library. */
#define EXPORTED __attribute__((visibility("default")))

struct cpu_counters;
struct selection;
struct traced_row;

/* What the hooks around a launch are to do. */
struct launch_options {
    struct cpu_counters *cpu_counters; /* Or NULL. */
    bool since_last;
    bool call_sites;
    bool start_paused;
    bool replays_kernels;
    uint64_t replay_check_mib;
    unsigned traced_kinds; /* A bit for each record_kind besides kernels. */
    const struct selection *selection;
};

enum way_to_end {
    ENDING_EXIT_BEGINS, /* exit was called; the program's handlers may still launch. */
    ENDING_EXIT,        /* Nothing of the program is left to run. */
    ENDING_AT_ONCE,     /* _exit. This and those below may come from a signal handler or a vfork child. */
    ENDING_EXEC,
    ENDING_EXEC_FAILED,
    ENDING_ABORT,
};

enum row_fate { ROW_ENDED, ROW_CANCELLED, ROW_ABANDONED };

struct intercept_callbacks {
    /* MPI is up. Called once, on the thread that started it. */
    void (*mpi_started)(int rank, int size);
    void (*mpi_finalizing)(void);

    /* The program uses a GPU. Starts recording on the first call, and is cheap after it. NULL if this process records
     * nothing. */
    const struct launch_options *(*gpu_used)(void);

    /* The same options without starting anything: their cpu_counters may still be NULL. */
    const struct launch_options *(*options)(void);

    /* For process.json, and to be printed. Any thread, but not the packet handler. */
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2)));

    /* Kernels may run that the recorder never hears of, which makes the result partial; a warning should say why. Any
     * thread, the packet handler too. */
    void (*miss_kernels)(void);

    /* For trace.c. Each row that comes to be owed is settled once, which returns whether its references were taken
     * over. Both preserve errno. */
    bool (*owe_row)(enum record_kind kind);
    bool (*settle_row)(const struct traced_row *row, enum row_fate fate);

    void (*ending)(enum way_to_end ending);

    /* The program is about to end the processes that kill(`target`) reaches. Safe in a signal handler. */
    void (*killing)(pid_t target);
};

extern const struct intercept_callbacks intercept_callbacks;
