#include "cli/analysis/check/baseline.h"
#include "cli/analysis/check/rules.h"
#include "cli/options/command.h"
#include "cli/results/locate.h"
#include "cli/results/runs/gaps.h"
#include "cli/views/views.h"
#include "common/memory.h"
#include "common/string_list.h"

#include <errno.h>
#include <sys/stat.h>

enum { NAMED_KERNEL_LIMIT = 3 };

static const struct command_option options[] = {
    {.name = "baseline", .argument = "PATH", .help = "Compare with this result, or with a file that --update wrote"},
    {.name = "update", .help = "Write the result to the baseline file, and compare nothing"},
    {.name = "tolerance",
     .argument = "[COUNTER=]PCT",
     .help = "How far all gated counters may move, or one; naming a counter, time or calls also gates it. Repeatable"},
    {.name = "one-sided", .help = "Pass a figure that moves the better way, such as less traffic or a higher hit rate"},
    {.name = "match",
     .argument = "OLD=NEW",
     .help = "Compare a kernel of the baseline with one of another name. Repeatable"},
    {.name = "expect", .argument = "RULES", .help = "Check the rules in this file"},
    {.name = "definitions", .argument = "FILE", .help = "More metrics, in any of ROCm's formats or pmctap's"},
    {.name = "junit", .argument = "FILE", .help = "Also write the verdict as JUnit XML"},
    {.name = "format", .argument = "text|markdown", .help = "Print for a terminal, or for a pull request"},
};

struct check {
    const struct invocation *invocation;
    const char *path, *baseline, *rules;
    struct verdict verdict;
    struct problems problems;
};

static void set_title(struct check *check, const struct device *devices, size_t count, const char *against)
{
    OWNED char *on = describe_devices(devices, count);
    check->verdict.title = format_string("%s%s, against %s", check->path, on, against);
}

static bool judge_by_rules(struct check *check)
{
    SCOPED(rules) rules = {0};
    OWNED char *text = text_file_read(check->rules, RULES_BYTE_LIMIT, &check->problems);
    if (!text || !rules_parse(&rules, text, check->rules, &check->problems))
        return false;
    struct results *results = results_open(check->path, &check->invocation->settings, &check->problems);
    const struct string_list *files = invocation_values(check->invocation, "definitions");
    struct vocabulary *vocabulary = results ? vocabulary_create(results, files, &check->problems) : NULL;
    bool ok = vocabulary && check_rules(&rules, results, vocabulary, &check->verdict);
    if (ok)
        set_title(check, results_describe(results)->devices, results_describe(results)->device_count, check->rules);
    vocabulary_destroy(vocabulary);
    results_close(results);
    return ok;
}

static bool baseline_exists(struct check *check)
{
    struct stat status;
    if (stat(check->baseline, &status) == 0 || errno != ENOENT)
        return true;
    problems_add(&check->problems, PROBLEM_MISTAKE, NULL, "there is no baseline %s; --update writes one",
                 check->baseline);
    return false;
}

static bool judge_by_baseline(struct check *check)
{
    const struct settings *settings = &check->invocation->settings;
    SCOPED(tolerances) tolerances = {.is_one_sided = invocation_value(check->invocation, "one-sided") != NULL};
    SCOPED(baseline) found = {0}, expected = {0};
    if (!tolerances_parse(&tolerances, invocation_values(check->invocation, "tolerance"), &check->problems) ||
        !baseline_exists(check) || !baseline_load(&expected, check->baseline, settings, &check->problems) ||
        !baseline_load(&found, check->path, settings, &check->problems) ||
        !baseline_rename(&expected, &found, invocation_values(check->invocation, "match"), &check->verdict.notes,
                         &check->problems))
        return false;
    set_title(check, found.devices.items, found.devices.count, check->baseline);
    return compare_with_baseline(&found, &expected, &tolerances, invocation_values(check->invocation, "definitions"),
                                 &check->verdict, &check->problems);
}

static bool write_verdict(struct check *check, const char *form, const char *path)
{
    struct renderer *out = render_open(form, path, &check->problems);
    if (out)
        show_verdict(out, &check->verdict);
    return out && render_close(out, &check->problems);
}

static int judge(struct check *check)
{
    static const int statuses[] = {
        [OUTCOME_PASSED] = 0, [OUTCOME_UNJUDGED] = EXIT_CANNOT_JUDGE, [OUTCOME_FAILED] = EXIT_REGRESSION};
    const char *format = invocation_value(check->invocation, "format"),
               *junit = invocation_value(check->invocation, "junit");
    bool was_read = check->rules ? judge_by_rules(check) : judge_by_baseline(check);
    bool ok = was_read && write_verdict(check, format, NULL);
    /* An older file must not stay behind and tell of a pass. */
    for (size_t i = 0; !was_read && i < check->problems.count; i++)
        verdict_set_unsound(&check->verdict, "%s", check->problems.items[i].text);
    if (!check->verdict.title)
        check->verdict.title = copy_string(check->path);
    ok = (!junit || write_verdict(check, "xml", junit)) && ok;
    return ok ? statuses[verdict_outcome(&check->verdict)] : EXIT_BAD_INPUT;
}

/* Results and other files take a run or a person to make, and are never overwritten. */
static bool may_be_replaced(struct check *check)
{
    struct stat status;
    if (stat(check->baseline, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size == 0))
        return true;
    SCOPED(text) content = {0};
    bool is_ours = is_baseline_file(check->baseline) && baseline_read_file(check->baseline, &content) &&
                   strstr(text_string(&content), "\"" BASELINE_VERSION_KEY "\"");
    if (!is_ours)
        problems_add(&check->problems, PROBLEM_MISTAKE, NULL,
                     "--update will not replace %s, which it did not write; name a new file, such as baseline.json",
                     check->baseline);
    return is_ours;
}

/* A count that the baseline lacks would never be compared, and every later run would pass. */
static void find_missing_counts(struct baseline *baseline, const char *path)
{
    struct short_list kernels = {.limit = NAMED_KERNEL_LIMIT};
    const char *last = NULL;
    for (size_t i = 0; i < baseline->launch_count; i++) {
        const struct baseline_launch *launch = &baseline->launches[i];
        if (!launch->lacks_clean_counts || (last && strcmp(last, launch->kernel) == 0))
            continue;
        last = launch->kernel;
        SCOPED(text) name = {0};
        append_kernel_name(&name, last, strlen(last));
        short_list_add(&kernels, text_string(&name));
    }
    OWNED char *names = short_list_release(&kernels);
    if (kernels.count > 0)
        string_list_take(&baseline->gaps,
                         format_string("%s has counts of %s only from dispatches that are flagged " POLLUTING_FLAGS
                                       "; run it with the GPU to itself, or use --exclude-kernels",
                                       path, names));
    else if (baseline->has_only_empty_counters)
        string_list_take(&baseline->gaps,
                         format_string("every counter cell of %s is empty; mend what the run's warnings name", path));
}

static int write_baseline(struct check *check, struct baseline *baseline)
{
    if (baseline->gaps.count == 0)
        find_missing_counts(baseline, check->path);
    for (size_t i = 0; i < baseline->gaps.count; i++)
        problems_add(&check->problems, PROBLEM_WARNING, NULL, "no baseline written: %s", baseline->gaps.items[i]);
    if (baseline->gaps.count > 0)
        return EXIT_CANNOT_JUDGE;
    struct output_file file;
    if (!output_file_open(&file, check->baseline, false, &check->problems))
        return EXIT_BAD_INPUT;
    baseline_format(baseline, &file.text);
    SCOPED(baseline) read_back = {0};
    bool is_sound = baseline_parse(&read_back, text_string(&file.text), file.text.length, check->baseline, NULL, NULL);
    if (!is_sound)
        problems_add(&check->problems, PROBLEM_MISTAKE, NULL,
                     "no baseline written: JSON cannot hold a name or a figure of %s; name that result itself as the "
                     "--baseline",
                     check->path);
    if (!output_file_close(&file, is_sound, &check->problems) || !is_sound)
        return EXIT_BAD_INPUT;
    OWNED char *on = describe_devices(baseline->devices.items, baseline->devices.count);
    problems_add(&check->problems, PROBLEM_NOTE, NULL, "wrote %s: %zu launch shape%s%s", check->baseline,
                 baseline->launch_count, plural(baseline->launch_count), on);
    OWNED char *pollution = describe_pollution(baseline->polluted);
    if (baseline->polluted > 0)
        problems_add(&check->problems, PROBLEM_WARNING, NULL, "%s", pollution);
    return 0;
}

static int update(struct check *check)
{
    SCOPED(baseline) baseline = {0};
    bool ok = may_be_replaced(check) &&
              baseline_from_results(&baseline, check->path, &check->invocation->settings, &check->problems);
    return ok ? write_baseline(check, &baseline) : EXIT_BAD_INPUT;
}

static int run_check(struct invocation *invocation)
{
    struct check check = {.invocation = invocation,
                          .baseline = invocation_value(invocation, "baseline"),
                          .rules = invocation_value(invocation, "expect")};
    const char *junit = invocation_value(invocation, "junit");
    bool updates = invocation_value(invocation, "update");
    if (invocation->operands.count != 1)
        return usage_error(invocation->command, "check takes one result, a file or a folder");
    check.path = invocation->operands.items[0];
    if (updates && !check.baseline && !check.rules)
        return usage_error(invocation->command, "--update needs the file to write, as in --baseline counters.json");
    if (!check.baseline == !check.rules)
        return usage_error(invocation->command, "check needs either --baseline PATH or --expect RULES");
    if (check.rules && (updates || invocation_value(invocation, "tolerance")))
        return usage_error(invocation->command,
                           "--update and --tolerance go with --baseline; a rule states its own bounds");
    if (check.rules && (invocation_value(invocation, "one-sided") || invocation_value(invocation, "match")))
        return usage_error(invocation->command, "--one-sided and --match go with --baseline, not with --expect");
    if (junit && (output_would_replace(junit, check.path) ||
                  output_would_replace(junit, check.rules ? check.rules : check.baseline)))
        return usage_error(invocation->command, "--junit %s would replace a file that is read; choose another name",
                           junit);

    int status = updates ? update(&check) : judge(&check);
    problems_print(&check.problems, PROBLEM_NOTE);
    problems_destroy(&check.problems);
    verdict_destroy(&check.verdict);
    return status;
}

const struct command check_command = {
    .name = "check",
    .usage =
        "PATH --baseline PATH [--update] [--tolerance [COUNTER=]PCT] [--one-sided] [--match OLD=NEW] [--junit FILE]\n"
        "PATH --expect RULES [--junit FILE]",
    .summary = "Fail a test suite when a kernel's counts change, or break a rule",
    .details = "With --baseline it compares the calls and the medians of each kernel and launch shape. Counters that "
               "follow from the code gate tightly, those behind a cache loosely, and times and CPU counters only if "
               "--tolerance names them.\n\n"
               "RULES is a file with one rule a line: a regular expression for the kernel, a colon and a blank, and a "
               "comparison, "
               "such as \"vecCopy: TCC_WRITE == Grid_Size * 8 / 64\".\n\n"
               "The exit status is 0 for a pass, 1 for a regression, 2 for bad input, and 3 if it cannot judge: a "
               "partial run, another GPU model, a missing counter, no clean counts, or a rule that matches nothing.",
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_SELECTION | GROUP_READER,
    .is_shared_by_ranks = true,
    .run = run_check,
};
