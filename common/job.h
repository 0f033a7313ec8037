/* This process's place in a parallel job, as its launcher's variables tell it. Needs no MPI and sends nothing.
 * Any thread, while nobody changes the environment. */
#pragma once

#include <stdbool.h>

/* With which a process that has the library hands its run to those that it starts. */
#define PARENT_RUN_VARIABLE "PMCTAP_PARENT_RUN"

enum { JOB_UNKNOWN = -1, JOB_ID_SIZE = 96, RUN_ID_SIZE = 17 };

struct job {
    const char *launcher; /* "Open MPI", "Hydra", "Flux", "torchrun", ...; NULL when none started this process */
    int rank;             /* these four may be JOB_UNKNOWN */
    int size;
    int local_rank;
    int local_size;
    char id[JOB_ID_SIZE]; /* the scheduler's job, with the step under srun ("4711.2"); fit for a file name; or "" */
};

/* A batch script is not a rank, although Slurm gives it a rank's variables. */
void job_describe(struct job *job);

/* Writes an id that all ranks of this job derive alike and another job does not, and returns true. Outside a job, or
 * under a launcher that gives nothing to tell its jobs apart, writes a fresh id and returns false. */
bool job_run_id(char id[RUN_ID_SIZE]);

/* Writes an id that no other call gives. */
void fresh_run_id(char id[RUN_ID_SIZE]);

/* Whether the program at `path` starts ranks and is not one itself, like mpirun and its daemons. */
bool job_is_launcher(const char *path);

/* Another process's, as a profiler has saved it. */
struct job_environment {
    const char *(*find)(const void *variables, const char *name); /* NULL if it is not set */
    const void *variables;
};

/* May be JOB_UNKNOWN. */
int job_rank_in(const struct job_environment *environment);
