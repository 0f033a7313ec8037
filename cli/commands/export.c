#include "cli/formats/formats.h"
#include "cli/options/command.h"
#include "common/memory.h"

#define FORMAT_NAMES "rocprof|rocprof-stats|rocprofv3|long|mummi|perfetto"

static const struct command_option options[] = {
    {.name = "format", .argument = FORMAT_NAMES, .help = "What to write"},
    {.name = "output", .letter = 'o', .argument = "FILE", .help = "Where to write it, in place of standard output"},
    {.name = "missing", .argument = "LIST", .help = "For a saved MuMMI page: the columns whose cells it has lost"},
};

static int run_export(struct invocation *invocation)
{
    const char *name = invocation_value(invocation, "format"), *target = invocation_value(invocation, "output");
    if (invocation->operands.count != 1)
        return usage_error(invocation->command, "export takes one result, a file or a folder");
    struct problems problems = {0};
    struct output_file output;
    struct export export = {.path = invocation->operands.items[0],
                            .settings = &invocation->settings,
                            .missing = invocation_value(invocation, "missing"),
                            .output = &output,
                            .problems = &problems};
    const struct export_format *format = name ? export_format_find(name, export.path) : NULL;
    if (!format)
        return usage_error(invocation->command, "export needs --format " FORMAT_NAMES);
    if (export.missing && !format->takes_missing)
        return usage_error(invocation->command, "--missing goes with --format mummi");
    if (target && output_would_replace(target, export.path))
        return usage_error(invocation->command, "-o %s would replace the result that is read; choose another name",
                           target);

    bool ok = output_file_open(&output, target, true, &problems) &&
              output_file_close(&output, export_run(&export, format), &problems);
    problems_print(&problems, PROBLEM_NOTE);
    problems_destroy(&problems);
    return ok ? 0 : EXIT_BAD_INPUT;
}

const struct command export_command = {
    .name = "export",
    .usage = "PATH --format " FORMAT_NAMES " [-o FILE]",
    .summary = "Write a result in another tool's format",
    .details = "PATH is an output folder, joined or not, or a file or folder of rocprof, rocprofv2, rocprofv3 or "
               "rocprof-compute. rocprof is its results.csv and rocprof-stats its summary of times. rocprofv3 is its "
               "counter_collection.csv, or kernel_trace.csv for a result without counters. long is rocprof-compute's "
               "form with a row for each dispatch and counter. mummi is a run's PAPI and E-AMOM rows. perfetto is a "
               "trace for ui.perfetto.dev, and also draws a cycle-level trace.",
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_SELECTION | GROUP_READER,
    .run = run_export,
};
