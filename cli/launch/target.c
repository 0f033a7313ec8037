#include "cli/launch/target.h"

#include "cli/launch/handover.h"
#include "cli/launch/output_claim.h"
#include "common/memory.h"

bool target_prepare(struct target *target, struct problems *problems)
{
    /* Whoever never reads the program's standard error would else wait for us for ever. */
    enum { MESSAGE_PATIENCE_MS = 3000 };
    message_limit_wait(MESSAGE_PATIENCE_MS);
    target->environment = environment_copy();
    if (!target->is_job)
        return handover_preload(&target->environment, problems);
    /* The ranks of a job load the library by themselves; this only makes sure that they will find it. */
    OWNED char *library = installed_library(problems);
    return library && job_command_parse(target->words, &target->job, problems);
}

void target_destroy(struct target *target)
{
    job_command_destroy(&target->job);
    string_list_destroy(&target->environment);
}

bool target_is_one_of_several(const struct target *target, struct job *place)
{
    job_describe(place);
    return !target->is_job && place->launcher && place->size != 1;
}

void settings_begin_run(struct settings *settings, const char *pattern)
{
    char run_id[RUN_ID_SIZE];
    fresh_run_id(run_id);
    OWNED char *output = output_pattern_absolute(pattern);
    settings_set(settings, SETTING_RUN_ID, run_id, NULL);
    settings_set(settings, SETTING_OUTPUT, output, NULL);
    settings_set(settings, SETTING_SUPERVISED, "1", NULL);
}

void settings_set_number(struct settings *settings, enum setting setting, size_t number)
{
    OWNED char *digits = format_string("%zu", number);
    settings_set(settings, setting, digits, NULL);
}

struct ending target_run(struct target *target, const struct settings *settings, struct replayed_input *input,
                         struct problems *problems)
{
    SCOPED(string_list) prefix = {0}, line = {0}, of_launcher = {0};
    handover_set_variables(&target->environment, settings);
    OWNED char *path = program_find(target->words[0], target->search);
    struct program_call call = {path ? path : target->words[0], target->words, target->environment.items};
    if (target->is_job) {
        handover_rank_prefix(&target->environment, &prefix, &of_launcher);
        job_command_wrap(&target->job, &prefix, &line);
        call = (struct program_call){call.file, line.items, of_launcher.items};
    }
    return supervise(call, input, problems);
}
