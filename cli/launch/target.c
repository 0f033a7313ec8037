#include "cli/launch/target.h"

#include "cli/launch/handover.h"
#include "cli/launch/installation.h"
#include "cli/launch/output_claim.h"
#include "cli/launch/visible_gpus.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

bool target_prepare(struct target *target, struct problems *problems)
{
    /* Whoever never reads the program's standard error would else wait for us for ever. */
    enum { MESSAGE_PATIENCE_MS = 3000 };
    message_limit_wait(MESSAGE_PATIENCE_MS);
    /* The ranks of a job load the library by themselves; this only makes sure that they will find it. */
    char *library = installed_library(problems);
    bool is_ready = library && (target->is_job ? job_command_parse(target->words, &target->job, problems)
                                               : preload_library(library, problems));
    free(library);
    if (!target->is_job)
        handover_make_room();
    return is_ready;
}

void target_release(struct target *target)
{
    job_command_release(&target->job);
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

static bool has_visible_gpu(void)
{
    struct visible_gpus gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    free(gpus.items);
    return gpus.count > 0;
}

static void describe_unused(const struct target *target, const struct settings *settings, struct text *cause)
{
    if (settings->given[SETTING_RANKS] && target->is_job)
        text_format(cause, "has no rank among --ranks %s, or ", settings->given[SETTING_RANKS]);
    text_append(cause, "used neither a GPU (HIP or HSA) nor MPI");
    if (target->is_job)
        text_append(cause, ", or its nodes do not share the output folder with this one");
    else if (has_visible_gpu())
        text_append(cause, ", or cleared LD_PRELOAD for the process that did");
    else
        text_append(cause, "; no AMD GPU is visible here (see pmctap doctor)");
    if (!settings->given[SETTING_RUN_COUNTERS])
        text_append(cause, ". pmctap run --run-counters counts CPU events in any program");
}

void target_explain_no_results(const struct target *target, const struct settings *settings, struct ending ending,
                               struct problems *problems)
{
    const char *program = target->words[target->is_job ? target->job.programs[0] : 0];
    char *path = program_find(program, target->is_job ? SEARCH_PATH_THEN_HERE : target->search);
    const char *obstacle = path ? program_preload_obstacle(path) : NULL;
    struct text cause = {0};
    if (obstacle) {
        text_format(&cause, "%s %s", program, obstacle);
    } else if (ending.status != 0) {
        char *how = ending_describe(ending);
        text_format(&cause, "%s %s before it had used a GPU or MPI", target->is_job ? "the job" : program, how);
        free(how);
    } else {
        text_format(&cause, "%s ", program);
        describe_unused(target, settings, &cause);
    }
    problems_add(problems, PROBLEM_WARNING, NULL, "no results: %s", text_string(&cause));
    text_destroy(&cause);
    free(path);
}
