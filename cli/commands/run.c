#include "cli/launch/handover.h"
#include "cli/launch/job_command.h"
#include "cli/launch/profile.h"
#include "cli/options/command.h"
#include "common/memory.h"

#include <string.h>

static int run(struct invocation *invocation)
{
    char *const *words = invocation->operands.items;
    if (words && strcmp(words[0], RANK_MARKER) == 0) {
        SCOPED(problems) problems = {0};
        int status = handover_become_rank(words + 1, &problems);
        problems_print(&problems, PROBLEM_WARNING);
        return status;
    }
    /* Preloading mpirun itself would not reach the ranks on other nodes. */
    return profile(invocation, words && job_command_is_known(words), NULL);
}

const struct command run_command = {
    .name = "run",
    .usage = "[options] -- PROGRAM [ARGS]",
    .summary = "Profile a program, join its results and sum them up",
    .details = "Exits as the program did; with 125 for a failure of its own, and with 126 or 127 when the program "
               "cannot start.\n\n"
               "It can also stand inside a launcher, as in: srun pmctap run -- ./app. As one rank of several it only "
               "sets the environment and becomes the program; join the results afterwards with pmctap merge.",
    .unknown_option_hint = "pmctap diagnose also prints a report, and pmctap-rocprof and pmctap-rocprofv3 take those "
                           "tools' flags",
    .setting_groups = GROUP_LIBRARY | GROUP_SELECTION | GROUP_LAUNCHER,
    .is_launcher = true,
    .run = run,
};
