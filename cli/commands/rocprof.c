#include "cli/launch/request/prepared_request.h"
#include "cli/launch/request/visible_gpus.h"
#include "cli/launch/rocprof/flags.h"
#include "cli/launch/rocprof/output_files.h"
#include "cli/launch/rocprof/stand_in.h"
#include "cli/options/command.h"
#include "cli/options/options.h"
#include "cli/views/gpu_listing.h"
#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct runner {
    struct tool_stand_in stand_in; /* first, since the converter is given this */
    const struct rocprof_flags *flags;
    struct string_list shell_line;
    struct prepared_request request;
    struct rocprof_output output;
};

/* rocprof looks in the working directory first, and its shell is bash. */
static void choose_target(struct runner *runner)
{
    char *const *words = runner->flags->command;
    OWNED char *text = rocprof_flags_shell_command(runner->flags);
    if (text) {
        string_list_add(&runner->shell_line, program_exists("/bin/bash", SEARCH_PATH) ? "/bin/bash" : "/bin/sh");
        string_list_add(&runner->shell_line, "-c");
        string_list_take(&runner->shell_line, format_string("PATH=.:$PATH; %s", text));
        words = runner->shell_line.items;
    }
    stand_in_aim(&runner->stand_in, words, SEARCH_HERE_THEN_PATH);
}

static bool prepare(struct runner *runner)
{
    struct tool_stand_in *stand_in = &runner->stand_in;
    struct problems *problems = &stand_in->problems;
    const struct rocprof_flags *flags = runner->flags;
    choose_target(runner);
    runner->request = prepared_request_create(stand_in->settings, NULL, true, problems);
    if (problems_any(problems, PROBLEM_MISTAKE) || !target_prepare(&stand_in->target, problems) ||
        !rocprof_output_prepare(&runner->output, stand_in->is_one_of_several ? &stand_in->job : NULL, problems) ||
        !stand_in_begin(stand_in, flags->data_folder ? flags->data_folder : flags->temporary_folder,
                        "name another place with -d or -t") ||
        (program_exists(stand_in->target.words[0], stand_in->target.search) &&
         !rocprof_output_free_names(&runner->output, problems)))
        return false;
    prepared_request_settle(&runner->request, stand_in->settings);
    settings_set(stand_in->settings, SETTING_PASSES, "replay", NULL);
    return true;
}

/* Like rocprof, it goes on after a run that failed, since many programs never exit with 0. */
static struct ending run_lines(struct tool_stand_in *stand_in, size_t count)
{
    struct replayed_input *input = count > 1 ? replayed_input_create() : NULL;
    struct ending ending;
    size_t line = 0;
    do {
        if (count > 1)
            problems_add(&stand_in->problems, PROBLEM_NOTE, NULL, "pass %zu of %zu", line + 1, count);
        problems_report(&stand_in->problems, stand_in->settings);
        settings_set_number(stand_in->settings, SETTING_PASS, line++);
        ending = target_run(&stand_in->target, stand_in->settings, input, &stand_in->problems);
        if (ending.started && ending.status != 0 && count > 1) {
            OWNED char *how = ending_describe(ending);
            problems_add(&stand_in->problems, PROBLEM_WARNING, NULL, "pass %zu of %zu %s", line, count, how);
        }
    } while (line < count && ending.started && !ending.stop_signal);
    replayed_input_destroy(input);
    ending.started |= line > 1;
    return ending;
}

/* The survey has said all that the reader would warn of, so the reader is heard only if it fails. */
static bool convert(struct tool_stand_in *stand_in, const struct merge_summary *summary)
{
    struct runner *runner = (struct runner *)stand_in;
    SCOPED(problems) reading = {0};
    const char *folder = summary->rows > 0 ? stand_in->folder : NULL;
    bool is_written = rocprof_output_write(&runner->output, folder, &reading, &stand_in->problems);
    if (!is_written)
        problems_print(&reading, PROBLEM_WARNING);
    OWNED char *products = string_list_join(&summary->products, ", ");
    if (is_written && summary->processes > 0)
        problems_add(&stand_in->problems, PROBLEM_NOTE, NULL, "%" PRIu64 " row%s in %s%s%s", summary->rows,
                     plural(summary->rows), runner->output.path, *products ? "; on " : "", products);
    return is_written;
}

/* A run for each line of the input, into a temporary folder, and then the conversion. Returns the last run's status, or
 * 1 if the profiler failed. Dies of the signal that killed the program. */
static int rocprof_profile(const struct rocprof_flags *flags, struct settings *settings)
{
    struct runner runner = {
        {.settings = settings, .keeps_folder = flags->data_folder != NULL}, flags, .output.flags = flags};
    struct ending ending = {.status = EXIT_FAILURE};
    if (prepare(&runner)) {
        ending = run_lines(&runner.stand_in, runner.request.request->job_count);
        stand_in_conclude(&runner.stand_in, &ending, convert, "rocprof");
    }
    rocprof_output_destroy(&runner.output, runner.stand_in.has_begun);
    stand_in_end(&runner.stand_in);
    prepared_request_destroy(&runner.request);
    target_destroy(&runner.stand_in.target);
    string_list_destroy(&runner.shell_line);
    return ending_imitate(ending);
}

static void print_name(const struct listed_name *listed, unsigned agent, FILE *out)
{
    SCOPED(text) description = {0}, definition = {0};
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
}

/* --list-basic or --list-derived, for each visible GPU. */
static void print_list(const struct rocprof_flags *flags, struct problems *problems)
{
    enum definition_kind kind = flags->action == ROCPROF_LIST_DERIVED ? DEFINITION_METRIC : DEFINITION_COUNTER;
    SCOPED(visible_gpus) gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    for (size_t g = 0; g < gpus.count; g++) {
        SCOPED(gpu_listing) listing =
            gpu_listing_create(&gpus.items[g].chip, &flags->metrics, flags->metrics != NULL, true, problems);
        for (size_t i = 0; i < listing.count; i++)
            if (listing.items[i].kind == kind)
                print_name(&listing.items[i], gpus.items[g].node, stdout);
    }
    if (gpus.count == 0)
        problems_add(problems, PROBLEM_WARNING, NULL, "no AMD GPU is visible; pmctap list --arch gfxNNN needs none");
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
               "-t says where they go meanwhile if they are not kept. -m names more counters and metrics.\n\n"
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
