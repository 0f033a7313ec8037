/* The names of rocprofv3's files. */
#pragma once

#include "cli/launch/rocprof/stand_in.h"
#include "cli/launch/rocprof/v3/v3_jobs.h"

/* Replaces the keys, such as %pid%, {rank}, %h and %env{USER}%. What is no key stays. The caller frees the result. */
char *v3_expand_keys(const char *pattern, const struct process *process);

/* Before the run: whether the job's files could be written. Makes nothing. */
bool v3_check_place(const struct v3_job *job, char *const *command, struct problems *problems);

/* What the paths of that process's files start with, up to the underscore. Makes the folder. Where another rank has the
 * name, or another process that is in `taken`, it gets .rank<R> or .pid<P>. NULL after a problem; else it is in
 * `taken`. */
const char *v3_take_prefix(const struct v3_job *job, const struct process *process, struct tool_stand_in *stand_in,
                           struct string_list *taken);

/* Whether the process ran on this machine. */
bool process_ran_here(const struct process *process);
