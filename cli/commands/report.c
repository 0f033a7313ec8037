#include "cli/analysis/check/baseline.h"
#include "cli/analysis/report/comparison.h"
#include "cli/extras/instructions/pc_profile.h"
#include "cli/options/command.h"
#include "cli/results/locate.h"
#include "cli/views/section_tables.h"
#include "common/ascii.h"
#include "common/memory.h"

#include <unistd.h>

static const struct command_option options[] = {
    {.name = "by",
     .argument = "kernel|shape|dispatch|site|region|rank|gpu|process|pc",
     .help = "What to group dispatches by (default: kernel)"},
    {.name = "baseline", .argument = "PATH", .help = "An earlier result to set beside this one"},
    {.name = "match", .argument = "OLD=NEW", .help = "Compare the baseline's kernel OLD with NEW; may be repeated"},
    {.name = "section",
     .argument = "NAME",
     .help = "Show this part of the metrics in full, such as l2 or roofline; may be repeated"},
    {.name = "format", .argument = "text|csv|json|markdown", .help = "What to print (default: text)"},
    {.name = "html", .argument = "FILE", .help = "Also write a page with charts, which works offline"},
    {.name = "definitions",
     .argument = "FILE",
     .help = "More metrics and findings, in any of ROCm's formats or pmctap's"},
    {.name = "all", .help = "In text and Markdown, leave out no group, rank, call, counter or finding"},
};

/* A NULL `path` is standard output. */
static bool present(const struct presentation *presentation, const char *form, const char *path,
                    struct problems *problems)
{
    struct renderer *out = render_open(form, path, problems);
    if (out)
        (path ? show_report_page : show_report)(out, presentation);
    return out && render_close(out, problems);
}

/* Where the report itself tells of a gap or limit in the terminal, its warning would only repeat it. */
static void print_problems(const struct problems *problems, const struct report *shown)
{
    SCOPED(problems) rest = {0};
    for (size_t i = 0; i < problems->count; i++)
        if (!shown || (string_list_find(&shown->gaps, problems->items[i].text) < 0 &&
                       string_list_find(&shown->notes, problems->items[i].text) < 0))
            problems_add(&rest, problems->items[i].severity, NULL, "%s", problems->items[i].text);
    problems_print(&rest, PROBLEM_NOTE);
}

/* The roofline is a section without metrics of its own. Returns whether it was asked for. */
static bool read_sections(const struct string_list *values, struct string_list *sections)
{
    SCOPED(string_list) names = {0};
    bool has_roofline = false;
    for (size_t i = 0; values && i < values->count; i++)
        string_list_split(&names, values->items[i], ",");
    for (size_t i = 0; i < names.count; i++) {
        bool is_roofline = ascii_compare(names.items[i], "roofline") == 0;
        has_roofline |= is_roofline || ascii_compare(names.items[i], "all") == 0;
        if (!is_roofline)
            string_list_add(sections, names.items[i]);
    }
    return has_roofline;
}

static int report_dispatches(const struct invocation *invocation, const struct view *view)
{
    const char *path = invocation->operands.items[0], *baseline_path = invocation_value(invocation, "baseline");
    const char *page = invocation_value(invocation, "html");
    const char *format = invocation_value(invocation, "format");
    bool is_text = !format || strcmp(format, "text") == 0;
    if (page && (output_would_replace(page, path) || (baseline_path && output_would_replace(page, baseline_path))))
        return usage_error(invocation->command, "--html %s would replace a result that is read; choose another name",
                           page);
    if (baseline_path && is_baseline_file(baseline_path))
        return usage_error(invocation->command,
                           "%s is JSON, as check's baselines are; report needs the earlier run's folder",
                           baseline_path);

    SCOPED(problems) problems = {0};
    struct report_request request = {view, &invocation->settings, invocation_values(invocation, "definitions"),
                                     .with_timeline = page != NULL};
    struct report *report = report_create(path, &request, &problems), *baseline = NULL;
    request.with_timeline = false;
    struct comparison *comparison = NULL;
    if (report && baseline_path && (baseline = report_create(baseline_path, &request, &problems)))
        comparison = comparison_create(report, baseline, invocation_values(invocation, "match"), &problems);
    SCOPED(string_list) sections = {0};
    struct presentation presentation = {report, baseline, .comparison = comparison, .sections = &sections};
    presentation.shows_all = invocation_value(invocation, "all") != NULL;
    presentation.shows_roofline = read_sections(invocation_values(invocation, "section"), &sections);
    bool page_is_output = page && is_standard_output(page);
    bool ok = report && (comparison || !baseline_path) && sections_check(&sections, report, &problems) &&
              (!page || present(&presentation, "html", page, &problems)) &&
              (page_is_output || present(&presentation, format, NULL, &problems));
    print_problems(&problems, ok && is_text && isatty(STDOUT_FILENO) ? report : NULL);
    comparison_destroy(comparison);
    report_destroy(baseline);
    report_destroy(report);
    return ok ? 0 : EXIT_BAD_INPUT;
}

static int report_addresses(const struct invocation *invocation)
{
    if (invocation_value(invocation, "baseline") || invocation_value(invocation, "html") ||
        invocation_value(invocation, "section"))
        return usage_error(invocation->command, "--by pc takes neither --baseline nor --html nor --section");
    SCOPED(problems) problems = {0};
    SCOPED(pc_profile) profile = {0};
    bool ok = pc_profile_read(&profile, invocation->operands.items[0], &invocation->settings, &problems);
    struct renderer *out = ok ? render_open(invocation_value(invocation, "format"), NULL, &problems) : NULL;
    if (out)
        pc_profile_show(out, &profile, invocation_value(invocation, "all") != NULL);
    ok = out && render_close(out, &problems);
    problems_print(&problems, PROBLEM_NOTE);
    return ok ? 0 : EXIT_BAD_INPUT;
}

static int run_report(struct invocation *invocation)
{
    const char *by = invocation_value(invocation, "by");
    if (invocation->operands.count == 2)
        return usage_error(invocation->command,
                           "report takes one result; to compare two, give the earlier as --baseline");
    if (invocation->operands.count != 1)
        return usage_error(invocation->command, "report takes one result, a file or a folder such as pmctap-out");
    if (invocation_value(invocation, "match") && !invocation_value(invocation, "baseline"))
        return usage_error(invocation->command,
                           "--match pairs the kernels of two results; give the earlier as --baseline");
    if (by && strcmp(by, "pc") == 0)
        return report_addresses(invocation);
    return report_dispatches(invocation, view_find(by ? by : "kernel"));
}

const struct command report_command = {
    .name = "report",
    .usage = "PATH [--by GROUPS] [--section NAME] [--baseline PATH] [--format FORMAT] [--html FILE]",
    .summary = "Say where the time goes, what bounds each kernel, and what to mend first",
    .details = "PATH is an output folder, joined or not, or a file or folder of rocprof, rocprofv2, rocprofv3 or "
               "rocprof-compute. Metrics are those that the recorded counters allow; -c diagnose records those that a "
               "verdict needs. Text and Markdown are short, with short names. CSV "
               "and JSON hold everything, with whole names. --by pc ranks instructions instead, from the samples of "
               "pmctap run --pc-sampling or of rocprofv3, or from a cycle-level trace.",
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_SELECTION | GROUP_READER,
    .is_shared_by_ranks = true,
    .run = run_report,
};
