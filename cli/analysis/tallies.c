#include "cli/analysis/aggregate_inside.h"
#include "record/row_flags.h"

#include <math.h>
#include <strings.h>

/* Chan's rule: what the distance of two samples' means adds to their squared deviations. */
static double spread_between(uint64_t count, double total, uint64_t other_count, double other_total)
{
    if (count == 0 || other_count == 0)
        return 0;
    double distance = total / count - other_total / other_count;
    return distance * distance * count * other_count / (count + other_count);
}

void times_add(struct times *times, uint64_t count, double total_ns, double squared_deviations)
{
    squared_deviations += spread_between(count, total_ns, times->count, times->total_ns);
    times->count += count;
    times->total_ns += total_ns;
    times->squared_deviations += squared_deviations;
}

/* Only where GPU models differ may a dispatch lack channels, and then the last ones. */
static void add_channels(const struct aggregate *aggregate, double *block, const struct result_counter *counter,
                         const struct record *dispatch)
{
    const struct cell *columns = dispatch->columns;
    size_t count = counter->channel_count;
    const size_t *channels = counter->channels;
    while (aggregate->description->device_count > 1 && count > 1 && columns[channels[count - 1]].kind == CELL_EMPTY)
        count--;
    /* A total that had to be summed up shows that they are there. */
    bool has_all = counter->total_columns[0] == RESULTS_NONE && counter->total_columns[1] == RESULTS_NONE &&
                   (!dispatch->device || dispatch->device->l2_channels >= count);
    for (size_t i = 0; !has_all && i < count; i++)
        if (columns[channels[i]].kind == CELL_EMPTY)
            return;
    block[0]++;
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &columns[channels[i]];
        block[1 + i] += cell->kind == CELL_COUNT ? (double)cell->count : cell->real;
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
        if (counter->channel_count > 0)
            add_channels(aggregate, shape->channel_sums + aggregate->channel_offsets[i], counter, dispatch);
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

bool record_is_flagged(const struct record *record)
{
    return *record->flags && strcasecmp(record->flags, DRAWN_WORD) != 0;
}

static void add_drawn(struct aggregate *aggregate, struct shape *drawn, const struct record *dispatch)
{
    for (size_t i = 0; i < aggregate->counter_count; i++)
        if (dispatch->counters[i].kind != CELL_EMPTY)
            drawn->squared_deviations[i] += spread_between(1, (double)cell_value(&dispatch->counters[i]),
                                                           drawn->counters[i].count, (double)drawn->counters[i].sum);
    if (dispatch->has_duration)
        times_add(&drawn->times, 1, dispatch->duration_ns, 0);
    add_counters(aggregate, drawn, dispatch, false);
}

void shape_add(struct aggregate *aggregate, struct shape *shape, const struct record *dispatch)
{
    unsigned flags = flags_parse(dispatch->flags);
    bool is_polluted = flags & FLAGS_OF_POLLUTION;
    if (flags & FLAG_DRAWN && !is_polluted && aggregate->counter_count > 0 &&
        aggregate->options.grouping != GROUP_BY_DISPATCH)
        add_drawn(aggregate, aggregate_find_drawn(aggregate, shape), dispatch);
    shape->calls += dispatch->calls;
    shape->rows++;
    shape->polluted += is_polluted;
    shape->flagged += record_is_flagged(dispatch);
    aggregate->mixed_calls += shape->mixed ? dispatch->calls : 0;
    add_attributes(shape, dispatch);
    if (dispatch->has_duration && dispatch->calls > 0 && !(is_polluted && aggregate->options.clean_times)) {
        times_add(&shape->times, dispatch->calls, dispatch->duration_ns, 0);
        if (!aggregate->description->is_summary)
            distribution_add(&shape->times.distribution, dispatch->duration_ns, &aggregate->values);
    }
    add_counters(aggregate, shape, dispatch, is_polluted);
}

static void add_tally(struct tally *tally, const struct tally *more)
{
    bool is_first = tally->count == 0;
    tally->was_polluted |= more->was_polluted;
    if (more->count == 0)
        return;
    if (is_first || more->least < tally->least)
        tally->least = more->least;
    if (is_first || more->greatest > tally->greatest)
        tally->greatest = more->greatest;
    if (is_first || more->shortest_ns < tally->shortest_ns)
        tally->shortest_ns = more->shortest_ns;
    if (is_first || more->longest_ns > tally->longest_ns)
        tally->longest_ns = more->longest_ns;
    tally->count += more->count;
    tally->sum += more->sum;
    tally->duration_ns += more->duration_ns;
}

void shape_add_sums(struct aggregate *aggregate, struct shape *shape, const struct shape *more)
{
    shape->calls += more->calls;
    shape->rows += more->rows;
    shape->polluted += more->polluted;
    shape->flagged += more->flagged;
    shape->counted += more->counted;
    shape->counted_ns += more->counted_ns;
    aggregate->mixed_calls += shape->mixed ? more->calls : 0;
    times_add(&shape->times, more->times.count, more->times.total_ns, more->times.squared_deviations);
    for (size_t i = 0; i < LAUNCH_FIELD_COUNT; i++) {
        shape->attributes[i].calls += more->attributes[i].calls;
        shape->attributes[i].sum += more->attributes[i].sum;
    }
    for (size_t i = 0; i < aggregate->counter_count; i++) {
        struct tally *tally = &shape->counters[i];
        if (more->squared_deviations)
            shape->squared_deviations[i] +=
                more->squared_deviations[i] + spread_between(tally->count, (double)tally->sum, more->counters[i].count,
                                                             (double)more->counters[i].sum);
        add_tally(tally, &more->counters[i]);
    }
    for (size_t i = 0; i < aggregate->channel_sum_count; i++)
        shape->channel_sums[i] += more->channel_sums[i];
}

double times_deviation(const struct times *times)
{
    return times->distribution.count < 2 ? NAN : sqrt(times->squared_deviations / (times->count - 1));
}
