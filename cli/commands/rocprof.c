#include "cli/launch/launch_messages.h"
#include "cli/launch/rocprof/flags.h"
#include "cli/launch/rocprof/lists.h"
#include "cli/launch/rocprof/runner.h"
#include "cli/options/command.h"
#include "cli/options/options.h"
#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>

/* rocprof's flags say what to count and where it goes. Other PMCTAP_ variables, such as the libraries', still hold. */
static bool take_flags(const struct rocprof_flags *flags, struct settings *settings, struct problems *problems)
{
    settings_set(settings, SETTING_COUNTERS, NULL, NULL);
    settings_set(settings, SETTING_OUTPUT, NULL, NULL);
    return settings_set(settings, SETTING_INPUT, flags->input, problems) &&
           (!flags->metrics || settings_set(settings, SETTING_DEFINITIONS, flags->metrics, problems));
}

/* Scripts count on rocprof's exit statuses, odd as they are: rocprof-compute takes 0 after a list for a failure. */
static int act(struct invocation *invocation, const struct rocprof_flags *flags, struct problems *problems)
{
    switch (flags->action) {
    case ROCPROF_PROFILE:
        return rocprof_profile(flags, &invocation->settings);
    case ROCPROF_LIST_BASIC:
    case ROCPROF_LIST_DERIVED:
        rocprof_print_list(flags, problems);
        return EXIT_FAILURE;
    case ROCPROF_VERSION:
        puts("pmctap " PMCTAP_VERSION);
        return EXIT_SUCCESS;
    default:
        command_print_help(invocation->command, stdout);
        return flags->action == ROCPROF_HELP ? EXIT_SUCCESS : EXIT_FAILURE;
    }
}

static int run(struct invocation *invocation)
{
    char *const *words = invocation->operands.items ? invocation->operands.items : (char *const[]){NULL};
    struct problems problems = {0};
    struct rocprof_flags flags = rocprof_flags_default();
    int status = EXIT_FAILURE;
    if (rocprof_flags_parse(&flags, words, &problems) && take_flags(&flags, &invocation->settings, &problems))
        status = act(invocation, &flags, &problems);
    problems_report(&problems, &invocation->settings);
    return status;
}

static const struct command_option options[] = {
    {.name = "timestamp", .argument = "on|off", .help = "Add the four times to each row"},
    {.name = "basenames", .argument = "on|off", .help = "Kernel names without scope, template and argument lists"},
    {.name = "stats", .help = "Add durations, and write each kernel's total to FILE.stats.csv"},
    {.name = "cmd-qts", .argument = "on|off", .help = "With off, a shell reads the program and its arguments again"},
    {.name = "list-basic", .help = "List the visible GPUs' counters, and exit with 1"},
    {.name = "list-derived", .help = "List their metrics, and exit with 1"},
};

const struct command rocprof_command = {
    .name = "rocprof",
    .program = "pmctap-rocprof",
    .usage = "[-i FILE] [-o FILE.csv] [-d DIR] [-t DIR] [-m FILE] [options] PROGRAM [ARGS]",
    .summary = "Stand in for rocprof v1, with its flags, input files and CSVs",
    .details = "-i names the counters and filters, as .txt or .xml; each pmc: line is one run. -o names the results, "
               "by default after the input, or results.csv. -d keeps pmctap's own results in a new folder in DIR, and "
               "-t says where they go "
               "meanwhile if they are not kept. -m names more counters and metrics.\n\n"
               "Flags that only tune rocprof's insides are accepted and ignored. Those for tracing, such as "
               "--hip-trace, are refused. Exits as the last run of the program did, and with 1 for a failure of its "
               "own.\n\n"
               "For scripts that call rocprof, put pmctap's libexec/pmctap first on PATH.",
    .options = options,
    .option_count = COUNT_OF(options),
    .is_launcher = true,
    .parses_itself = true,
    .run = run,
};
