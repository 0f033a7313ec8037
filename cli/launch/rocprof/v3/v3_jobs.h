/* What a call of rocprofv3 comes to: jobs, each of which is one run of the program with flags and files of its own. */
#pragma once

#include "cli/launch/rocprof/v3/v3_flags.h"

enum { V3_DEVICE_LIMIT = 64 };

struct v3_job {
    struct v3_flags flags; /* its own and the command line's. V3_PMC has one value at most. */
    char *origin;          /* "in.yaml, job 2", or NULL for the command line's */
    const char *folder_stem;
    char *subfolder;  /* "pass_2", or NULL */
    bool takes_turns; /* its counters came as pmc_groups, and so need not fit one pass */
};

struct v3_jobs {
    struct v3_job *items;
    size_t count;
};

/* Adds the jobs of an input file's text, whose form follows from the ending of `path`. */
bool v3_jobs_parse(struct v3_jobs *jobs, const char *text, const char *path, struct problems *problems);

/* Adds the command line to the input file's jobs, if there are any, and gives each its subfolder. */
bool v3_jobs_complete(struct v3_jobs *jobs, const struct v3_flags *command_line, struct problems *problems);

void v3_jobs_destroy(struct v3_jobs *jobs);

/* The KIND_BITs of what it traces. */
unsigned v3_job_traces(const struct v3_job *job);
/* Its counters, or NULL. */
const char *v3_job_counters(const struct v3_job *job);
/* The same without any :device=N, and in the order of rocprofv3's rows. The caller frees it. */
char *v3_job_bare_counters(const struct v3_job *job);
/* A bit for each GPU, as the process numbers them, on which that column is asked for. */
uint64_t v3_job_devices_of(const struct v3_job *job, const char *column);
bool v3_job_renames(const struct v3_job *job);
bool v3_job_mangles(const struct v3_job *job);
bool v3_job_writes(const struct v3_job *job, const char *format);
