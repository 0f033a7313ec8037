#include "cli/results/filter.h"

#include "common/memory.h"
#include "common/settings.h"
#include "common/text.h"

#include <string.h>

struct kernel_choice {
    bool is_made, takes;
};

bool filter_init(struct record_filter *filter, const struct settings *settings,
                 const struct results_description *description, struct problems *problems)
{
    const struct {
        enum setting setting;
        bool is_possible;
        const char *lack;
    } needs[] = {
        {SETTING_REGIONS, description->has_field[FIELD_REGION], "roctx ranges"},
        {SETTING_DISPATCHES, description->has_field[FIELD_DISPATCH_ID], "Dispatch_ID"},
        {SETTING_ITERATIONS, !description->is_summary, "single dispatches"},
        {SETTING_GPUS, description->has_field[FIELD_GPU_ID] || (description->kinds & KIND_BIT(RECORD_COPY)), "GPU_ID"},
        {SETTING_RANKS, description->has_field[FIELD_RANK], "MPI ranks"},
    };
    if (!settings)
        return true;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (settings->given[needs[i].setting] && !needs[i].is_possible) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s cannot apply: %s records no %s",
                         setting_specs[needs[i].setting].option, description->path, needs[i].lack);
            return false;
        }
    }
    struct selection_spec spec = settings_selection(settings);
    return selection_create(&filter->selection, &spec, problems);
}

void filter_release(struct record_filter *filter)
{
    selection_destroy(&filter->selection);
    string_map_destroy(&filter->runs);
    free(filter->kernels);
    free(filter->last_region);
}

static bool takes_region(struct record_filter *filter, const char *region)
{
    if (!same_string(filter->last_region, region)) {
        free(filter->last_region);
        filter->last_region = copy_string(region);
        filter->takes_last_region = selection_takes_region(&filter->selection, region);
    }
    return filter->takes_last_region;
}

static uint64_t *runs_of(struct record_filter *filter, const struct record *record, size_t source)
{
    uint64_t key[] = {source,
                      (uintptr_t)record->process,
                      record->numbers[FIELD_RANK].count,
                      record->numbers[FIELD_PID].count,
                      record->kernel_index,
                      record->is_later_pass,
                      hash_bytes(record->host, strlen(record->host)),
                      hash_bytes(record->run, strlen(record->run))};
    return &string_map_insert(&filter->runs, key, sizeof key, NULL)->number;
}

bool filter_takes_other(struct record_filter *filter, const struct record *record)
{
    return selection_takes_cell(&filter->selection.ranks, record->numbers[FIELD_RANK]) &&
           (!filter->selection.regions || takes_region(filter, record->region));
}

bool filter_takes(struct record_filter *filter, const struct record *record, uint64_t gpu_index, size_t source)
{
    const struct selection *selection = &filter->selection;
    while (filter->kernel_count <= record->kernel_index)
        APPEND(filter->kernels, filter->kernel_count)->is_made = false;
    struct kernel_choice *choice = &filter->kernels[record->kernel_index];
    if (!choice->is_made)
        *choice = (struct kernel_choice){true, selection_takes_kernel(selection, record->kernel)};
    if (!choice->takes || !selection_takes_cell(&selection->ranks, record->numbers[FIELD_RANK]))
        return false;
    struct selection_candidate candidate = {.is_in_region = !selection->regions || takes_region(filter, record->region),
                                            .id = record->numbers[FIELD_DISPATCH_ID],
                                            .gpu = {record->numbers[FIELD_GPU_ID].kind, .count = gpu_index}};
    uint64_t *runs = selection->iterations.count > 0 ? runs_of(filter, record, source) : &(uint64_t){0};
    return selection_judge(selection, &candidate, runs) == SELECTION_TAKES;
}
