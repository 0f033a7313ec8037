/* What a launcher runs, once or once for each pass: a program, or a job. */
#pragma once

#include "cli/launch/job_command.h"
#include "cli/launch/supervisor.h"
#include "common/settings.h"

#include <stdbool.h>

/* The caller sets the first three, and zeroes the rest. */
struct target {
    char *const *words;
    bool is_job;
    enum program_search search; /* for words[0] */

    struct job_command job;
    struct string_list carried_variables;
};

/* Finds the library and a job's programs, and for a plain program sets LD_PRELOAD. Release the target either way. */
bool target_prepare(struct target *target, struct problems *problems);
void target_destroy(struct target *target);

/* Makes `settings` those of a new run that the launcher reports on, with its results in the folder of `pattern`. */
void settings_begin_run(struct settings *settings, const char *pattern);
void settings_set_number(struct settings *settings, enum setting setting, size_t number);

/* Runs it under the library, to its end. `input` may be NULL. */
struct ending target_run(struct target *target, const struct settings *settings, struct replayed_input *input,
                         struct problems *problems);
