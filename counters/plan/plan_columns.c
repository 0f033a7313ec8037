#include "counters/plan/plan_columns.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "counters/plan/metric_inputs.h"
#include "counters/plan/packing.h"
#include "counters/plan/request.h"

enum { PRESET_DEPTH_LIMIT = 8, NAME_VISIT_LIMIT = 100000, FAILURE_LIMIT = 50, SUBJECT_LIMIT = 2000 };

struct collector {
    struct plan *plan;
    struct formula_set *set;
    const struct request *request;
    struct problems *problems;
    struct wanted_columns wanted;
    struct string_map positions; /* by column name */
    struct string_map seen;      /* by job and name, and for an accumulator its level */
    struct catalog *all_chips;   /* loaded when first needed */
    const char *origin;
    size_t job;
    size_t visits;
    size_t failures;
    struct string_map mistakes; /* their texts */
    struct string_map missing;  /* from a name to why the catalog lacks it, which is slow to work out */
};

size_t plan_leading_job(const struct request *request, size_t job)
{
    size_t leader = request->has_fixed_passes ? job : 0;
    while (!selection_specs_equal(&request->jobs[leader].selection, &request->jobs[job].selection))
        leader++;
    return leader;
}

int wanted_column_level(const struct formula_set *set, const struct wanted_column *column)
{
    const struct formula *formula = column->formula;
    if (formula->is_metric || formula->kind != FORMULA_TOTAL || strchr(formula->name, '('))
        return NO_COUNTER;
    return set->counters[formula->counter].level;
}

static void report(struct collector *collector, enum severity severity, enum problem_cause cause, const char *subject,
                   const char *text)
{
    if (severity == PROBLEM_MISTAKE)
        string_map_insert(&collector->mistakes, text, strlen(text), NULL);
    OWNED char *placed = collector->origin ? format_string("%s: %s", collector->origin, text) : copy_string(text);
    if (++collector->failures <= SUBJECT_LIMIT)
        problems_put(collector->problems, &(struct problem){severity, cause, (char *)subject, placed});
}

/* Takes `text`. */
static void report_mistake(struct collector *collector, const char *subject, char *text)
{
    report(collector, PROBLEM_MISTAKE, CAUSE_OTHER, subject, text);
    free(text);
}

static void report_failed_formula(struct collector *collector, const char *subject)
{
    report(collector, collector->set->severity, collector->set->cause, subject, collector->set->error);
}

static size_t add_position(struct collector *collector, const char *name, int cpu_event)
{
    bool is_new = false;
    struct string_map_entry *entry = string_map_insert(&collector->positions, name, strlen(name), &is_new);
    if (is_new) {
        struct plan *plan = collector->plan;
        entry->number = plan->column_count;
        *APPEND(plan->columns, plan->column_count) = (struct plan_column){copy_string(name), cpu_event, NULL};
    }
    return entry->number;
}

static bool is_first_time(struct collector *collector, const char *name, int level)
{
    bool is_new = false;
    OWNED char *key = format_string("%zu %d %s", collector->job, level, name);
    string_map_insert(&collector->seen, key, strlen(key), &is_new);
    return is_new;
}

static void want(struct collector *collector, struct formula *formula)
{
    struct wanted_column column = {.job = collector->job, .formula = formula};
    int level = wanted_column_level(collector->set, &column);
    if (!is_first_time(collector, formula->name, level))
        return;
    /* Only the fine accumulator has a file for each level in the joined results. */
    if (level != NO_COUNTER && strcmp(formula->name, ACCUMULATOR) == 0 &&
        !is_first_time(collector, ACCUMULATOR, NO_COUNTER)) {
        report_mistake(collector, ACCUMULATOR,
                       copy_string(ACCUMULATOR
                                   " can follow only one counter in a run; define metrics with accumulate() for more"));
        return;
    }
    column.position = add_position(collector, formula->name, -1);
    *APPEND(collector->wanted.items, collector->wanted.count) = column;
}

static char *explain_overflow(const struct formula_set *set, const struct formula *formula)
{
    struct needs needs = {0};
    formula_add_needs(set, formula, &needs);
    char *reason = packing_explain_overflow(set, &needs);
    free(needs.items);
    return reason;
}

struct split {
    const struct formula_set *set;
    struct formula **parts;
    size_t count;
};

static bool take_part(void *context, struct formula *part)
{
    struct split *split = context;
    OWNED char *overflow = explain_overflow(split->set, part);
    if (!overflow)
        *APPEND(split->parts, split->count) = part;
    return !overflow;
}

static void want_in_parts(struct collector *collector, struct formula *metric, const char *overflow)
{
    const char *arch = collector->set->chip.device.arch;
    struct split split = {.set = collector->set};
    char *joined = collector->request->has_fixed_passes ? NULL : formula_over_columns(metric, take_part, &split);
    if (joined) {
        for (size_t i = 0; i < split.count; i++)
            want(collector, split.parts[i]);
        size_t position = add_position(collector, metric->name, -1);
        free(collector->plan->columns[position].joined_formula);
        collector->plan->columns[position].joined_formula = joined;
        if (overflow && !collector->request->joins_passes)
            problems_add(
                collector->problems, PROBLEM_NOTE, NULL,
                "%s needs %s on %s, so its inputs get columns, and it gets its own only with --passes kernel or replay",
                metric->name, overflow, arch);
    } else {
        report_mistake(collector, metric->name,
                       format_string("%s needs %s on %s; ask for its inputs instead", metric->name,
                                     overflow ? overflow : "the dispatch's time or sizes", arch));
    }
    free(split.parts);
}

static void add_column(struct collector *collector, const struct counter_name *name, const char *spelling)
{
    struct formula_set *set = collector->set;
    const struct string_map_entry *missing = string_map_find(&collector->missing, name->base, strlen(name->base));
    if (missing && !name->is_raw) {
        report(collector, PROBLEM_MISTAKE, CAUSE_UNKNOWN_NAME, spelling, missing->pointer);
        return;
    }
    struct formula *formula = formula_set_add(set, name);
    if (!formula) {
        report_failed_formula(collector, spelling);
        if (set->severity == PROBLEM_MISTAKE && !name->is_raw && !catalog_find(set->catalog, name->base))
            string_map_insert(&collector->missing, name->base, strlen(name->base), NULL)->pointer =
                string_map_find(&collector->mistakes, set->error, strlen(set->error))->key;
        return;
    }
    if (collector->origin && !strchr(spelling, '*') && formula->kind == FORMULA_CHANNEL && formula->xcc != EVERY_XCC)
        problems_add(collector->problems, PROBLEM_NOTE, NULL,
                     "on %s NAME[i] is one channel of one XCC, where rocprof sums it over all; NAME[*] gives them all",
                     set->chip.device.arch);
    OWNED char *overflow = explain_overflow(set, formula);
    if (overflow || formula->uses_dispatch)
        want_in_parts(collector, formula, overflow);
    else
        want(collector, formula);
}

static void add_columns(struct collector *collector, const char *spelling)
{
    struct counter_name name;
    if (!counter_name_parse(spelling, &name)) {
        report_mistake(collector, spelling, request_explain_malformed(spelling));
        return;
    }
    if (name.channels != CHANNELS_EACH) {
        add_column(collector, &name, spelling);
        return;
    }

    uint32_t channels = formula_set_channels(collector->set, &name);
    if (channels == 0)
        report_failed_formula(collector, spelling);
    name.channels = CHANNEL_ONE;
    for (name.channel = 0; name.channel < channels; name.channel++, collector->visits++)
        add_column(collector, &name, spelling);
}

/* A preset may list what only other chips have. */
static bool is_for_other_chips(struct collector *collector, const char *member)
{
    struct counter_name name;
    const struct catalog *catalog = collector->set->catalog;
    if (!counter_name_parse(member, &name) || name.is_raw || catalog_find(catalog, name.base))
        return false;
    if (!collector->all_chips)
        collector->all_chips = catalog_create(NULL, &collector->request->definitions);
    return catalog_find(collector->all_chips, name.base);
}

static bool is_over_limit(const struct collector *collector)
{
    return collector->visits > NAME_VISIT_LIMIT || collector->wanted.count > COLUMN_LIMIT ||
           collector->mistakes.count > FAILURE_LIMIT;
}

/* Of the report's metrics a panel counts just the inputs, and any preset skips those that the chip does not allow. A
 * ratio gets its inputs too, since the ratio of a kernel's totals cannot be had from those of its dispatches. */
static bool add_reports_metric(struct collector *collector, const struct definition *metric,
                               const struct definition *preset)
{
    SCOPED(metric_inputs) inputs = metric_inputs_find(collector->set, metric);
    bool is_in_panel = preset && preset->section;
    if (preset && !inputs.is_possible)
        return false;
    size_t failures = collector->failures;
    if (!is_in_panel)
        add_columns(collector, metric->name);
    if (is_in_panel || (inputs.is_ratio && failures == collector->failures && !collector->request->has_fixed_passes))
        for (size_t i = 0; i < inputs.names.count; i++)
            add_columns(collector, inputs.names.items[i]);
    return !is_in_panel || inputs.names.count > 0;
}

/* `parent` is the preset that lists the name, or NULL. Returns false if the name gives neither a column nor a problem.
 */
static bool add_name(struct collector *collector, const char *name, const struct definition *parent, int depth)
{
    const struct catalog *catalog = collector->set->catalog;
    bool is_shown = catalog_find_shown(catalog, name), is_in_panel = parent && parent->section;
    const struct definition *preset =
        is_shown && is_in_panel ? catalog_find_value(catalog, name) : catalog_find(catalog, name);
    collector->visits++;
    if (is_shown && is_in_panel && !preset)
        return false; /* a size, which every row has */
    if (is_shown && preset && preset->kind == DEFINITION_METRIC)
        return add_reports_metric(collector, preset, parent);
    if (!preset || preset->kind != DEFINITION_PRESET) {
        add_columns(collector, name);
        return true;
    }
    if (depth == PRESET_DEPTH_LIMIT) {
        report_mistake(
            collector, name,
            format_string("preset %s includes itself, or presets nest more than %d deep", name, PRESET_DEPTH_LIMIT));
        return true;
    }
    SCOPED(string_list) members = {0};
    catalog_preset_members(collector->set->catalog, preset, &members);
    bool gives_any = false;
    for (size_t i = 0; i < members.count && !is_over_limit(collector); i++) {
        SCOPED(string_list) cpu_events = {0};
        if (request_find_cpu_events(collector->set->catalog, members.items[i], &cpu_events))
            gives_any = true;
        else if (!is_for_other_chips(collector, members.items[i]))
            gives_any |= add_name(collector, members.items[i], preset, depth + 1);
    }
    return gives_any;
}

static void add_gpu_name(struct collector *collector, const char *name)
{
    const char *arch = collector->set->chip.device.arch;
    if (add_name(collector, name, NULL, 0))
        return;
    if (collector->set->chip.is_known) {
        report_mistake(
            collector, name,
            format_string("%s has none of the counters of preset %s; see pmctap list --arch %s", arch, name, arch));
        return;
    }
    OWNED char *text = format_string(
        "pmctap's catalog lacks %s; give its counters with --definitions, or count raw events as BLOCK:event", arch);
    report(collector, PROBLEM_WARNING, CAUSE_UNKNOWN_CHIP, name, text);
}

static void add_default_name(struct collector *collector, const char *name)
{
    if (catalog_find(collector->set->catalog, name)) {
        add_gpu_name(collector, name);
        return;
    }
    size_t count = collector->wanted.count;
    add_gpu_name(collector, "l2");
    if (collector->wanted.count > count)
        problems_add(collector->problems, PROBLEM_NOTE, NULL,
                     "%s lacks the default TCC counters; counting the l2 preset instead",
                     collector->set->chip.device.arch);
}

static int find_cpu_event(const struct request *request, const char *name)
{
    int index = 0;
    while (strcmp(request->cpu_events[index], name) != 0)
        index++;
    return index;
}

struct wanted_columns plan_add_columns(struct plan *plan, struct formula_set *set, const struct request *request,
                                       struct problems *problems)
{
    struct collector collector = {.plan = plan, .set = set, .request = request, .problems = problems};
    for (size_t i = 0; i < request->name_count; i++) {
        const struct request_name *name = &request->names[i];
        if (i == 0 || name->job != name[-1].job) {
            set->last_sq_counter = 0;
            collector.job = plan_leading_job(request, name->job);
        }
        collector.origin = name->origin;
        if (name->is_cpu)
            add_position(&collector, name->name, find_cpu_event(request, name->name));
        else if (request->is_default)
            add_default_name(&collector, name->name);
        else if (!is_over_limit(&collector))
            add_gpu_name(&collector, name->name);
    }
    if (is_over_limit(&collector))
        problems_add(problems, PROBLEM_MISTAKE, NULL, "more than %d columns or %d bad names; leaving out the rest",
                     COLUMN_LIMIT, FAILURE_LIMIT);
    string_map_destroy(&collector.positions);
    string_map_destroy(&collector.seen);
    string_map_destroy(&collector.mistakes);
    string_map_destroy(&collector.missing);
    catalog_destroy(collector.all_chips);
    return collector.wanted;
}
