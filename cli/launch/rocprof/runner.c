#include "cli/launch/rocprof/runner.h"

#include "cli/files/scratch.h"
#include "cli/launch/checked_request.h"
#include "cli/launch/no_results.h"
#include "cli/launch/rocprof/output_files.h"
#include "cli/launch/target.h"
#include "cli/results/merge/merging.h"
#include "common/files.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/output_path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct runner {
    const struct rocprof_flags *flags;
    struct settings *settings;
    struct string_list shell_line;
    struct target target;
    struct prepared_request *request;
    struct rocprof_output output;
    char *folder; /* of the library's own results */
    bool keeps_folder, has_begun;
    struct problems problems;
};

/* rocprof looks in the working directory first, and its shell is bash. */
static void choose_target(struct runner *runner)
{
    char *const *words = runner->flags->command;
    char *text = rocprof_flags_shell_command(runner->flags);
    if (text) {
        string_list_add(&runner->shell_line, program_exists("/bin/bash", SEARCH_PATH) ? "/bin/bash" : "/bin/sh");
        string_list_add(&runner->shell_line, "-c");
        string_list_take(&runner->shell_line, format_string("PATH=.:$PATH; %s", text));
        words = runner->shell_line.items;
        free(text);
    }
    runner->target =
        (struct target){.words = words, .is_job = job_command_is_known(words), .search = SEARCH_HERE_THEN_PATH};
}

/* This process's rank if it is one of several, else -1. Each rank's results are whole without the others'. */
static int settle_rank(struct runner *runner)
{
    struct job job;
    job_describe(&job);
    if (runner->target.is_job || !job.launcher || job.size == 1)
        return -1;
    char *rank = format_string("%d", job.rank);
    settings_set(runner->settings, SETTING_RANKS, rank, NULL);
    free(rank);
    return job.rank;
}

static bool make_folder(struct runner *runner)
{
    const struct rocprof_flags *flags = runner->flags;
    const char *place = flags->data_folder ? flags->data_folder : flags->temporary_folder;
    /* The other nodes of a job have a /tmp of their own. */
    if (!place)
        place = runner->target.is_job ? "." : scratch_place();
    runner->folder = make_directories(place) ? scratch_folder_create(place, "rpl_data_") : NULL;
    if (!runner->folder)
        problems_add(&runner->problems, PROBLEM_MISTAKE, NULL,
                     "cannot make a folder in %s: %s; name another place with -d or -t", place,
                     directory_failure(errno));
    else if (flags->data_folder)
        scratch_folder_publish(runner->folder);
    return runner->folder != NULL;
}

static bool prepare(struct runner *runner)
{
    choose_target(runner);
    runner->request = checked_request_create(runner->settings, true, &runner->problems);
    if (problems_any(&runner->problems, PROBLEM_MISTAKE) || !target_prepare(&runner->target, &runner->problems) ||
        !rocprof_output_prepare(&runner->output, runner->flags, settle_rank(runner), &runner->problems) ||
        !make_folder(runner) ||
        (program_exists(runner->target.words[0], runner->target.search) &&
         !rocprof_output_free_names(&runner->output, runner->flags, &runner->problems)))
        return false;
    checked_request_settle(runner->request, runner->settings);
    char *pattern = output_path_escape(runner->folder);
    settings_begin_run(runner->settings, pattern);
    settings_set(runner->settings, SETTING_PASSES, "replay", NULL);
    free(pattern);
    return true;
}

/* Like rocprof, it goes on after a run that failed, since many programs never exit with 0. */
static struct ending run_lines(struct runner *runner)
{
    size_t count = runner->request->request->job_count;
    struct replayed_input *input = count > 1 ? replayed_input_create() : NULL;
    struct ending ending;
    size_t line = 0;
    do {
        if (count > 1)
            problems_add(&runner->problems, PROBLEM_NOTE, NULL, "pass %zu of %zu", line + 1, count);
        problems_report(&runner->problems, runner->settings);
        settings_pick_pass(runner->settings, line++);
        ending = target_run(&runner->target, runner->settings, input, &runner->problems);
        if (ending.started && ending.status != 0 && count > 1) {
            char *how = ending_describe(ending);
            problems_add(&runner->problems, PROBLEM_WARNING, NULL, "pass %zu of %zu %s", line, count, how);
            free(how);
        }
    } while (line < count && ending.started && !ending.stop_signal);
    replayed_input_destroy(input);
    ending.started |= line > 1;
    return ending;
}

static void sum_up(struct runner *runner, const struct merge_summary *summary)
{
    char *products = string_list_join(&summary->products, ", ");
    problems_add(&runner->problems, PROBLEM_NOTE, NULL, "%" PRIu64 " row%s in %s%s%s", summary->rows,
                 plural(summary->rows), runner->output.path, *products ? "; on " : "", products);
    free(products);
}

/* The survey has said all that the reader would warn of, so the reader is heard only if it fails. */
static bool convert(struct runner *runner, const struct merge_summary *summary)
{
    struct problems reading = {0};
    const char *folder = summary->rows > 0 ? runner->folder : NULL;
    bool is_written = rocprof_output_write(&runner->output, runner->flags, folder, &reading, &runner->problems);
    if (!is_written)
        problems_print(&reading, PROBLEM_WARNING);
    problems_destroy(&reading);
    if (is_written && summary->processes > 0)
        sum_up(runner, summary);
    return is_written;
}

/* Returns whether the profiler did its part. */
static bool conclude(struct runner *runner, struct ending ending)
{
    problems_report(&runner->problems, runner->settings);
    struct merge_summary summary;
    bool is_sound = merge_folder(runner->folder, MERGE_SURVEY_ALL_COLUMNS, &summary);
    bool has_all_counters = !summary.contents.lacks_counters;
    problems_report(&summary.problems, runner->settings);
    if (is_sound && summary.processes == 0)
        explain_no_results(&runner->target, NULL, runner->settings, ending, &runner->problems);
    runner->has_begun = summary.processes > 0 || !ending_is_false_start(ending, runner->target.is_job);
    is_sound = is_sound && (!runner->has_begun || convert(runner, &summary));
    if (!is_sound) {
        problems_add(&runner->problems, PROBLEM_WARNING, NULL,
                     "the results stay in %s; pmctap export --format rocprof converts them", runner->folder);
        runner->keeps_folder = true;
    }
    merge_summary_destroy(&summary);
    return is_sound && has_all_counters;
}

int rocprof_profile(const struct rocprof_flags *flags, struct settings *settings)
{
    struct runner runner = {.flags = flags, .settings = settings, .keeps_folder = flags->data_folder != NULL};
    struct ending ending = {.status = EXIT_FAILURE};
    sigset_t mask, stops = stop_signal_set();
    sigprocmask(SIG_BLOCK, NULL, &mask);
    if (prepare(&runner)) {
        ending = run_lines(&runner);
        /* The rows are in a temporary folder, which must be converted and removed first. */
        sigprocmask(SIG_BLOCK, &stops, NULL);
        if (ending.started && !conclude(&runner, ending) && ending.status == 0)
            ending.status = EXIT_FAILURE;
    }
    problems_report(&runner.problems, settings);

    if (runner.folder && !runner.keeps_folder)
        scratch_folder_remove(runner.folder);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    free(runner.folder);
    rocprof_output_destroy(&runner.output, runner.has_begun);
    prepared_request_destroy(runner.request);
    target_destroy(&runner.target);
    string_list_destroy(&runner.shell_line);
    return ending_imitate(ending);
}
