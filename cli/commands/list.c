#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/extras/event_lists/saved_list.h"
#include "cli/launch/request/visible_gpus.h"
#include "cli/options/command.h"
#include "cli/options/options.h"
#include "cli/render/render.h"
#include "cli/views/gpu_listing.h"
#include "common/memory.h"
#include "common/pattern.h"
#include "common/text.h"
#include "counters/cpu/event_list.h"
#include "counters/cpu/papi.h"

enum { NAME_WIDTH = 36, NAME_INDENT = 2, INDENT = 6 };

static bool matches(const regex_t *pattern, const char *name, const char *description)
{
    return !pattern || regexec(pattern, name, 0, NULL, 0) == 0 || regexec(pattern, description, 0, NULL, 0) == 0;
}

static void print_name(struct renderer *out, const struct listed_name *listed, const struct chip *chip)
{
    bool is_event = chip && listed->kind == DEFINITION_COUNTER;
    uint32_t channels = is_event && listed->block.instances > 1 ? listed->block.instances * chip->device.xccs : 0;
    render_note(out, NOTE_LINE(NAME_INDENT), "%-*s%s%s%s", *listed->cost ? NAME_WIDTH : 0,
                channels ? render_words(out, "%s[0-%u]", listed->name, channels - 1) : listed->name,
                is_event ? render_words(out, " event %s,", listed->definition) : "", *listed->cost ? " " : "",
                listed->cost);
    render_note(out, NOTE_PARAGRAPH(INDENT), "%s%s", listed->description,
                *listed->unit ? render_words(out, " [%s]", listed->unit) : "");
    if (chip && !is_event)
        render_note(out, NOTE_PARAGRAPH(INDENT), "= %s", listed->definition);
}

struct lister {
    const struct invocation *invocation;
    const regex_t *pattern;   /* or NULL */
    struct saved_list *saved; /* takes the names in place of standard output; or NULL */
    struct renderer *out;
    size_t count;
    struct problems problems;
};

enum list_part { PART_PRESETS, PART_SECTIONS, PART_COUNTERS, PART_METRICS };

static const char *const headings[] = {"Presets", "Sections", "Counters", "Metrics"};

static enum list_part part_of(const struct listed_name *listed)
{
    if (listed->kind == DEFINITION_PRESET)
        return listed->section ? PART_SECTIONS : PART_PRESETS;
    return listed->kind == DEFINITION_COUNTER ? PART_COUNTERS : PART_METRICS;
}

/* A pattern that is a heading asks for that part of the list. */
static bool is_wanted(const struct lister *lister, const struct listed_name *listed)
{
    for (size_t part = 0; lister->pattern && part < COUNT_OF(headings); part++)
        if (strcasecmp(lister->invocation->operands.items[0], headings[part]) == 0)
            return part_of(listed) == part;
    return matches(lister->pattern, listed->name, listed->description);
}

static void list_gpu(struct lister *lister, const struct chip *chip)
{
    struct problems *problems = &lister->problems;
    const struct string_list *files = invocation_values(lister->invocation, "definitions");
    SCOPED(gpu_listing) listing =
        gpu_listing_create(chip, (const char *const *)files->items, files->count, false, problems);
    bool counts_any = false;
    for (size_t i = 0; i < listing.count; i++)
        counts_any |= *listing.items[i].cost != '\0';
    if (chip && !counts_any) {
        OWNED char *known = chip_known_arch_list();
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "no counters are known for %s; choose from %s, or add some with --definitions", chip->device.arch,
                     known);
    }
    const struct listed_name *previous = NULL;
    for (size_t i = 0; i < listing.count && !problems_any(problems, PROBLEM_MISTAKE); i++) {
        const struct listed_name *listed = &listing.items[i];
        if (!is_wanted(lister, listed))
            continue;
        lister->count++;
        for (size_t n = 0; n < listed->notes.count; n++)
            problems_add(problems, PROBLEM_NOTE, NULL, "%s", listed->notes.items[n]);
        if (lister->saved) {
            if (chip && listed->kind != DEFINITION_PRESET)
                saved_list_add(lister->saved, chip->device.arch, listed->name, listed->definition, listed->description);
            continue;
        }
        if (!previous || part_of(previous) != part_of(listed))
            printf("%s%s of %s\n", previous ? "\n" : "", headings[part_of(listed)],
                   chip ? chip->device.arch : "all GPUs (--arch gfxNNN shows formulas and slots)");
        print_name(lister->out, listed, chip);
        previous = listed;
    }
}

static void list_gpus(struct lister *lister)
{
    const char *arch = invocation_value(lister->invocation, "arch");
    if (arch) {
        struct chip chip;
        chip_describe(arch, &chip);
        list_gpu(lister, &chip);
        return;
    }
    SCOPED(visible_gpus) gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    if (gpus.count == 0 && !lister->saved)
        list_gpu(lister, NULL);
    SCOPED(string_list) seen = {0};
    for (size_t i = 0; i < gpus.count; i++)
        if (string_list_add_once(&seen, gpus.items[i].chip.device.arch))
            list_gpu(lister, &gpus.items[i].chip);
}

/* A saved list also holds what this node cannot count, so that a login node can show what an upgrade changes. */
static void list_cpu(struct lister *lister)
{
    const char *papi_lib = invocation_value(lister->invocation, "papi-lib");
    papi_lib = papi_lib ? papi_lib : settings_variable(SETTING_PAPI_LIB);
    SCOPED(event_list) list = event_list_create(papi_lib, &lister->problems);
    const struct listed_event *previous = NULL;
    for (const struct listed_event *event = list.events; event && event < list.events + list.count; event++) {
        if (!matches(lister->pattern, event->name, event->description) || (!lister->saved && !event->is_countable))
            continue;
        lister->count++;
        if (lister->saved) {
            saved_list_add(lister->saved, "cpu", event->name, event->code, event->description);
            continue;
        }
        if (!previous || previous->is_preset != event->is_preset)
            printf("%s%s that %s can count on this CPU\n", previous ? "\n" : "",
                   event->is_preset ? "Presets" : "Native events", list.source);
        render_note(lister->out, NOTE_PARAGRAPH(NAME_INDENT), "%s", event->name);
        render_note(lister->out, NOTE_PARAGRAPH(INDENT), "%s", event->description);
        previous = event;
    }
    if (list.source && !lister->saved)
        cpu_support_probe(papi_lib, &lister->problems);
}

static void save(struct lister *lister, const char *path)
{
    if (lister->saved->count == 0)
        problems_add(&lister->problems, PROBLEM_MISTAKE, NULL,
                     "there is no event to save in %s; try another PATTERN, or name a GPU with --arch", path);
    if (!problems_any(&lister->problems, PROBLEM_MISTAKE) && saved_list_write(lister->saved, path, &lister->problems))
        problems_add(&lister->problems, PROBLEM_NOTE, NULL, "saved %zu event%s in %s", lister->saved->count,
                     plural(lister->saved->count), path);
}

static int run_listing(const struct invocation *invocation)
{
    bool cpu_only = invocation_value(invocation, "cpu"), gpu_only = invocation_value(invocation, "arch");
    if (cpu_only && gpu_only)
        return usage_error(invocation->command, "give --arch or --cpu, not both");
    if (invocation->operands.count > 1)
        return usage_error(invocation->command, "give one pattern; 'a|b' finds either");
    const char *wanted = invocation->operands.count ? invocation->operands.items[0] : NULL;
    OWNED char *fault = NULL;
    regex_t *pattern = wanted ? pattern_compile(wanted, REG_ICASE, &fault) : NULL;
    if (fault)
        return usage_error(invocation->command, "'%.200s' %s", wanted, fault);

    const char *path = invocation_value(invocation, "save");
    SCOPED(saved_list) saved = {0};
    struct lister lister = {
        .invocation = invocation, .pattern = pattern, .saved = path ? &saved : NULL, .out = render_stream(stdout)};
    if (!cpu_only)
        list_gpus(&lister);
    if (cpu_only || (path && !gpu_only))
        list_cpu(&lister);
    if (path)
        save(&lister, path);
    else if (wanted && lister.count == 0 && !problems_any(&lister.problems, PROBLEM_MISTAKE))
        problems_add(&lister.problems, PROBLEM_NOTE, NULL, "no name or description matches '%s'", wanted);
    else if (!wanted && !cpu_only && lister.count > 0)
        puts("\nFor less, try pmctap list presets or sections, or a pattern: pmctap list 'l2|fetch'. --cpu lists CPU "
             "events.");
    render_close(lister.out, NULL);
    pattern_destroy(pattern);
    return problems_report(&lister.problems, &invocation->settings) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int run_comparison(const struct invocation *invocation)
{
    if (invocation->operands.count != 2 || invocation_value(invocation, "save") ||
        invocation_value(invocation, "arch") || invocation_value(invocation, "cpu"))
        return usage_error(invocation->command, "--diff takes two files that --save has written, and nothing else");
    struct problems problems = {0};
    SCOPED(saved_list) before = {0}, after = {0};
    bool ok = saved_list_read(&before, invocation->operands.items[0], &problems) &&
              saved_list_read(&after, invocation->operands.items[1], &problems);
    struct renderer *out = ok ? render_open(NULL, NULL, &problems) : NULL;
    if (out) {
        saved_list_show_changes(out, &before, &after);
        render_close(out, &problems);
    }
    return problems_report(&problems, &invocation->settings) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int run(struct invocation *invocation)
{
    return invocation_value(invocation, "diff") ? run_comparison(invocation) : run_listing(invocation);
}

static const struct command_option options[] = {
    {.name = "arch", .argument = "gfxNNN", .help = "List this GPU's, not those of the visible ones"},
    {.name = "cpu", .help = "List the PAPI events that this machine can really count"},
    {.name = "save", .argument = "FILE", .help = "Write names, codes and descriptions to a CSV file, for --diff"},
    {.name = "diff", .help = "Show what was removed, added, renamed and re-described between two saved lists"},
    {.name = "definitions", .argument = "FILE", .help = "More counters and metrics, in any of ROCm's formats"},
    {.name = "papi-lib", .argument = "FILE", .help = "The PAPI library to ask, if not the one on the library path"},
};

const struct command list_command = {
    .name = "list",
    .usage = "[--arch gfxNNN | --cpu] [PATTERN] [--save FILE]\n--diff OLD NEW",
    .summary = "Show the presets, counters, metrics and CPU events that can be counted",
    .details = "PATTERN is a POSIX extended regular expression, which is looked for in names and descriptions without "
               "regard to letter case. The words presets, sections, counters and metrics give that part of a GPU's "
               "list. Without "
               "--arch or --cpu, --save takes the CPU and the visible GPUs.",
    .options = options,
    .option_count = COUNT_OF(options),
    .run = run,
};
