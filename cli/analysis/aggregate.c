#include "cli/analysis/aggregate.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"
#include "common/string_map.h"

#include <inttypes.h>
#include <math.h>

/* What a string_map and the allocator spend on an entry, roughly. */
enum { ENTRY_OVERHEAD = 160 };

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
    struct group **groups;
    size_t group_count;
    size_t bytes;
    uint64_t mixed_calls;
};

struct aggregate *aggregate_create(const struct results *results, const struct aggregate_options *options)
{
    struct aggregate *aggregate = allocate(1, sizeof *aggregate);
    aggregate->description = results_describe(results);
    aggregate->options = *options;
    if (options->memory_budget == 0)
        aggregate->options.memory_budget = AGGREGATE_MEMORY_BUDGET;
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

void aggregate_destroy(struct aggregate *aggregate)
{
    if (!aggregate)
        return;
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *group = aggregate->groups[i];
        for (size_t j = 0; j < group->shape_count; j++)
            shape_destroy(aggregate, group->shapes[j]);
        if (group->shape_count > 1)
            distribution_destroy(&group->times.distribution);
        free(group->shapes);
        free(group->name);
        free(group);
    }
    string_map_destroy(&aggregate->groups_by_key);
    string_map_destroy(&aggregate->shapes_by_key);
    free(aggregate->groups);
    free(aggregate->channel_offsets);
    free(aggregate);
}

static struct group *add_group(struct aggregate *aggregate, const struct record *dispatch)
{
    enum grouping grouping = aggregate->options.grouping;
    const struct cell *rank = &dispatch->numbers[FIELD_RANK];
    struct group *group = allocate(1, sizeof *group);
    group->rank = grouping == GROUP_BY_RANK && rank->kind != CELL_EMPTY ? (int64_t)rank->count : -1;
    if (grouping == GROUP_BY_RANK)
        group->name = group->rank < 0 ? copy_string("") : format_string("%" PRId64, group->rank);
    else
        group->name = copy_string(grouping == GROUP_BY_SITE     ? dispatch->call_site
                                  : grouping == GROUP_BY_REGION ? dispatch->region
                                                                : dispatch->kernel);
    aggregate->bytes += sizeof *group + 2 * strlen(group->name) + ENTRY_OVERHEAD;
    return *APPEND(aggregate->groups, aggregate->group_count) = group;
}

/* The group's place in the order of appearance. By shape, a group is made with its shape instead. */
static uint64_t find_group(struct aggregate *aggregate, const struct record *dispatch)
{
    const struct cell *rank = &dispatch->numbers[FIELD_RANK];
    uint64_t number = rank->kind == CELL_EMPTY ? UINT64_MAX : rank->count;
    struct slice key = {(const char *)&number, sizeof number};
    enum grouping grouping = aggregate->options.grouping;
    if (grouping == GROUP_BY_SHAPE)
        return 0;
    if (grouping == GROUP_BY_KERNEL)
        number = dispatch->kernel_index;
    else if (grouping != GROUP_BY_RANK)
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
    bool mixed = aggregate->bytes > aggregate->options.memory_budget;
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

static void add_value(struct aggregate *aggregate, struct distribution *distribution, long double value)
{
    aggregate->bytes += distribution_add(distribution, value, aggregate->bytes <= aggregate->options.memory_budget);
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
    for (size_t i = 0; i < aggregate->counter_count; i++) {
        if (dispatch->counters[i].kind == CELL_EMPTY)
            continue;
        if (is_polluted) {
            shape->counters[i].was_polluted = true;
            continue;
        }
        long double value = cell_value(&dispatch->counters[i]);
        add_sample(&shape->counters[i], value, duration_ns);
        if (shape->distributions)
            add_value(aggregate, &shape->distributions[i], value);
        const struct result_counter *counter = &aggregate->description->counters[i];
        if (has_all_channels(aggregate, counter, dispatch->columns))
            add_channels(shape->channel_sums + aggregate->channel_offsets[i], counter, dispatch->columns);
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
    for (const char *flag = dispatch->flags; *flag; flag += *flag == '|') {
        struct slice word = {flag, strcspn(flag, "|")};
        if (slice_is(word, "overlapped") || slice_is(word, "shared-gpu") || slice_is(word, "waves-differ"))
            return true;
        flag += word.length;
    }
    return false;
}

void aggregate_add(struct aggregate *aggregate, const struct record *dispatch)
{
    struct shape *shape = find_shape(aggregate, dispatch);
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
            add_value(aggregate, &shape->times.distribution, dispatch->duration_ns);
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

struct group *const *aggregate_finish(struct aggregate *aggregate, size_t *group_count, struct problems *problems)
{
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *group = aggregate->groups[i];
        for (size_t j = 0; j < group->shape_count; j++) {
            const struct shape *shape = group->shapes[j];
            group->calls += shape->calls;
            group->flagged += shape->flagged;
            group->polluted += shape->polluted;
            add_times(&group->times, shape->times.count, shape->times.total_ns, shape->times.squared_deviations);
            if (group->shape_count == 1)
                group->times.distribution = shape->times.distribution;
            else
                distribution_add_all(&group->times.distribution, &shape->times.distribution);
        }
    }
    find_unlike_work(aggregate->description, aggregate->groups, aggregate->group_count);
    if (aggregate->group_count > 1)
        qsort(aggregate->groups, aggregate->group_count, sizeof *aggregate->groups, compare_groups);
    if (aggregate->mixed_calls > 0)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "%s has more launch shapes than are kept apart, so %" PRIu64 " dispatches of the later ones are "
            "taken together, and the figures that need them apart are left out; select fewer with --kernels or --ranks",
            aggregate->description->path, aggregate->mixed_calls);
    *group_count = aggregate->group_count;
    return aggregate->groups;
}

/* The dispatches behind the least measured of the counters; 0 if the shape lacks one. */
static uint64_t least_measured(const struct shape *shape, const size_t *counters, size_t count)
{
    uint64_t least = shape->counters ? UINT64_MAX : 0;
    for (size_t i = 0; i < count && least > 0; i++)
        least = shape->counters[counters[i]].count < least ? shape->counters[counters[i]].count : least;
    return count == 0 ? shape->calls : least;
}

/* Counting can slow a kernel, so the time that goes with a counter is that of the dispatches that counted it. */
static double mean_duration(const struct shape *shape, const size_t *counters, size_t count)
{
    const struct tally *first = count > 0 ? &shape->counters[counters[0]] : NULL;
    if (first && !isnan(first->duration_ns))
        return first->duration_ns / first->count;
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
        estimate->duration_ns += mean_duration(shape, counters, count) * shape->calls;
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
    static const char prefix[] = "__amd_rocclr_";
    return strncmp(kernel, prefix, strlen(prefix)) == 0;
}

double times_deviation(const struct times *times)
{
    return times->distribution.count < 2 ? NAN : sqrt(times->squared_deviations / (times->count - 1));
}
