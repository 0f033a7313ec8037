#include "cli/results/filter.h"

#include "common/memory.h"
#include "common/settings.h"

#include <stdlib.h>
#include <string.h>

bool filter_init(struct filter *filter, const struct settings *settings, const struct results_description *description,
                 struct problems *problems)
{
    const struct {
        enum setting setting;
        bool is_possible;
        const char *lack;
    } needs[] = {
        {SETTING_KERNELS, true, NULL},
        {SETTING_EXCLUDE_KERNELS, true, NULL},
        {SETTING_REGIONS, description->has_regions, "roctx ranges"},
        {SETTING_DISPATCHES, description->has_field[FIELD_DISPATCH_ID], "Dispatch_ID"},
        {SETTING_ITERATIONS, !description->is_summary, "single dispatches"},
        {SETTING_GPUS, description->has_field[FIELD_GPU_ID], "GPU_ID"},
        {SETTING_RANKS, description->has_field[FIELD_RANK], "MPI ranks"},
    };
    if (!settings)
        return true;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (!settings->given[needs[i].setting])
            continue;
        filter->is_active = true;
        if (!needs[i].is_possible) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s cannot apply: %s records no %s",
                         setting_specs[needs[i].setting].option, description->path, needs[i].lack);
            return false;
        }
    }
    if (!filter->is_active)
        return true;
    struct selection_spec spec = settings_selection(settings);
    number_set_parse(&filter->ranks, settings->given[SETTING_RANKS]);
    return selection_create(&filter->selection, &spec, problems);
}

void filter_release(struct filter *filter)
{
    selection_destroy(&filter->selection);
    number_set_destroy(&filter->ranks);
    string_map_destroy(&filter->runs);
    free(filter->takes_kernel);
    free(filter->last_region);
}

static bool takes_region(struct filter *filter, const char *region)
{
    if (!filter->selection.regions)
        return true;
    if (!filter->last_region || strcmp(filter->last_region, region) != 0) {
        free(filter->last_region);
        filter->last_region = copy_string(region);
        filter->takes_last_region = selection_takes_region(&filter->selection, *region ? region : NULL);
    }
    return filter->takes_last_region;
}

static bool takes_iteration(struct filter *filter, const struct record *dispatch, size_t source)
{
    if (filter->selection.iterations.count == 0)
        return true;
    uint64_t key[] = {source,
                      dispatch->numbers[FIELD_RANK].count,
                      dispatch->numbers[FIELD_PID].count,
                      dispatch->kernel_index,
                      dispatch->calls,
                      hash_bytes(dispatch->host, strlen(dispatch->host)),
                      hash_bytes(dispatch->run, strlen(dispatch->run))};
    return number_set_contains(&filter->selection.iterations,
                               ++string_map_insert(&filter->runs, key, sizeof key, NULL)->number);
}

static bool takes_cell(const struct number_set *set, const struct cell *cell)
{
    return set->count == 0 || (cell->kind != CELL_EMPTY && number_set_contains(set, cell->count));
}

bool filter_takes(struct filter *filter, const struct record *dispatch, uint64_t gpu_index, size_t source)
{
    if (!filter->is_active)
        return true;
    while (filter->kernel_count <= dispatch->kernel_index)
        *APPEND(filter->takes_kernel, filter->kernel_count) =
            selection_takes_kernel(&filter->selection, dispatch->kernel);
    return filter->takes_kernel[dispatch->kernel_index] && takes_region(filter, dispatch->region) &&
           takes_iteration(filter, dispatch, source) &&
           takes_cell(&filter->selection.dispatches, &dispatch->numbers[FIELD_DISPATCH_ID]) &&
           takes_cell(&filter->ranks, &dispatch->numbers[FIELD_RANK]) &&
           takes_cell(&filter->selection.gpus,
                      &(struct cell){.kind = dispatch->numbers[FIELD_GPU_ID].kind, .count = gpu_index});
}
