#include "cli/launch/conclusion.h"

#include "cli/launch/joining_job.h"
#include "cli/launch/no_results.h"
#include "cli/options/options.h"
#include "cli/results/merge/merging.h"
#include "cli/workers/progress.h"
#include "common/memory.h"

/* --strict needs the summary, which stays with whoever joins. */
static bool join_by_job(struct profiled_run *run, struct ending ending)
{
    if (run->folders.count != 1 || ending.stop_signal || settings_flag(run->settings, SETTING_NO_MERGE) ||
        settings_flag(run->settings, SETTING_STRICT))
        return false;
    bool is_joined = joining_job_run(&run->target, run->folders.items[0], settings_flag(run->settings, SETTING_QUIET),
                                     &run->problems);
    problems_report(&run->problems, run->settings);
    return is_joined;
}

/* Fills a zeroed `summary`. Returns false if the results cannot be read or joined. */
static bool join_here(const struct profiled_run *run, struct merge_summary *summary)
{
    const struct string_list *folders = &run->folders;
    enum merge_mode mode = settings_flag(run->settings, SETTING_NO_MERGE) ? MERGE_SURVEY : MERGE_JOIN;
    if (folders->count <= 1)
        return folders->count == 0 || merge_folder(folders->items[0], mode, summary);
    bool is_sound = merge_survey_folders((const char *const *)folders->items, folders->count, summary);
    /* Each of several folders gets its own table; what it lacks is in the others, so only a failure is news. */
    for (size_t i = 0; i < folders->count && mode == MERGE_JOIN && is_sound; i++) {
        SCOPED(merge_summary) part = {0};
        is_sound = merge_folder(folders->items[i], MERGE_JOIN, &part);
        if (!is_sound)
            problems_print(&part.problems, PROBLEM_WARNING);
        else if (part.table && !summary->table)
            summary->table = format_string("%s/" JOINED_FILE_NAME, run->output.pattern);
    }
    return is_sound;
}

static bool read_afterwards(struct profiled_run *run)
{
    if (!run->afterwards)
        return true;
    if (run->folders.count == 1)
        return run->afterwards(run->invocation, run->folders.items[0]);
    problems_add(&run->problems, PROBLEM_WARNING, NULL,
                 "no report, since the results are in %zu folders; pmctap report reads each, and an --output without "
                 "%%h, %%r or %%p keeps them in one",
                 run->folders.count);
    return false;
}

bool run_conclude(struct profiled_run *run, struct ending ending, bool is_whole)
{
    problems_report(&run->problems, run->settings);
    if (settings_flag(run->settings, SETTING_QUIET))
        progress_forbid();
    if (join_by_job(run, ending))
        return read_afterwards(run);
    SCOPED(merge_summary) summary = {0};
    if (!join_here(run, &summary)) {
        problems_print(&summary.problems, PROBLEM_WARNING);
        return false;
    }
    if (summary.processes > 0)
        merge_summary_print(&summary, settings_flag(run->settings, SETTING_QUIET));
    else
        explain_no_results(&run->target, &run->output, run->settings, ending, &run->problems);
    if (summary.processes > 0 && !read_afterwards(run))
        return false;
    if (!settings_flag(run->settings, SETTING_STRICT) || (is_whole && summary.processes > 0 && !summary.incomplete))
        return true;
    if (ending.status == 0)
        problems_add(&run->problems, PROBLEM_WARNING, NULL, "--strict: the results are not whole");
    return false;
}
