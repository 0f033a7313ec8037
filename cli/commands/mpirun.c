#include "cli/commands/diagnose.h"
#include "cli/launch/profile.h"
#include "common/memory.h"

static const struct command_option options[] = {
    {.name = "diagnose", .help = "Count what a verdict needs and print the report, as pmctap diagnose does"},
    DIAGNOSE_OPTIONS,
};

static int run(struct invocation *invocation)
{
    if (invocation_value(invocation, "diagnose"))
        return profile_and_report(invocation, true);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (invocation_value(invocation, options[i].name))
            return usage_error(invocation->command, "--%s is for the report of --diagnose", options[i].name);
    return profile(invocation, true, NULL);
}

const struct command mpirun_command = {
    .name = "mpirun",
    .program = "pmctap-mpirun",
    .usage = "[options] -- LAUNCHER [ITS OPTIONS] PROGRAM [ARGS]",
    .summary = "Profile every rank of a job, join their results and sum them up",
    .details =
        "LAUNCHER is mpirun, mpiexec, srun, flux run, or a site's own script. The library and the settings reach "
        "the ranks on all nodes, which must see pmctap under the same path; the launcher itself is not "
        "profiled. If pmctap cannot tell the launcher's options from the program, put -- before the program.\n\n"
        "Exits as the launcher did; with 125 for a failure of its own, and with 126 or 127 when the launcher "
        "cannot start.",
    .options = options,
    .option_count = COUNT_OF(options),
    .unknown_option_hint = "name the launcher before its options, as in: pmctap-mpirun -- mpirun -n 4 ./app",
    .setting_groups = GROUP_LIBRARY | GROUP_SELECTION | GROUP_LAUNCHER,
    .is_launcher = true,
    .run = run,
};
