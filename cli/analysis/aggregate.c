#include "cli/analysis/aggregate_inside.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"

#include <inttypes.h>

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

static void shape_destroy(const struct aggregate *aggregate, struct shape *shape)
{
    if (shape->drawn)
        sums_destroy(aggregate, shape->drawn);
    sums_destroy(aggregate, shape);
}

/* A part borrows its shape. */
static void group_destroy(const struct aggregate *aggregate, struct group *group)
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

/* What sets a group apart, but for a site's or a region's text. It has no padding, and so serves as a key. */
struct identity {
    const char *kernel;
    int64_t rank;
    struct whereabouts where;
};

static struct identity identify(struct aggregate *aggregate, const struct record *dispatch)
{
    enum grouping by = aggregate->options.grouping;
    bool is_single = by == GROUP_BY_DISPATCH, has_gpu = is_single || by == GROUP_BY_GPU;
    const char *process = place_of(aggregate, dispatch->process, is_single || by == GROUP_BY_PROCESS);
    bool has_process = !process && (is_single || by == GROUP_BY_PROCESS);
    return (struct identity){.kernel =
                                 is_single || by == GROUP_BY_KERNEL || by == GROUP_BY_SHAPE ? dispatch->kernel : NULL,
                             .rank = number_of(dispatch, FIELD_RANK, has_process || by == GROUP_BY_RANK),
                             .where = {.dispatch = number_of(dispatch, FIELD_DISPATCH_ID, is_single),
                                       .gpu = number_of(dispatch, FIELD_GPU_ID, has_gpu),
                                       .pid = number_of(dispatch, FIELD_PID, has_process),
                                       .host = place_of(aggregate, dispatch->host, has_process || has_gpu),
                                       .run = place_of(aggregate, dispatch->run, has_process),
                                       .process = process}};
}

static struct group *group_create(struct aggregate *aggregate, const struct record *dispatch)
{
    enum grouping grouping = aggregate->options.grouping;
    struct identity identity = identify(aggregate, dispatch);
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
    if (grouping == GROUP_BY_SHAPE)
        return 0;
    struct identity identity;
    int64_t rank = number_of(dispatch, FIELD_RANK, true);
    struct slice key = {(const char *)&identity, sizeof identity};
    if (grouping == GROUP_BY_KERNEL)
        key = (struct slice){(const char *)&dispatch->kernel_index, sizeof dispatch->kernel_index};
    else if (grouping == GROUP_BY_RANK)
        key = (struct slice){(const char *)&rank, sizeof rank};
    else if (grouping == GROUP_BY_SITE || grouping == GROUP_BY_REGION)
        key = slice_of(grouping == GROUP_BY_SITE ? dispatch->call_site : dispatch->region);
    else
        identity = identify(aggregate, dispatch);
    bool added;
    const struct string_map_entry *entry = string_map_insert(&aggregate->groups_by_key, key.text, key.length, &added);
    if (added)
        add_group(aggregate, dispatch);
    return entry - aggregate->groups_by_key.entries;
}

static struct shape *shape_create(struct aggregate *aggregate, const struct record *dispatch)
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
    struct shape_key key = {.group = find_group(aggregate, dispatch),
                            .kernel = dispatch->kernel_index,
                            .grid_size = dispatch->numbers[FIELD_GRID_SIZE].count,
                            .workgroup_size = dispatch->numbers[FIELD_WORKGROUP_SIZE].count,
                            .device = dispatch->device};
    struct string_map_entry *entry = is_mixed ? NULL : string_map_find(&aggregate->shapes_by_key, &key, sizeof key);
    if (entry)
        return entry->pointer;

    bool by_shape = aggregate->options.grouping == GROUP_BY_SHAPE;
    bool keeps_kernel = by_shape || aggregate->options.grouping == GROUP_BY_KERNEL;
    /* A kernel needs one shape anyway. */
    bool is_first = keeps_kernel && !by_shape && aggregate->groups[key.group]->shape_count == 0;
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
    struct group *group = by_shape ? add_group(aggregate, dispatch) : aggregate->groups[key.group];
    return *APPEND(group->shapes, group->shape_count) = shape;
}

static double dispatch_time(const struct group *group)
{
    return group->shapes[0]->times.total_ns;
}

/* Puts `group` at `place` in the heap, or as far below as it belongs. */
static void sink(struct group **heap, size_t count, size_t place, struct group *group)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && dispatch_time(heap[child + 1]) < dispatch_time(heap[child]);
        if (dispatch_time(heap[child]) >= dispatch_time(group))
            break;
        heap[place] = heap[child];
    }
    heap[place] = group;
}

/* Another pass has another PID, and may have had another GPU. */
static struct string_map_entry *dispatch_entry(struct aggregate *aggregate, const struct group *group, bool adds)
{
    struct identity key = {
        group->kernel, group->rank, {.dispatch = group->where.dispatch, .process = group->where.process}};
    return adds ? string_map_insert(&aggregate->groups_by_key, &key, sizeof key, NULL)
                : string_map_find(&aggregate->groups_by_key, &key, sizeof key);
}

static struct shape *find_earlier_dispatch(struct aggregate *aggregate, const struct record *dispatch)
{
    if (aggregate->groups_by_key.count == 0)
        for (size_t i = 0; i < aggregate->group_count; i++)
            dispatch_entry(aggregate, aggregate->groups[i], true)->pointer = aggregate->groups[i]->shapes[0];
    struct identity own = identify(aggregate, dispatch);
    const struct string_map_entry *entry =
        dispatch_entry(aggregate, &(struct group){.kernel = own.kernel, .rank = own.rank, .where = own.where}, false);
    struct shape *shape = entry ? entry->pointer : NULL;
    if (shape && shape->grid_size == dispatch->numbers[FIELD_GRID_SIZE].count)
        return shape;
    aggregate->unmatched_rows++;
    return NULL;
}

/* NULL if there is no room, and all that are kept took longer. */
static struct shape *add_dispatch(struct aggregate *aggregate, const struct record *dispatch)
{
    struct group **heap = aggregate->groups;
    size_t count = aggregate->group_count;
    bool is_full = count >= DISPATCH_LIMIT || aggregate->bytes > aggregate->options.memory_budget;
    if (is_full && aggregate->dropped_dispatches++ == 0)
        for (size_t i = count / 2; i-- > 0;)
            sink(heap, count, i, heap[i]);
    if (is_full && !(dispatch->has_duration && dispatch->duration_ns > dispatch_time(heap[0])))
        return NULL;
    string_map_destroy(&aggregate->groups_by_key);
    struct group *group = is_full ? group_create(aggregate, dispatch) : add_group(aggregate, dispatch);
    struct shape *shape = *APPEND(group->shapes, group->shape_count) = shape_create(aggregate, dispatch);
    if (is_full) {
        group_destroy(aggregate, heap[0]);
        shape->times.total_ns = dispatch->duration_ns;
        sink(heap, count, 0, group);
        shape->times.total_ns = 0;
    }
    return shape;
}

void aggregate_add(struct aggregate *aggregate, const struct record *dispatch)
{
    struct shape *shape = aggregate->options.grouping != GROUP_BY_DISPATCH
                              ? aggregate_find_shape(aggregate, dispatch, false)
                          : dispatch->is_later_pass ? find_earlier_dispatch(aggregate, dispatch)
                                                    : add_dispatch(aggregate, dispatch);
    if (shape)
        shape_add(aggregate, shape, dispatch);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->times.total_ns != b->times.total_ns)
        return a->times.total_ns > b->times.total_ns ? -1 : 1;
    if (a->calls != b->calls)
        return a->calls > b->calls ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    uint64_t grid_a = a->shapes[0]->grid_size, grid_b = b->shapes[0]->grid_size;
    return order ? order : (grid_a > grid_b) - (grid_a < grid_b);
}

static void sort_groups(struct group **groups, size_t count)
{
    if (count > 1)
        qsort(groups, count, sizeof *groups, compare_groups);
}

static void sum_shapes(struct group *group)
{
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct shape *shape = group->shapes[i];
        group->calls += shape->calls;
        group->flagged += shape->flagged;
        group->polluted += shape->polluted;
        times_add(&group->times, shape->times.count, shape->times.total_ns, shape->times.squared_deviations);
        if (group->shape_count == 1)
            group->times.distribution = shape->times.distribution;
        else
            distribution_include(&group->times.distribution, &shape->times.distribution);
    }
}

/* Counter passes may have seen launches that the trace, which gives the calls, did not. */
static void drop_what_was_never_called(struct aggregate *aggregate)
{
    size_t groups = 0;
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *group = aggregate->groups[i];
        size_t shapes = 0;
        for (size_t j = 0; j < group->shape_count; j++) {
            if (group->shapes[j]->calls > 0)
                group->shapes[shapes++] = group->shapes[j];
            else
                shape_destroy(aggregate, group->shapes[j]);
        }
        group->shape_count = shapes;
        if (shapes > 0)
            aggregate->groups[groups++] = group;
        else
            group_destroy(aggregate, group);
    }
    aggregate->group_count = groups;
}

static void note_limits(const struct aggregate *aggregate, struct problems *problems)
{
    if (aggregate->dropped_dispatches > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s has %" PRIu64 " dispatches, and only the longest %zu are listed; select others with "
                     "--kernels or --dispatches, or get every row with pmctap export",
                     aggregate->description->path, aggregate->dropped_dispatches + aggregate->group_count,
                     aggregate->group_count);
    if (aggregate->unmatched_rows > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s has %" PRIu64 " rows of counters from other runs that belong to no listed dispatch; "
                     "--by shape uses them",
                     aggregate->description->path, aggregate->unmatched_rows);
    if (aggregate->mixed_calls > 0)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "%s has more launch shapes than are kept apart, so %" PRIu64 " dispatches of the later ones are "
            "taken together, and the figures that need them apart are left out; select fewer with --kernels or --ranks",
            aggregate->description->path, aggregate->mixed_calls);
}

struct group *const *aggregate_finish(struct aggregate *aggregate, size_t *group_count, struct problems *problems)
{
    drop_what_was_never_called(aggregate);
    for (size_t i = 0; i < aggregate->group_count; i++) {
        for (size_t j = 0; j < aggregate->groups[i]->shape_count; j++)
            shape_weigh_draws(aggregate, aggregate->groups[i]->shapes[j]);
        sum_shapes(aggregate->groups[i]);
    }
    give_names(aggregate->description, aggregate->options.grouping, aggregate->groups, aggregate->group_count);
    find_unlike_work(aggregate->description, aggregate->groups, aggregate->group_count);
    sort_groups(aggregate->groups, aggregate->group_count);
    note_limits(aggregate, problems);
    *group_count = aggregate->group_count;
    return aggregate->groups;
}

struct group *const *aggregate_split(struct aggregate *aggregate, size_t *part_count)
{
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *whole = aggregate->groups[i];
        whole->parts = allocate(whole->shape_count, sizeof *whole->parts);
        for (size_t j = 0; j < whole->shape_count; j++) {
            struct group *part = whole->parts[j] = allocate(1, sizeof *part);
            *part = (struct group){.kernel = whole->shapes[j]->kernel,
                                   .rank = whole->rank,
                                   .where = whole->where,
                                   .shapes = &whole->shapes[j],
                                   .shape_count = 1,
                                   .whole = whole};
            sum_shapes(*APPEND(aggregate->parts, aggregate->part_count) = part);
        }
        give_names(aggregate->description, GROUP_BY_SHAPE, whole->parts, whole->shape_count);
        sort_groups(whole->parts, whole->shape_count);
    }
    sort_groups(aggregate->parts, aggregate->part_count);
    *part_count = aggregate->part_count;
    return aggregate->parts;
}

bool kernel_is_runtimes_own(const char *kernel)
{
    return strncmp(kernel, RUNTIME_KERNEL_PREFIX, strlen(RUNTIME_KERNEL_PREFIX)) == 0;
}
