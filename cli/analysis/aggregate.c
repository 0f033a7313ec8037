#include "cli/analysis/aggregate_inside.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"

/* What a string_map and the allocator spend on an entry, roughly. */
enum { ENTRY_OVERHEAD = 160 };
/* The share of the memory budget that single values may take on top of it. */
enum { VALUES_SHARE = 8 };

struct shape_key {
    uint64_t group, kernel, grid_size, workgroup_size;
    const struct device *device;
};

struct aggregate *aggregate_create(const struct results *results, const struct aggregate_options *options)
{
    struct aggregate *aggregate = allocate(1, sizeof *aggregate);
    aggregate->description = results_describe(results);
    aggregate->options = *options;
    if (options->memory_budget == 0)
        aggregate->options.memory_budget = AGGREGATE_MEMORY_BUDGET;
    aggregate->values.budget = aggregate->options.memory_budget / VALUES_SHARE;
    aggregate->counter_count = options->times_only ? 0 : aggregate->description->counter_count;
    aggregate->channel_offsets = allocate(aggregate->counter_count, sizeof *aggregate->channel_offsets);
    for (size_t i = 0; i < aggregate->counter_count; i++) {
        size_t channels = aggregate->description->counters[i].channel_count;
        aggregate->channel_offsets[i] = aggregate->channel_sum_count;
        /* A block is the number of dispatches that had the channels, and then their sums. */
        aggregate->channel_sum_count += channels > 0 ? 1 + channels : 0;
    }
    return aggregate;
}

static void sums_destroy(const struct aggregate *aggregate, struct shape *shape)
{
    for (size_t i = 0; shape->distributions && i < aggregate->counter_count; i++)
        distribution_destroy(&shape->distributions[i]);
    distribution_destroy(&shape->times.distribution);
    free(shape->distributions);
    free(shape->counters);
    free(shape->channel_sums);
    free(shape->squared_deviations);
    free(shape);
}

void shape_destroy(const struct aggregate *aggregate, struct shape *shape)
{
    if (shape->drawn)
        sums_destroy(aggregate, shape->drawn);
    sums_destroy(aggregate, shape);
}

/* A part borrows its shape. */
void group_destroy(const struct aggregate *aggregate, struct group *group)
{
    for (size_t i = 0; i < group->shape_count && !group->whole; i++)
        shape_destroy(aggregate, group->shapes[i]);
    if (group->shape_count > 1)
        distribution_destroy(&group->times.distribution);
    if (!group->whole)
        free(group->shapes);
    free(group->parts);
    free(group->name);
    free(group->detail);
    free(group);
}

void aggregate_destroy(struct aggregate *aggregate)
{
    if (!aggregate)
        return;
    for (size_t i = 0; i < aggregate->part_count; i++)
        group_destroy(aggregate, aggregate->parts[i]);
    for (size_t i = 0; i < aggregate->group_count; i++)
        group_destroy(aggregate, aggregate->groups[i]);
    string_map_destroy(&aggregate->groups_by_key);
    string_map_destroy(&aggregate->shapes_by_key);
    string_map_destroy(&aggregate->places);
    value_store_destroy(&aggregate->values);
    free(aggregate->groups);
    free(aggregate->parts);
    free(aggregate->channel_offsets);
    free(aggregate);
}

static int64_t number_of(const struct record *dispatch, enum field field, bool is_wanted)
{
    return is_wanted && dispatch->numbers[field].kind != CELL_EMPTY ? (int64_t)dispatch->numbers[field].count : -1;
}

static const char *place_of(struct aggregate *aggregate, const char *name, bool is_wanted)
{
    return is_wanted && name && *name ? string_map_insert(&aggregate->places, name, strlen(name), NULL)->key : NULL;
}

struct group_identity group_identify(struct aggregate *aggregate, const struct record *dispatch)
{
    enum grouping by = aggregate->options.grouping;
    bool is_single = by == GROUP_BY_DISPATCH, has_gpu = is_single || by == GROUP_BY_GPU;
    const char *process = place_of(aggregate, dispatch->process, is_single || by == GROUP_BY_PROCESS);
    bool has_process = !process && (is_single || by == GROUP_BY_PROCESS);
    return (struct group_identity){
        .kernel = is_single || by == GROUP_BY_KERNEL || by == GROUP_BY_SHAPE ? dispatch->kernel : NULL,
        .rank = number_of(dispatch, FIELD_RANK, has_process || by == GROUP_BY_RANK),
        .where = {.dispatch = number_of(dispatch, FIELD_DISPATCH_ID, is_single),
                  .gpu = number_of(dispatch, FIELD_GPU_ID, has_gpu),
                  .pid = number_of(dispatch, FIELD_PID, has_process),
                  .host = place_of(aggregate, dispatch->host, has_process || has_gpu),
                  .run = place_of(aggregate, dispatch->run, has_process),
                  .process = process}};
}

struct group *group_create(struct aggregate *aggregate, const struct record *dispatch)
{
    enum grouping grouping = aggregate->options.grouping;
    struct group_identity identity = group_identify(aggregate, dispatch);
    struct group *group = allocate(1, sizeof *group);
    *group = (struct group){.kernel = identity.kernel, .rank = identity.rank, .where = identity.where};
    if (grouping == GROUP_BY_SITE || grouping == GROUP_BY_REGION)
        group->name = copy_string(grouping == GROUP_BY_SITE ? dispatch->call_site : dispatch->region);
    const char *name = group->name ? group->name : dispatch->kernel;
    aggregate->bytes += sizeof *group + 2 * strlen(name) + ENTRY_OVERHEAD;
    return group;
}

static struct group *add_group(struct aggregate *aggregate, const struct record *dispatch)
{
    return *APPEND(aggregate->groups, aggregate->group_count) = group_create(aggregate, dispatch);
}

/* The group's place in the order of appearance. By shape, a group is made with its shape instead. */
static uint64_t find_group(struct aggregate *aggregate, const struct record *dispatch)
{
    enum grouping grouping = aggregate->options.grouping;
    struct group_identity identity;
    int64_t rank = number_of(dispatch, FIELD_RANK, true);
    struct slice key = {(const char *)&identity, sizeof identity};
    if (grouping == GROUP_BY_KERNEL)
        key = (struct slice){(const char *)&dispatch->kernel_index, sizeof dispatch->kernel_index};
    else if (grouping == GROUP_BY_RANK)
        key = (struct slice){(const char *)&rank, sizeof rank};
    else if (grouping == GROUP_BY_SITE || grouping == GROUP_BY_REGION)
        key = slice_of(grouping == GROUP_BY_SITE ? dispatch->call_site : dispatch->region);
    else
        identity = group_identify(aggregate, dispatch);
    bool added;
    const struct string_map_entry *entry = string_map_insert(&aggregate->groups_by_key, key.text, key.length, &added);
    if (added)
        add_group(aggregate, dispatch);
    return entry - aggregate->groups_by_key.entries;
}

struct shape *shape_create(struct aggregate *aggregate, const struct record *dispatch)
{
    struct shape *shape = allocate(1, sizeof *shape);
    *shape = (struct shape){.kernel = dispatch->kernel,
                            .kernel_index = dispatch->kernel_index,
                            .grid_size = dispatch->numbers[FIELD_GRID_SIZE].count,
                            .workgroup_size = dispatch->numbers[FIELD_WORKGROUP_SIZE].count,
                            .device = dispatch->device};
    size_t count = aggregate->counter_count;
    if (count > 0) {
        shape->counters = allocate(count, sizeof *shape->counters);
        shape->channel_sums = allocate(aggregate->channel_sum_count, sizeof *shape->channel_sums);
    }
    if (count > 0 && aggregate->options.medians)
        shape->distributions = allocate(count, sizeof *shape->distributions);
    aggregate->bytes += sizeof *shape + ENTRY_OVERHEAD + aggregate->channel_sum_count * sizeof *shape->channel_sums +
                        count * (sizeof *shape->counters + (shape->distributions ? sizeof *shape->distributions : 0));
    return shape;
}

struct shape *aggregate_find_drawn(struct aggregate *aggregate, struct shape *shape)
{
    if (!shape->drawn) {
        shape->drawn = shape_create(aggregate, &(struct record){0});
        shape->drawn->squared_deviations = allocate(aggregate->counter_count, sizeof(double));
    }
    return shape->drawn;
}

struct shape *aggregate_find_shape(struct aggregate *aggregate, const struct record *dispatch, bool is_mixed)
{
    enum grouping grouping = aggregate->options.grouping;
    bool by_shape = grouping == GROUP_BY_SHAPE, keeps_kernel = by_shape || grouping == GROUP_BY_KERNEL;
    /* The usual groups need no look-up of their own. */
    struct shape_key key = {.group = keeps_kernel                ? 0
                                     : grouping == GROUP_BY_RANK ? (uint64_t)number_of(dispatch, FIELD_RANK, true)
                                                                 : find_group(aggregate, dispatch),
                            .kernel = dispatch->kernel_index,
                            .grid_size = dispatch->numbers[FIELD_GRID_SIZE].count,
                            .workgroup_size = dispatch->numbers[FIELD_WORKGROUP_SIZE].count,
                            .device = dispatch->device};
    struct string_map_entry *entry = is_mixed ? NULL : string_map_find(&aggregate->shapes_by_key, &key, sizeof key);
    if (entry)
        return entry->pointer;

    uint64_t place = by_shape ? 0 : find_group(aggregate, dispatch);
    /* A kernel needs one shape anyway. */
    bool is_first = keeps_kernel && !by_shape && aggregate->groups[place]->shape_count == 0;
    bool mixed = is_mixed || (!is_first && aggregate->bytes > aggregate->options.memory_budget);
    if (mixed) {
        key.grid_size = key.workgroup_size = UINT64_MAX;
        key.kernel = keeps_kernel ? key.kernel : UINT64_MAX;
    }
    entry = string_map_insert(&aggregate->shapes_by_key, &key, sizeof key, NULL);
    if (entry->pointer)
        return entry->pointer;
    struct shape *shape = entry->pointer = shape_create(aggregate, dispatch);
    if (mixed) {
        shape->mixed = true;
        shape->grid_size = shape->workgroup_size = 0;
        shape->kernel = keeps_kernel ? shape->kernel : NULL;
    }
    struct group *group = by_shape ? add_group(aggregate, dispatch) : aggregate->groups[place];
    return *APPEND(group->shapes, group->shape_count) = shape;
}

void aggregate_add(struct aggregate *aggregate, const struct record *dispatch)
{
    struct shape *shape = aggregate->options.grouping == GROUP_BY_DISPATCH
                              ? aggregate_find_dispatch(aggregate, dispatch)
                              : aggregate_find_shape(aggregate, dispatch, false);
    if (shape)
        shape_add(aggregate, shape, dispatch);
}

bool kernel_is_runtimes_own(const char *kernel)
{
    return strncmp(kernel, RUNTIME_KERNEL_PREFIX, strlen(RUNTIME_KERNEL_PREFIX)) == 0;
}
