#include "cli/analysis/aggregate_inside.h"

#include <math.h>

uint64_t shape_least_measured(const struct shape *shape, const size_t *counters, size_t count)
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
        uint64_t measured = shape_least_measured(shape, counters, count);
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
