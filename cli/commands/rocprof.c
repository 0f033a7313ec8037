#include "cli/launch/checked_request.h"
#include "cli/launch/rocprof/flags.h"
#include "cli/launch/rocprof/runner.h"
#include "cli/launch/visible_gpus.h"
#include "cli/options/command.h"
#include "cli/options/options.h"
#include "cli/views/gpu_listing.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>

static void print_name(const struct listed_name *listed, unsigned agent, FILE *out)
{
    struct text description = {0};
    struct text definition = {0};
    text_append_printable(&description, *listed->description ? listed->description : listed->definition);
    text_append_printable(&definition, listed->definition);
    fprintf(out, "\n  gpu-agent%u : %s", agent, listed->name);
    if (listed->block.instances > 1)
        fprintf(out, "[0-%u]", listed->block.instances - 1);
    fprintf(out, " : %s\n", text_string(&description));
    const char *text = text_string(&definition);
    if (listed->kind == DEFINITION_METRIC)
        fprintf(out, "      %s = %s\n", listed->name, text);
    else
        fprintf(out, "      block %.*s has %u counters\n", (int)strcspn(text, ":"), text, listed->block.slots);
    text_destroy(&description);
    text_destroy(&definition);
}

/* --list-basic or --list-derived, for each visible GPU. */
static void print_list(const struct rocprof_flags *flags, struct problems *problems)
{
    enum definition_kind kind = flags->action == ROCPROF_LIST_DERIVED ? DEFINITION_METRIC : DEFINITION_COUNTER;
    struct visible_gpus gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    for (size_t g = 0; g < gpus.count; g++) {
        struct gpu_listing listing =
            gpu_listing_create(&gpus.items[g].chip, &flags->metrics, flags->metrics != NULL, true, problems);
        for (size_t i = 0; i < listing.count; i++)
            if (listing.items[i].kind == kind)
                print_name(&listing.items[i], gpus.items[g].node, stdout);
        gpu_listing_destroy(&listing);
    }
    if (gpus.count == 0)
        problems_add(problems, PROBLEM_WARNING, NULL, "no AMD GPU is visible; pmctap list --arch gfxNNN needs none");
    free(gpus.items);
}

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
        print_list(flags, problems);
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
