#include "cli/analysis/aggregate.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "record/row_flags.h"

#include <inttypes.h>
#include <math.h>

/* What a string_map and the allocator spend on an entry, roughly. */
enum { ENTRY_OVERHEAD = 160 };
/* The share of the memory budget that single values may take on top of it. */
enum { VALUES_SHARE = 8 };

struct shape_key {
    uint64_t group, kernel, grid_size, workgroup_size;
    const struct device *device;
};

struct aggregate {
    const struct results_description *description;
    struct aggregate_options options;
    size_t counter_count;
    size_t *channel_offsets; /* for each counter, where its block in a shape's channel_sums starts */
    size_t channel_sum_count;
    struct string_map groups_by_key, shapes_by_key;
    struct string_map places; /* the names of hosts and runs */
    struct group **groups;    /* by dispatch, a heap with the shortest on top */
    size_t group_count;
    struct group **parts;
    size_t part_count;
    size_t bytes;
    struct value_store values;
    uint64_t mixed_calls, dropped_dispatches, unmatched_rows;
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

static void shape_destroy(const struct aggregate *aggregate, struct shape *shape)
{
    for (size_t i = 0; shape->distributions && i < aggregate->counter_count; i++)
        distribution_destroy(&shape->distributions[i]);
    distribution_destroy(&shape->times.distribution);
    free(shape->distributions);
    free(shape->counters);
    free(shape->channel_sums);
    free(shape);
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
    struct identity identity = identify(aggregate, dispatch);
    struct slice key = {(const char *)&identity, sizeof identity};
    if (grouping == GROUP_BY_KERNEL)
        key = (struct slice){(const char *)&dispatch->kernel_index, sizeof dispatch->kernel_index};
    else if (grouping == GROUP_BY_RANK)
        key = (struct slice){(const char *)&identity.rank, sizeof identity.rank};
    else if (grouping == GROUP_BY_SITE || grouping == GROUP_BY_REGION)
        key = slice_of(grouping == GROUP_BY_SITE ? dispatch->call_site : dispatch->region);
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

static struct shape *find_shape(struct aggregate *aggregate, const struct record *dispatch)
{
    struct shape_key key = {.group = find_group(aggregate, dispatch),
                            .kernel = dispatch->kernel_index,
                            .grid_size = dispatch->numbers[FIELD_GRID_SIZE].count,
                            .workgroup_size = dispatch->numbers[FIELD_WORKGROUP_SIZE].count,
                            .device = dispatch->device};
    struct string_map_entry *entry = string_map_find(&aggregate->shapes_by_key, &key, sizeof key);
    if (entry)
        return entry->pointer;

    bool by_shape = aggregate->options.grouping == GROUP_BY_SHAPE;
    bool keeps_kernel = by_shape || aggregate->options.grouping == GROUP_BY_KERNEL;
    /* A kernel needs one shape anyway. */
    bool is_first = keeps_kernel && !by_shape && aggregate->groups[key.group]->shape_count == 0;
    bool mixed = !is_first && aggregate->bytes > aggregate->options.memory_budget;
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

/* Chan's rule for the spread of two samples together. */
static void add_times(struct times *times, uint64_t count, double total_ns, double squared_deviations)
{
    if (count > 0 && times->count > 0) {
        double distance = total_ns / count - times->total_ns / times->count;
        squared_deviations += distance * distance * count * times->count / (count + times->count);
    }
    times->count += count;
    times->total_ns += total_ns;
    times->squared_deviations += squared_deviations;
}

/* Only where GPU models differ may a dispatch lack channels, and then the last ones. */
static bool has_all_channels(const struct aggregate *aggregate, const struct result_counter *counter,
                             const struct cell *columns)
{
    size_t count = counter->channel_count;
    while (aggregate->description->device_count > 1 && count > 1 &&
           columns[counter->channels[count - 1]].kind == CELL_EMPTY)
        count--;
    for (size_t i = 0; i < count; i++)
        if (columns[counter->channels[i]].kind == CELL_EMPTY)
            return false;
    return count > 0;
}

static void add_channels(double *block, const struct result_counter *counter, const struct cell *columns)
{
    block[0]++;
    for (size_t i = 0; i < counter->channel_count; i++) {
        const struct cell *cell = &columns[counter->channels[i]];
        block[1 + i] += cell->kind == CELL_COUNT ? (double)cell->count : cell->kind == CELL_REAL ? cell->real : 0;
    }
}

static void add_sample(struct tally *tally, long double value, double duration_ns)
{
    bool is_first = tally->count++ == 0;
    if (is_first || value < tally->least)
        tally->least = value;
    if (is_first || value > tally->greatest)
        tally->greatest = value;
    if (is_first || duration_ns < tally->shortest_ns)
        tally->shortest_ns = (float)duration_ns;
    if (is_first || duration_ns > tally->longest_ns)
        tally->longest_ns = (float)duration_ns;
    tally->sum += value;
    tally->duration_ns += duration_ns;
}

static void add_counters(struct aggregate *aggregate, struct shape *shape, const struct record *dispatch,
                         bool is_polluted)
{
    double duration_ns = dispatch->has_duration ? dispatch->duration_ns : NAN;
    bool has_count = false;
    for (size_t i = 0; i < aggregate->counter_count; i++) {
        if (dispatch->counters[i].kind == CELL_EMPTY)
            continue;
        if (is_polluted) {
            shape->counters[i].was_polluted = true;
            continue;
        }
        long double value = cell_value(&dispatch->counters[i]);
        add_sample(&shape->counters[i], value, duration_ns);
        has_count = true;
        if (shape->distributions)
            distribution_add(&shape->distributions[i], value, &aggregate->values);
        const struct result_counter *counter = &aggregate->description->counters[i];
        if (has_all_channels(aggregate, counter, dispatch->columns))
            add_channels(shape->channel_sums + aggregate->channel_offsets[i], counter, dispatch->columns);
    }
    if (has_count && dispatch->has_duration && !dispatch->is_later_pass) {
        shape->counted++;
        shape->counted_ns += duration_ns;
    }
}

static void add_attributes(struct shape *shape, const struct record *dispatch)
{
    for (size_t i = 0; i < LAUNCH_FIELD_COUNT; i++) {
        const struct cell *cell = &dispatch->numbers[FIELD_GRID_SIZE + i];
        if (cell->kind != CELL_EMPTY) {
            shape->attributes[i].calls += dispatch->calls;
            shape->attributes[i].sum += (double)cell->count * dispatch->calls;
        }
    }
}

bool dispatch_is_polluted(const struct record *dispatch)
{
    return flags_parse(dispatch->flags) & FLAGS_OF_POLLUTION;
}

void aggregate_add(struct aggregate *aggregate, const struct record *dispatch)
{
    struct shape *shape = aggregate->options.grouping != GROUP_BY_DISPATCH ? find_shape(aggregate, dispatch)
                          : dispatch->is_later_pass                        ? find_earlier_dispatch(aggregate, dispatch)
                                                                           : add_dispatch(aggregate, dispatch);
    if (!shape)
        return;
    bool is_polluted = dispatch_is_polluted(dispatch);
    shape->calls += dispatch->calls;
    shape->rows++;
    shape->polluted += is_polluted;
    shape->flagged += *dispatch->flags != '\0';
    aggregate->mixed_calls += shape->mixed ? dispatch->calls : 0;
    add_attributes(shape, dispatch);
    if (dispatch->has_duration && dispatch->calls > 0 && !(is_polluted && aggregate->options.clean_times)) {
        add_times(&shape->times, dispatch->calls, dispatch->duration_ns, 0);
        if (!aggregate->description->is_summary)
            distribution_add(&shape->times.distribution, dispatch->duration_ns, &aggregate->values);
    }
    add_counters(aggregate, shape, dispatch, is_polluted);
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
        add_times(&group->times, shape->times.count, shape->times.total_ns, shape->times.squared_deviations);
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
    for (size_t i = 0; i < aggregate->group_count; i++)
        sum_shapes(aggregate->groups[i]);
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

/* The dispatches behind the least measured of the counters; 0 if the shape lacks one. */
static uint64_t least_measured(const struct shape *shape, const size_t *counters, size_t count)
{
    uint64_t least = shape->counters ? UINT64_MAX : 0;
    for (size_t i = 0; i < count && least > 0; i++)
        least = shape->counters[counters[i]].count < least ? shape->counters[counters[i]].count : least;
    return count == 0 ? shape->calls : least;
}

/* Counting can slow a kernel, so rates use the time of the counted dispatches: of all of them, so that rates add up. */
static double mean_duration(const struct shape *shape, bool is_for_counters)
{
    if (is_for_counters && shape->counted > 0)
        return shape->counted_ns / shape->counted;
    return shape->times.count > 0 ? shape->times.total_ns / shape->times.count : NAN;
}

bool group_estimate(const struct group *group, const size_t *counters, size_t count, long double *totals,
                    struct estimate *estimate)
{
    *estimate = (struct estimate){0};
    for (size_t i = 0; i < count; i++)
        totals[i] = 0;
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct shape *shape = group->shapes[i];
        uint64_t measured = least_measured(shape, counters, count);
        if (measured == 0 || shape->calls == 0)
            continue;
        if (shape->mixed && measured < shape->calls)
            return false;
        for (size_t j = 0; j < count; j++) {
            const struct tally *tally = &shape->counters[counters[j]];
            totals[j] += tally->count == shape->calls ? tally->sum : tally->sum / tally->count * shape->calls;
            estimate->is_rough |= tally->is_estimate;
        }
        for (size_t j = 0; j < LAUNCH_FIELD_COUNT; j++) {
            estimate->attributes[j].calls += shape->attributes[j].calls;
            estimate->attributes[j].sum += shape->attributes[j].sum;
        }
        estimate->calls += shape->calls;
        estimate->measured += measured < shape->calls ? measured : shape->calls;
        estimate->duration_ns += mean_duration(shape, count > 0) * shape->calls;
    }
    return estimate->calls > 0;
}

bool group_channels(const struct aggregate *aggregate, const struct group *group, size_t counter, double *means)
{
    size_t count = counter < aggregate->counter_count ? aggregate->description->counters[counter].channel_count : 0;
    uint64_t calls = 0;
    for (size_t i = 0; i < count; i++)
        means[i] = 0;
    for (size_t i = 0; i < group->shape_count && count > 0; i++) {
        const struct shape *shape = group->shapes[i];
        const double *block = shape->channel_sums + aggregate->channel_offsets[counter];
        if (shape->mixed && block[0] > 0 && block[0] < shape->calls)
            return false;
        for (size_t j = 0; j < count && block[0] > 0; j++)
            means[j] += block[1 + j] / block[0] * shape->calls;
        calls += block[0] > 0 ? shape->calls : 0;
    }
    for (size_t i = 0; i < count && calls > 0; i++)
        means[i] /= calls;
    return calls > 0;
}

struct attribute_sum attribute_of(const struct attribute_sum *attributes, enum field field)
{
    size_t index = (size_t)field - FIELD_GRID_SIZE;
    return index < LAUNCH_FIELD_COUNT ? attributes[index] : (struct attribute_sum){0};
}

double attribute_mean(const struct attribute_sum *attributes, enum field field)
{
    struct attribute_sum total = attribute_of(attributes, field);
    return total.calls > 0 ? total.sum / total.calls : NAN;
}

bool kernel_is_runtimes_own(const char *kernel)
{
    return strncmp(kernel, RUNTIME_KERNEL_PREFIX, strlen(RUNTIME_KERNEL_PREFIX)) == 0;
}

double times_deviation(const struct times *times)
{
    return times->distribution.count < 2 ? NAN : sqrt(times->squared_deviations / (times->count - 1));
}
