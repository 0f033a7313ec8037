/* The files that pmctap-rocprof leaves. */
#pragma once

#include "cli/launch/rocprof/flags.h"
#include "common/job.h"
#include "common/string_list.h"

/* The caller sets `flags`, and zeroes the rest. */
struct rocprof_output {
    const struct rocprof_flags *flags;
    char *path; /* of the results CSV; once written, the name that it really got */
    /* Only in one rank of several. */
    char *rank_path;           /* <name>.rank<R>.csv, for when another rank has taken `path` */
    char *signature;           /* "JOB rank R" */
    struct string_list hidden; /* the paths that an earlier run's files have been moved from */
};

/* Makes sure that the file can be written and is no input. `job` is NULL unless this is one rank of several. */
bool rocprof_output_prepare(struct rocprof_output *output, const struct job *job, struct problems *problems);

/* In one rank of several, hides an earlier run's files, so that the first rank to finish can take the name. */
bool rocprof_output_free_names(struct rocprof_output *output, struct problems *problems);

/* Converts the library's results in `folder`, or writes only headers for NULL. A file appears whole or not at all.
 * One in its place that is not pmctap's moves aside, which is told in `said`. */
bool rocprof_output_write(struct rocprof_output *output, const char *folder, struct problems *problems,
                          struct problems *said);

/* Lets go of what was hidden if the run `has_begun`, and else puts it back. */
void rocprof_output_destroy(struct rocprof_output *output, bool has_begun);
