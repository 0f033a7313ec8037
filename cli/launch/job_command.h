/* Finds the programs in the command line of a parallel job, so that something can be put in front of each. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"

#include <stdbool.h>
#include <stddef.h>

struct job_command {
    char *const *words; /* the caller's, ended by NULL */
    size_t *programs;   /* where each program's name stands in them: several in an MPMD line */
    size_t program_count;
    size_t *search_paths; /* where Open MPI's option --path stands */
    size_t search_path_count;
};

/* Whether the words start with a launcher that pmctap knows. */
bool job_command_is_known(char *const *words);

/* The launcher may follow other commands (timeout 60 mpirun ...), or be one that pmctap has never heard of. An unknown
 * option is taken to have a value if no program follows it directly. Where that leaves two readings, or none, this
 * returns false and says how to write the line; a `--` before the program settles it. Release `command` either way. */
bool job_command_parse(char *const *words, struct job_command *command, struct problems *problems);
void job_command_destroy(struct job_command *command);

/* Adds the words to `line`, with `prefix` before each program, in place of the `--` that may stand there. */
void job_command_wrap(const struct job_command *command, const struct string_list *prefix, struct string_list *line);
