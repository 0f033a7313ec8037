/* The check of a result against a baseline. */
#include "cli/analysis/check/baseline.h"
#include "common/memory.h"
#include "common/string_list.h"

#include <inttypes.h>
#include <math.h>

enum { NAMED_COUNTER_LIMIT = 6 };
#define NO_FIGURE SIZE_MAX

struct baseline_comparison {
    const struct baseline *found, *expected;
    struct verdict *verdict;
    struct gate calls_gate;
    struct gate *gates;    /* for each of the expected figures */
    size_t *found_figures; /* likewise, its place among those found, or NO_FIGURE */
    long double *values;   /* of the launch at hand, for each figure found; NaN if it has none */
    bool is_one_sided;
    bool is_whole; /* neither side is partial, so calls and kernels can be counted */
    bool has_new_kernel, has_vanished_kernel;
    uint64_t compared;
};

static bool is_same_model(const struct device *one, const struct device *other)
{
    return strcmp(one->arch, other->arch) == 0 &&
           (one->compute_units == other->compute_units || one->compute_units == 0 || other->compute_units == 0);
}

static bool has_models_of(const struct device_list *list, const struct device_list *other)
{
    for (size_t i = 0; i < other->count; i++) {
        bool has = false;
        for (size_t j = 0; j < list->count; j++)
            has |= is_same_model(&list->items[j], &other->items[i]);
        if (!has)
            return false;
    }
    return true;
}

/* Returns whether counts can be compared. */
static bool compare_machines(const struct baseline *found, const struct baseline *expected, struct verdict *verdict)
{
    OWNED char *here = describe_devices(found->devices.items, found->devices.count);
    OWNED char *there = describe_devices(expected->devices.items, expected->devices.count);
    bool is_known = found->devices.count > 0 && expected->devices.count > 0;
    bool agree = !is_known || has_models_of(&expected->devices, &found->devices);
    if (!agree)
        verdict_set_unsound(verdict,
                            "this is another GPU model: it ran%s with %u compute units, and the baseline%s with %u; "
                            "keep a baseline for each model",
                            here, found->devices.items[0].compute_units, there,
                            expected->devices.items[0].compute_units);
    else if (!is_known)
        string_list_take(&verdict->notes,
                         format_string("%s does not name its GPU, which is taken to be the same model.",
                                       found->devices.count > 0 ? "The baseline" : "The result"));
    else if (strcmp(here, there) != 0)
        string_list_take(&verdict->notes, format_string("The baseline was made%s.", there));
    if (*found->rocm_version && *expected->rocm_version && strcmp(found->rocm_version, expected->rocm_version) != 0)
        string_list_take(&verdict->notes, format_string("This is ROCm %s, and the baseline was made with %s; another "
                                                        "compiler gives other instruction counts.",
                                                        found->rocm_version, expected->rocm_version));
    return agree;
}

static size_t find_figure(const struct string_map *figures, const char *name)
{
    const struct string_map_entry *entry = string_map_find(figures, name, strlen(name));
    for (size_t i = 0; i < figures->count && !entry; i++)
        if (strcasecmp(figures->entries[i].key, name) == 0)
            entry = &figures->entries[i];
    return entry ? (size_t)(entry - figures->entries) : NO_FIGURE;
}

static void add_note(struct verdict *verdict, const char *lead, struct short_list *names)
{
    OWNED char *list = short_list_release(names);
    if (names->count > 0)
        string_list_take(&verdict->notes, format_string("%s: %s.", lead, list));
}

static void choose_gates(struct baseline_comparison *comparison, struct tolerances *tolerances,
                         const struct definitions *more)
{
    const struct string_map *expected = &comparison->expected->figures, *found = &comparison->found->figures;
    const struct device_list *devices = &comparison->expected->devices;
    struct catalog *catalog = catalog_create(devices->count == 1 ? devices->items[0].arch : NULL, more);
    struct short_list ungated = {.limit = NAMED_COUNTER_LIMIT}, unknown = {.limit = NAMED_COUNTER_LIMIT};
    comparison->calls_gate = tolerances_gate(tolerances, catalog, more, CALLS_FIGURE);
    for (size_t i = 0; i < expected->count; i++) {
        comparison->gates[i] = tolerances_gate(tolerances, catalog, more, expected->entries[i].key);
        comparison->found_figures[i] = find_figure(found, expected->entries[i].key);
        if (!comparison->gates[i].is_on)
            short_list_add(&ungated, expected->entries[i].key);
    }
    for (size_t i = 0; i < tolerances->named_count; i++)
        if (!tolerances->named[i].was_used && tolerances->named[i].failure)
            check_case_add(
                verdict_add_case(comparison->verdict, format_string("--tolerance %s", tolerances->named[i].figure)),
                OUTCOME_UNJUDGED, "%s", tolerances->named[i].failure);
    for (size_t i = 0; i < found->count; i++)
        if (find_figure(expected, found->entries[i].key) == NO_FIGURE)
            short_list_add(&unknown, found->entries[i].key);
    add_note(comparison->verdict, "Not compared, as they vary between runs, unless --tolerance NAME=PCT asks for it",
             &ungated);
    add_note(comparison->verdict, "Not compared, as the baseline lacks them", &unknown);
    catalog_destroy(catalog);
}

static void compare_figure(struct check_case *check_case, const char *name, const struct gate *gate,
                           long double expected, long double found)
{
    if (gate_passes(gate, expected, found))
        return;
    bool is_better = gate->free_way == (found > expected ? BETTER_HIGHER : BETTER_LOWER);
    check_case->has_improved |= is_better;
    SCOPED(text) change = {0};
    if (is_better && expected != 0)
        text_format(&change, " (%+.1Lf%%)", 100 * (found - expected) / fabsl(expected));
    else if (expected != 0)
        text_format(&change, " (%+.1Lf%%; %+.3g%% allowed)", 100 * (found - expected) / fabsl(expected),
                    found > expected ? gate->rise_percent : -gate->fall_percent);
    const char *unit = strcmp(name, TIME_VALUE) == 0 ? " ns" : "";
    check_case_add(check_case, is_better ? OUTCOME_PASSED : OUTCOME_FAILED, "%s%s is %s%s, and was %s%s%s",
                   is_better ? "better: " : "", name, format_figure(found).text, unit, format_figure(expected).text,
                   unit, text_string(&change));
}

/* By how much the figure of that name rose in the launch at hand; NaN if a side lacks it. */
static long double rise_of(const struct baseline_comparison *comparison, const struct baseline_launch *expected,
                           const char *name)
{
    size_t figure = find_figure(&comparison->expected->figures, name);
    for (size_t i = 0; i < expected->median_count; i++)
        if (expected->medians[i].figure == figure && comparison->found_figures[figure] != NO_FIGURE)
            return comparison->values[comparison->found_figures[figure]] - expected->medians[i].value;
    return NAN;
}

/* Hits may rise as far as they replace misses, and fall as far as misses do not replace them. */
static struct gate gate_of_hits(struct gate gate, long double expected, long double found, long double misses_rise)
{
    long double harm = found > expected ? fmaxl(found - expected + misses_rise, 0) : -fmaxl(misses_rise, 0);
    if (!isnan(misses_rise) && gate_passes(&gate, expected, expected + harm))
        gate.free_way = found > expected ? BETTER_HIGHER : BETTER_LOWER;
    return gate;
}

/* Returns how many were compared. */
static size_t compare_medians(struct baseline_comparison *comparison, struct check_case *check_case,
                              const struct baseline_launch *found, const struct baseline_launch *expected)
{
    for (size_t i = 0; i < comparison->found->figures.count; i++)
        comparison->values[i] = NAN;
    for (size_t i = 0; i < found->median_count; i++)
        comparison->values[found->medians[i].figure] = found->medians[i].value;

    struct short_list missing = {.limit = NAMED_COUNTER_LIMIT};
    size_t compared = 0;
    for (size_t i = 0; i < expected->median_count; i++) {
        size_t figure = expected->medians[i].figure, place = comparison->found_figures[figure];
        const char *name = comparison->expected->figures.entries[figure].key;
        if (!comparison->gates[figure].is_on)
            continue;
        if (place == NO_FIGURE || isnan(comparison->values[place])) {
            short_list_add(&missing, name);
            continue;
        }
        long double before = expected->medians[i].value, now = comparison->values[place];
        struct gate gate = comparison->gates[figure];
        const char *misses = comparison->is_one_sided && gate.free_way == BETTER_NEITHER ? misses_beside(name) : NULL;
        if (misses)
            gate = gate_of_hits(gate, before, now, rise_of(comparison, expected, misses));
        compare_figure(check_case, name, &gate, before, now);
        compared++;
    }
    OWNED char *names = short_list_release(&missing);
    if (missing.count > 0)
        check_case_add(check_case, OUTCOME_UNJUDGED,
                       "%s %s missing: counted for this kernel in the baseline, but not %sin this run", names,
                       missing.count == 1 ? "is" : "are", found->polluted > 0 ? "cleanly " : "");
    return compared;
}

static struct check_case *add_case(struct baseline_comparison *comparison, const struct baseline_launch *launch)
{
    OWNED char *name = describe_launch(launch->kernel, launch->grid_size, launch->workgroup_size);
    bool has_models = comparison->expected->devices.count > 1;
    return verdict_add_case(comparison->verdict, format_string("%s%s%s", name, has_models ? ", on " : "",
                                                               has_models ? launch->device.arch : ""));
}

static void compare_launches(struct baseline_comparison *comparison, const struct baseline_launch *found,
                             const struct baseline_launch *expected)
{
    struct check_case *check_case = add_case(comparison, found);
    if (comparison->is_whole)
        compare_figure(check_case, CALLS_FIGURE, &comparison->calls_gate, expected->calls, found->calls);
    size_t compared = compare_medians(comparison, check_case, found, expected);
    comparison->compared += compared;
    if (expected->lacks_clean_counts)
        check_case_add(
            check_case, OUTCOME_UNJUDGED,
            "the baseline has some of its counts only from flagged dispatches; make it anew, with the GPU to itself");
    if (check_case->outcome == OUTCOME_PASSED)
        check_case_add(check_case, OUTCOME_PASSED, "%" PRIu64 " call%s; %zu figure%s within tolerance%s", found->calls,
                       plural(found->calls), compared, plural(compared), check_case->has_improved ? " or better" : "");
    OWNED char *pollution = describe_pollution(found->polluted);
    if (found->polluted > 0)
        check_case_add(check_case, OUTCOME_PASSED, "%s", pollution);
}

/* Whether `launches[at]`, or the launch before it, is of that kernel. */
static bool has_kernel_near(const struct baseline *baseline, size_t at, const char *kernel)
{
    return (at < baseline->launch_count && strcmp(baseline->launches[at].kernel, kernel) == 0) ||
           (at > 0 && strcmp(baseline->launches[at - 1].kernel, kernel) == 0);
}

static void report_unpaired(struct baseline_comparison *comparison, const struct baseline_launch *launch, bool is_new,
                            bool kernel_is_in_both)
{
    *(is_new ? &comparison->has_new_kernel : &comparison->has_vanished_kernel) |= !kernel_is_in_both;
    if (kernel_is_in_both && (launch->grid_size == 0 || launch->workgroup_size == 0) && !comparison->verdict->whole_run)
        verdict_set_unsound(
            comparison->verdict,
            "some dispatches of the %s have no grid or workgroup size, so their launch shape is unknown",
            is_new ? "result" : "baseline");
    check_case_add(add_case(comparison, launch), comparison->is_whole ? OUTCOME_FAILED : OUTCOME_UNJUDGED,
                   "%s %s: %" PRIu64 " call%s %s", is_new ? "new" : "vanished",
                   kernel_is_in_both ? "launch shape" : "kernel", launch->calls, plural(launch->calls),
                   is_new ? "now, and none in the baseline" : "in the baseline, and none now");
}

static int order_of(const struct baseline_launch *found, const struct baseline_launch *expected)
{
    int order = launches_compare(found, expected);
    if (order != 0 || !*found->device.arch || !*expected->device.arch ||
        is_same_model(&found->device, &expected->device))
        return order;
    return models_compare(&found->device, &expected->device);
}

static void compare_all_launches(struct baseline_comparison *comparison)
{
    const struct baseline *found = comparison->found, *expected = comparison->expected;
    for (size_t here = 0, there = 0; here < found->launch_count || there < expected->launch_count;) {
        int order = here == found->launch_count       ? 1
                    : there == expected->launch_count ? -1
                                                      : order_of(&found->launches[here], &expected->launches[there]);
        if (order == 0)
            compare_launches(comparison, &found->launches[here], &expected->launches[there]);
        else if (order < 0)
            report_unpaired(comparison, &found->launches[here], true,
                            has_kernel_near(expected, there, found->launches[here].kernel));
        else
            report_unpaired(comparison, &expected->launches[there], false,
                            has_kernel_near(found, here, expected->launches[there].kernel));
        here += order <= 0;
        there += order >= 0;
    }
}

static struct vocabulary *vocabulary_of(const struct baseline *baseline, const struct string_list *files,
                                        struct problems *problems)
{
    return baseline->results ? vocabulary_create(baseline->results, files, problems) : NULL;
}

static void derive_named(struct baseline *found, struct baseline *expected, struct tolerances *tolerances,
                         const struct string_list *files, struct problems *problems)
{
    struct baseline *sides[] = {expected, found};
    struct vocabulary *vocabularies[] = {vocabulary_of(expected, files, problems),
                                         vocabulary_of(found, files, problems)};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        size_t source = vocabularies[side] ? side : !side;
        for (size_t i = 0; i < tolerances->named_count; i++) {
            struct named_tolerance *named = &tolerances->named[i];
            char *failure = baseline_derive(sides[side], named->figure, sides[source]->results, vocabularies[source]);
            if (side == 0)
                named->failure = failure;
            else
                free(failure);
        }
    }
    vocabulary_destroy(vocabularies[0]);
    vocabulary_destroy(vocabularies[1]);
}

static void add_advice(struct verdict *verdict, const struct baseline_comparison *comparison)
{
    bool has_improved = false;
    for (size_t i = 0; i < verdict->case_count; i++)
        has_improved |= verdict->cases[i]->has_improved;
    if (comparison->has_new_kernel && comparison->has_vanished_kernel)
        string_list_add(&verdict->notes, "If a kernel was renamed, --match OLD=NEW compares the two.");
    if (verdict_outcome(verdict) == OUTCOME_FAILED)
        string_list_add(&verdict->notes, "If the change is intended, --update writes a new baseline file.");
    else if (has_improved)
        string_list_add(&verdict->notes,
                        "To hold later runs to the better figures, --update writes a new baseline file.");
}

bool compare_with_baseline(struct baseline *found, struct baseline *expected, struct tolerances *tolerances,
                           const struct string_list *files, struct verdict *verdict, struct problems *problems)
{
    SCOPED(definitions) more = {0};
    if (!read_definitions(&more, files, problems))
        return false;
    for (size_t i = 0; i < found->gaps.count; i++)
        verdict_set_unsound(verdict, "%s", found->gaps.items[i]);
    for (size_t i = 0; i < expected->gaps.count; i++)
        verdict_set_unsound(verdict, "the baseline %s", expected->gaps.items[i]);
    if (!compare_machines(found, expected, verdict))
        return true;

    bool asks_for_calls = false;
    for (size_t i = 0; i < tolerances->named_count; i++)
        asks_for_calls |= strcasecmp(tolerances->named[i].figure, CALLS_FIGURE) == 0;
    if (tolerances->named_count > 0)
        derive_named(found, expected, tolerances, files, problems);
    OWNED struct gate *gates = allocate(expected->figures.count, sizeof *gates);
    OWNED size_t *found_figures = allocate(expected->figures.count, sizeof *found_figures);
    OWNED long double *values = allocate(found->figures.count, sizeof *values);
    struct baseline_comparison comparison = {found,
                                             expected,
                                             verdict,
                                             .gates = gates,
                                             .found_figures = found_figures,
                                             .values = values,
                                             .is_one_sided = tolerances->is_one_sided,
                                             .is_whole = !verdict->whole_run};
    choose_gates(&comparison, tolerances, &more);
    compare_all_launches(&comparison);
    if (comparison.compared == 0 && verdict_outcome(verdict) == OUTCOME_PASSED && !asks_for_calls)
        verdict_set_unsound(verdict, "no counter was compared: count some that repeat, such as -c instructions,memory, "
                                     "or gate another with --tolerance NAME=PCT");
    add_advice(verdict, &comparison);
    return true;
}
