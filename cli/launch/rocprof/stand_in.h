/* What pmctap-rocprof and pmctap-rocprofv3 share. They run the program into a temporary folder, and convert that. */
#pragma once

#include "cli/launch/target.h"
#include "cli/results/merge/merging.h"

/* The caller sets `settings` and `keeps_folder`, zeroes the rest, and destroys the target. */
struct tool_stand_in {
    struct settings *settings;
    bool keeps_folder;
    struct target target;
    struct job job;
    bool is_one_of_several;
    char *folder;   /* of the library's own results */
    bool has_begun; /* the program did start */
    bool holds_signals;
    sigset_t mask;
    struct problems problems;
};

/* Sets the target, and finds this process's place in a job. */
void stand_in_aim(struct tool_stand_in *stand_in, char *const *words, enum program_search search);

/* Makes a folder in `place`, or in the usual one for NULL, and makes the settings those of a run into it. `advice` says
 * how to choose another place. */
bool stand_in_begin(struct tool_stand_in *stand_in, const char *place, const char *advice);

/* Returns whether it has written all. */
typedef bool stand_in_converter(struct tool_stand_in *stand_in, const struct merge_summary *summary);

/* After the run: prints what the processes had to say, and converts. If the profiler has not done its part, a status of
 * 0 becomes 1. Signals that ask to stop wait from here until stand_in_end. */
void stand_in_conclude(struct tool_stand_in *stand_in, struct ending *ending, stand_in_converter *convert,
                       const char *export_format);

/* Prints the problems, and removes the folder unless it is to be kept. Another run may begin. */
void stand_in_end(struct tool_stand_in *stand_in);

/* Scripts expect to get the name, so a file there that is not pmctap's moves aside. */
bool stand_in_make_room(const char *path, struct problems *problems);
/* Adds the mistake that errno tells, and returns false. */
bool stand_in_refuse_file(const char *path, struct problems *problems);

/* .NAME.pmctap-PURPOSE beside `path`. The caller frees it. */
char *stand_in_hidden_name(const char *path, const char *purpose);

/* Ranks may all be given one name, and one may have finished before another starts. So the one that takes it leaves
 * this in the hidden file whose purpose is "rank". The caller frees it. */
char *stand_in_signature(const struct job *job);
bool stand_in_is_signed_by_other_rank(const char *path, const char *own);
