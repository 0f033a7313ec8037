#include "record/selection.h"

#include "common/memory.h"
#include "common/settings.h"
#include "common/string_list.h"
#include "common/text.h"

struct selection_spec settings_selection(const struct settings *settings)
{
    return (struct selection_spec){
        .kernels = settings->given[SETTING_KERNELS],
        .exclude_kernels = settings->given[SETTING_EXCLUDE_KERNELS],
        .regions = settings->given[SETTING_REGIONS],
        .dispatches = settings->given[SETTING_DISPATCHES],
        .iterations = settings->given[SETTING_ITERATIONS],
        .gpus = settings->given[SETTING_GPUS],
        .ranks = settings->given[SETTING_RANKS],
    };
}

bool selection_specs_equal(const struct selection_spec *a, const struct selection_spec *b)
{
    return same_string(a->kernels, b->kernels) && same_string(a->exclude_kernels, b->exclude_kernels) &&
           same_string(a->regions, b->regions) && same_string(a->dispatches, b->dispatches) &&
           same_string(a->iterations, b->iterations) && same_string(a->gpus, b->gpus) &&
           same_string(a->ranks, b->ranks);
}

static bool create_pattern(struct name_filter **compiled, const char *option, const char *pattern,
                           struct problems *problems)
{
    *compiled = name_filter_create(option, pattern, problems);
    return *compiled || !pattern;
}

static bool create_set(struct number_set *set, const char *option, const char *text, struct problems *problems)
{
    const char *error = number_set_parse(set, text);
    if (error)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s '%.200s' is no set of numbers: %s", option, text, error);
    return !error;
}

bool selection_create(struct selection *selection, const struct selection_spec *spec, struct problems *problems)
{
    bool parsed = create_pattern(&selection->kernels, "kernels", spec->kernels, problems);
    parsed &= create_pattern(&selection->exclude_kernels, "exclude-kernels", spec->exclude_kernels, problems);
    parsed &= create_pattern(&selection->regions, "regions", spec->regions, problems);
    parsed &= create_set(&selection->dispatches, "dispatches", spec->dispatches, problems);
    parsed &= create_set(&selection->iterations, "iterations", spec->iterations, problems);
    parsed &= create_set(&selection->gpus, "gpus", spec->gpus, problems);
    parsed &= create_set(&selection->ranks, "ranks", spec->ranks, problems);
    return parsed;
}

void selection_destroy(struct selection *selection)
{
    name_filter_destroy(selection->kernels);
    name_filter_destroy(selection->exclude_kernels);
    name_filter_destroy(selection->regions);
    number_set_destroy(&selection->dispatches);
    number_set_destroy(&selection->iterations);
    number_set_destroy(&selection->gpus);
    number_set_destroy(&selection->ranks);
    *selection = (struct selection){0};
}

bool selection_takes_kernel(const struct selection *selection, const char *name)
{
    return (!selection->kernels || name_filter_takes(selection->kernels, name, true)) &&
           !(selection->exclude_kernels && name_filter_takes(selection->exclude_kernels, name, false));
}

bool selection_takes_region(const struct selection *selection, const char *region)
{
    if (!selection->regions)
        return true;
    if (!region || !*region)
        return false;
    SCOPED(string_list) ranges = {0};
    string_list_add(&ranges, region);
    string_list_split(&ranges, region, "/");
    for (size_t i = 0; i < ranges.count; i++)
        if (name_filter_takes(selection->regions, ranges.items[i], true))
            return true;
    return false;
}

static bool is_past(const struct number_set *set, uint64_t number)
{
    for (size_t i = 0; i < set->count; i++)
        if (number <= set->ranges[i].last)
            return false;
    return set->count > 0;
}

enum selection_verdict selection_judge(const struct selection *selection, const struct selection_candidate *candidate,
                                       uint64_t *runs)
{
    if ((selection->regions && !candidate->is_in_region) || !selection_takes_cell(&selection->gpus, candidate->gpu))
        return SELECTION_LEAVES;
    ++*runs;
    if (selection_takes_cell(&selection->dispatches, candidate->id) &&
        number_set_contains(&selection->iterations, *runs))
        return SELECTION_TAKES;
    bool is_over = is_past(&selection->dispatches, candidate->id.count) || is_past(&selection->iterations, *runs);
    return is_over ? SELECTION_IS_OVER : SELECTION_LEAVES;
}
