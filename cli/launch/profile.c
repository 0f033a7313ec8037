#include "cli/launch/profile.h"

#include "cli/launch/backend_check.h"
#include "cli/launch/handover.h"
#include "cli/options/options.h"
#include "cli/results/merge/cleanup.h"
#include "cli/results/merge/merging.h"
#include "common/memory.h"

#include <stdlib.h>

static const struct ending refused = {.status = EXIT_LAUNCHER_FAILED};

static struct ending print_plan(struct profiled_run *run)
{
    if (run->request.chip_count == 0 && request_has_gpu_names(run->request.request)) {
        problems_add(&run->problems, PROBLEM_MISTAKE, NULL,
                     "no AMD GPU is visible to plan for; name one with --arch, such as --arch gfx90a");
        return refused;
    }
    prepared_request_print(&run->request, stdout);
    return (struct ending){0};
}

/* No rank can tell when the others have started or finished, so none may refuse a folder, delete, rerun or join. */
static struct ending become_rank(struct profiled_run *run, const struct job *job)
{
    if (settings_is(run->settings, SETTING_PASSES, "replay")) {
        problems_add(&run->problems, PROBLEM_WARNING, NULL,
                     "one rank cannot replay its job, so the passes rotate; to replay, put pmctap-mpirun before the "
                     "launcher");
        settings_set(run->settings, SETTING_PASSES, "rotate", NULL);
    }
    static const enum setting idle_here[] = {SETTING_OVERWRITE, SETTING_STRICT};
    for (size_t i = 0; i < COUNT_OF(idle_here); i++)
        if (settings_flag(run->settings, idle_here[i]))
            problems_add(&run->problems, PROBLEM_WARNING, NULL,
                         "--%s does nothing in one rank of several; put pmctap-mpirun before the launcher for that",
                         setting_specs[idle_here[i]].option);
    if (run->afterwards)
        problems_add(&run->problems, PROBLEM_WARNING, NULL,
                     "one rank cannot report on its job; afterwards run pmctap report %s, or else put pmctap-mpirun "
                     "--diagnose before the launcher",
                     settings_text(run->settings, SETTING_OUTPUT));
    if (job->rank == 0)
        problems_report(&run->problems, run->settings);
    problems_destroy(&run->problems);

    /* The library derives the run's id from the job's variables, unless a launcher further out has given one. */
    settings_set(run->settings, SETTING_RUN_ID, getenv(setting_specs[SETTING_RUN_ID].variable), NULL);
    OWNED char *output = output_pattern_absolute(settings_text(run->settings, SETTING_OUTPUT));
    settings_set(run->settings, SETTING_OUTPUT, output, NULL);
    handover_set_variables(&run->target.environment, run->settings);
    struct program_call call = {run->target.words[0], run->target.words, run->target.environment.items};
    return (struct ending){.status = become_program(call, &run->problems)};
}

static bool holds_processes(const struct string_list *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        if (folder_holds_processes(folders->items[i]))
            return true;
    return false;
}

/* Only its end shows whether the run ever began, and so whether the earlier results may go. */
static struct ending run_once(struct profiled_run *run, struct replayed_input *input)
{
    struct ending ending = target_run(&run->target, run->settings, input, &run->problems);
    string_list_destroy(&run->folders);
    output_claim_find(&run->output, run->settings->given[SETTING_RUN_ID], &run->folders);
    bool has_begun = !ending_is_false_start(ending, run->target.is_job) || holds_processes(&run->folders);
    /* The folders then hold the earlier run again. */
    if (!has_begun && (run->output.moved_to || run->output.overwritten.count > 0))
        string_list_destroy(&run->folders);
    output_claim_settle(&run->output, has_begun, &run->problems);
    return ending;
}

/* Only the first run shows which GPUs the program uses, and on a login node which there are at all. */
static size_t count_passes_needed(const struct string_list *folders)
{
    SCOPED(merge_summary) summary = {0};
    bool is_read =
        folders->count > 0 && merge_survey_folders((const char *const *)folders->items, folders->count, &summary);
    return is_read && summary.processes > 0 ? summary.passes_needed : 1;
}

/* `count` is 0 while unknown. */
static void begin_pass(struct profiled_run *run, size_t pass, size_t count)
{
    settings_set_number(run->settings, SETTING_PASS, pass);
    if (count == 0)
        problems_add(&run->problems, PROBLEM_NOTE, NULL, "pass 1, which shows how many are needed");
    else if (count > 1)
        problems_add(&run->problems, PROBLEM_NOTE, NULL, "pass %zu of %zu", pass + 1, count);
    problems_report(&run->problems, run->settings);
}

/* `*is_whole` tells whether all passes ran. The ending is the last pass's, and counts as started if any did. */
static struct ending replay(struct profiled_run *run, bool *is_whole)
{
    struct replayed_input *input = replayed_input_create();
    size_t count = run->request.pass_count;
    size_t pass = 0;
    struct ending ending;
    do {
        begin_pass(run, pass, count);
        ending = run_once(run, input);
        if (pass++ == 0)
            count = count_passes_needed(&run->folders);
    } while (pass < count && ending.status == 0 && !ending.stop_signal);
    replayed_input_destroy(input);

    *is_whole = pass >= count;
    if (!*is_whole && ending.started) {
        OWNED char *how = ending.stop_signal ? copy_string("was interrupted") : ending_describe(ending);
        problems_add(&run->problems, PROBLEM_WARNING, NULL,
                     "pass %zu of %zu %s, so the %zu after it did not run; --passes rotate needs only one run", pass,
                     count, how, count - pass);
    }
    ending.started |= pass > 1;
    return ending;
}

static struct ending run_in_claimed_folder(struct profiled_run *run)
{
    settings_begin_run(run->settings, run->output.pattern);
    bool is_whole = true;
    struct ending ending =
        settings_is(run->settings, SETTING_PASSES, "replay") ? replay(run, &is_whole) : run_once(run, NULL);
    if (ending.started && !run_conclude(run, ending, is_whole) && ending.status == 0)
        ending.status = EXIT_LAUNCHER_FAILED;
    return ending;
}

static struct ending check_and_run(struct profiled_run *run)
{
    run->request = prepared_request_create(run->settings, NULL, false, &run->problems);
    backend_check(run->settings, &run->problems);
    if (run->target.words)
        target_prepare(&run->target, &run->problems);
    if (problems_any(&run->problems, PROBLEM_MISTAKE))
        return refused;

    struct job job;
    bool is_one_of_several = target_is_one_of_several(&run->target, &job);
    if (settings_flag(run->settings, SETTING_DRY_RUN))
        return is_one_of_several && job.rank != 0 ? (struct ending){0} : print_plan(run);
    prepared_request_settle(&run->request, run->settings);
    if (is_one_of_several)
        return become_rank(run, &job);

    bool is_claimed = output_claim(&run->output, run->settings, run->target.is_job, &run->problems);
    struct ending ending =
        problems_report(&run->problems, run->settings) && is_claimed ? run_in_claimed_folder(run) : refused;
    output_claim_settle(&run->output, false, &run->problems);
    output_claim_destroy(&run->output);
    return ending;
}

int profile(struct invocation *invocation, bool is_job, results_reader *afterwards)
{
    struct profiled_run run = {invocation, &invocation->settings, afterwards,
                               .target = {.words = invocation->operands.items, .is_job = is_job}};
    if (!run.target.words && !settings_flag(run.settings, SETTING_DRY_RUN))
        return usage_error(invocation->command, "no %s to run", is_job ? "job" : "program");

    struct ending ending = check_and_run(&run);
    problems_report(&run.problems, run.settings);
    prepared_request_destroy(&run.request);
    target_destroy(&run.target);
    string_list_destroy(&run.folders);
    return ending_imitate(ending);
}
