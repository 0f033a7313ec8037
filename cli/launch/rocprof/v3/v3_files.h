/* The files and summaries that pmctap-rocprofv3 gives for each process. */
#pragma once

#include "cli/launch/rocprof/stand_in.h"
#include "cli/launch/rocprof/v3/v3_jobs.h"

/* Before the run: whether its expressions are sound. */
bool v3_check_summaries(const struct v3_job *job, struct problems *problems);

/* A file appears whole or not at all, and as in rocprofv3 only if it has a row. Returns whether all are in place. */
bool v3_write_files(const struct v3_job *job, const struct output_folder *folder, struct tool_stand_in *stand_in);
