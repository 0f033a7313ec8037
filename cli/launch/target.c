#include "cli/launch/target.h"

#include "cli/launch/handover.h"
#include "cli/launch/installation.h"
#include "cli/launch/output_claim.h"
#include "common/job.h"
#include "common/memory.h"

#include <stdlib.h>

bool target_prepare(struct target *target, struct problems *problems)
{
    /* Whoever never reads the program's standard error would else wait for us for ever. */
    enum { MESSAGE_PATIENCE_MS = 3000 };
    message_limit_wait(MESSAGE_PATIENCE_MS);
    if (!target->is_job)
        return handover_preload(problems);
    /* The ranks of a job load the library by themselves; this only makes sure that they will find it. */
    char *library = installed_library(problems);
    bool is_ready = library && job_command_parse(target->words, &target->job, problems);
    free(library);
    return is_ready;
}

void target_destroy(struct target *target)
{
    job_command_destroy(&target->job);
    string_list_destroy(&target->carried_variables);
}

void settings_begin_run(struct settings *settings, const char *pattern)
{
    char run_id[RUN_ID_SIZE];
    fresh_run_id(run_id);
    char *output = output_pattern_absolute(pattern);
    settings_set(settings, SETTING_RUN_ID, run_id, NULL);
    settings_set(settings, SETTING_OUTPUT, output, NULL);
    settings_set(settings, SETTING_SUPERVISED, "1", NULL);
    free(output);
}

void settings_pick_pass(struct settings *settings, size_t pass)
{
    char *number = format_string("%zu", pass);
    settings_set(settings, SETTING_PASS, number, NULL);
    free(number);
}

struct ending target_run(struct target *target, const struct settings *settings, struct replayed_input *input,
                         struct problems *problems)
{
    struct string_list prefix = {0};
    struct string_list line = {0};
    if (target->is_job) {
        handover_rank_prefix(settings, &target->carried_variables, &prefix);
        job_command_wrap(&target->job, &prefix, &line);
    } else {
        handover_set_variables(settings);
    }
    char *path = program_find(target->words[0], target->search);
    struct child child = {.file = path ? path : target->words[0],
                          .arguments = target->is_job ? line.items : target->words,
                          .input = input};
    struct ending ending = supervise(&child, problems);
    free(path);
    string_list_destroy(&prefix);
    string_list_destroy(&line);
    return ending;
}
