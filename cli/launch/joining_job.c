#include "cli/launch/joining_job.h"

#include "cli/formats/sysinfo.h"
#include "cli/launch/handover.h"
#include "cli/results/runs/folder_shares.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <fnmatch.h>
#include <unistd.h>

/* One rank only takes what the others make. */
enum { FEWEST_RANKS = 3 };

/* Options that write files or run scripts must not do so a second time. srun's may be single letters. */
static bool can_be_repeated(const struct target *target)
{
    const struct job_command *job = &target->job;
    if (!job_command_is_known(job->words) || job->program_count != 1 || job->search_path_count > 0)
        return false;
    bool is_srun = strcmp(path_name(job->words[0]), "srun") == 0;
    for (size_t i = 1; i < job->programs[0]; i++)
        if (fnmatch("-*@(out|err|xml|report|prolog|epilog|tool|mail)*", job->words[i], FNM_EXTMATCH) == 0 ||
            (is_srun && fnmatch("-*([a-zA-Z])[oe]*", job->words[i], FNM_EXTMATCH) == 0))
            return false;
    /* Outside an allocation it would wait in the queue again, and no nodes idle meanwhile. */
    return !is_srun || getenv("SLURM_JOB_ID");
}

static void run_merge(const struct target *target, const char *folder, bool is_quiet)
{
    SCOPED(string_list) line = {0};
    SCOPED(problems) ignored = {0};
    for (size_t i = 0; i < target->job.programs[0]; i++)
        if (i + 1 < target->job.programs[0] || strcmp(target->words[i], "--") != 0)
            string_list_add(&line, target->words[i]);
    string_list_take(&line, installed_command());
    string_list_split(&line, is_quiet ? "merge --only-together --quiet" : "merge --only-together", " ");
    string_list_take(&line, absolute_path(folder));
    OWNED char *path = program_find(target->words[0], target->search);
    supervise((struct program_call){path ? path : target->words[0], line.items, environ}, NULL, &ignored);
}

bool joining_job_run(const struct target *target, const char *folder, bool is_quiet, struct problems *problems)
{
    SCOPED(output_folder) contents = {0};
    if (!target->is_job || !output_folder_choose(&contents, &folder, 1, RUNS_NEWEST, NULL) ||
        contents.process_count == 0 || contents.processes->ranks < FEWEST_RANKS ||
        !is_worth_a_job(folder_weight(&contents)))
        return false;
    if (can_be_repeated(target))
        run_merge(target, folder, is_quiet);
    SCOPED(sysinfo) sysinfo = {0};
    if (sysinfo_read(folder, &sysinfo, NULL) && sysinfo.digest == contents.digest)
        return true;
    problems_add(problems, PROBLEM_NOTE, NULL,
                 "joining on this node alone; to spare the others the wait, give --no-merge and run pmctap merge %s "
                 "later, or under the launcher",
                 folder);
    return false;
}
