/* What a launcher runs, once or once for each pass: a program, or a job. */
#pragma once

#include "cli/launch/job_command.h"
#include "cli/launch/supervisor.h"
#include "common/job.h"
#include "common/settings.h"

#include <stdbool.h>

/* The caller sets the first three, and zeroes the rest. */
struct target {
    char *const *words;
    bool is_job;
    enum program_search search; /* for words[0] */

    struct job_command job;
    struct string_list environment; /* for a plain program, with the library in LD_PRELOAD */
};

/* Finds the library and a job's programs. Release the target either way. */
bool target_prepare(struct target *target, struct problems *problems);
void target_destroy(struct target *target);

/* Whether a launcher has started one such command for each rank. Fills in this one's `place`. */
bool target_is_one_of_several(const struct target *target, struct job *place);

/* Makes `settings` those of a new run that the launcher reports on, with its results in the folder of `pattern`. */
void settings_begin_run(struct settings *settings, const char *pattern);
void settings_set_number(struct settings *settings, enum setting setting, size_t number);

/* Runs it under the library, to its end. `input` may be NULL. */
struct ending target_run(struct target *target, const struct settings *settings, struct replayed_input *input,
                         struct problems *problems);
