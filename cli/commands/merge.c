#include "cli/options/command.h"
#include "cli/results/merge/merging.h"
#include "cli/results/runs/folder.h"
#include "cli/workers/progress.h"
#include "cli/workers/team.h"
#include "common/memory.h"
#include "common/paths.h"

static const struct command_option options[] = {
    {.name = "quiet", .help = "Warnings only"},
    {.name = "only-together", .help = "Do nothing unless MPI lets the ranks of a job share the work"},
};

static int run_merge(struct invocation *invocation)
{
    if (invocation->operands.count != 1)
        return usage_error(invocation->command, "merge takes one output folder");
    const char *folder = invocation->operands.items[0];
    if (!is_directory(folder)) {
        message("%s is no folder; merge takes the one that -o or PMCTAP_OUTPUT named, by default pmctap-out", folder);
        return EXIT_BAD_INPUT;
    }
    if (invocation_value(invocation, "only-together") && !team_is_led())
        return 0;
    if (invocation_value(invocation, "quiet"))
        progress_forbid();
    SCOPED(merge_summary) summary = {0};
    bool ok = merge_folder(folder, runs_asked_for(&invocation->settings) == RUNS_ALL ? MERGE_JOIN_ALL_RUNS : MERGE_JOIN,
                           &summary);
    if (ok && summary.processes == 0) {
        ok = false;
        problems_add(&summary.problems, PROBLEM_MISTAKE, NULL,
                     "nothing to merge: no folder in %s has a process.json, as each profiled process leaves", folder);
    }
    merge_summary_print(&summary, invocation_value(invocation, "quiet"));
    return ok ? 0 : EXIT_BAD_INPUT;
}

const struct command merge_command = {
    .name = "merge",
    .usage = "DIR",
    .summary = "Join the processes and passes of an output folder into one table",
    .details = "Writes pmc_perf.csv and sysinfo.csv in DIR, SQ_<name>.csv for each LEVEL counter, and a table for each "
               "other kind of row, such as copies.csv. The process "
               "folders stay as they are, so it can be run again at any time. It names the ranks that were killed or "
               "left nothing, the rows that are missing and the kernels that were in flight.",
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_READER,
    .is_shared_by_ranks = true,
    .run = run_merge,
};
