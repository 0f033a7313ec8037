/* What follows from the dispatches that --sample drew. The others that have counts are each shape's first, which are
 * often unlike the rest, and so speak for themselves alone. */
#include "cli/analysis/aggregate_inside.h"

#include <math.h>

/* The point of Student's t that leaves 2.5% above it: from three degrees on by Fisher's series. */
static double critical_t(uint64_t degrees)
{
    if (degrees < 3)
        return degrees == 1 ? 12.706 : 4.303;
    double x = 1.0 / degrees;
    return 1.960 + x * (2.372 + x * (2.823 + x * (2.556 + x * 1.590)));
}

/* Of the total of `rest` dispatches, for which the mean of `drawn` others stands. */
static double margin_of_rest(double variance, uint64_t drawn, double rest)
{
    return drawn < 2 ? NAN : critical_t(drawn - 1) * sqrt(variance * (rest * rest / drawn + rest));
}

/* What the sum of `count` values must be for their mean to be that of all calls. */
static long double reweighed(const struct shape *shape, long double sum, double count, long double drawn_sum,
                             double drawn)
{
    if (drawn == 0 || count >= shape->calls)
        return sum;
    return (sum + (shape->calls - count) * drawn_sum / drawn) / shape->calls * count;
}

static void weigh_counter(const struct aggregate *aggregate, struct shape *shape, size_t counter)
{
    struct tally *tally = &shape->counters[counter];
    const struct tally *drawn = &shape->drawn->counters[counter];
    tally->sum = reweighed(shape, tally->sum, tally->count, drawn->sum, drawn->count);
    tally->duration_ns = reweighed(shape, tally->duration_ns, tally->count, drawn->duration_ns, drawn->count);

    double *block = shape->channel_sums + aggregate->channel_offsets[counter];
    const double *drawn_block = shape->drawn->channel_sums + aggregate->channel_offsets[counter];
    for (size_t i = 1; i <= aggregate->description->counters[counter].channel_count; i++)
        block[i] = reweighed(shape, block[i], block[0], drawn_block[i], drawn_block[0]);

    /* The median is among the later launches once they are the greater part. */
    if (shape->distributions && drawn->count > 0 && tally->count < shape->calls &&
        2 * (tally->count - drawn->count) < shape->calls) {
        struct distribution all = shape->distributions[counter];
        shape->distributions[counter] = shape->drawn->distributions[counter];
        shape->drawn->distributions[counter] = all;
    }
}

void shape_weigh_draws(const struct aggregate *aggregate, struct shape *shape)
{
    if (!shape->drawn)
        return;
    shape->counted_ns =
        reweighed(shape, shape->counted_ns, shape->counted, shape->drawn->counted_ns, shape->drawn->counted);
    for (size_t i = 0; i < aggregate->counter_count; i++)
        weigh_counter(aggregate, shape, i);
}

bool group_has_draws(const struct group *group)
{
    for (size_t i = 0; i < group->shape_count; i++)
        if (group->shapes[i]->drawn)
            return true;
    return false;
}

/* Of the counter's total, or else of the time in which it was counted. */
static double shape_margin(const struct shape *shape, size_t counter, bool is_of_time)
{
    if (shape->counters[counter].count >= shape->calls)
        return 0;
    const struct shape *drawn = shape->drawn;
    if (!drawn)
        return NAN;
    uint64_t count = drawn->counters[counter].count;
    double variance = !is_of_time              ? drawn->squared_deviations[counter] / ((double)count - 1)
                      : drawn->times.count > 1 ? drawn->times.squared_deviations / (drawn->times.count - 1)
                                               : 0;
    return margin_of_rest(variance, count, shape->calls - shape->counters[counter].count);
}

double group_margin(const struct group *group, const size_t *counters, size_t count, size_t which)
{
    double squares = 0;
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct shape *shape = group->shapes[i];
        if (shape_least_measured(shape, counters, count) == 0)
            continue;
        double margin = which < count ? shape_margin(shape, counters[which], false) : 0;
        for (size_t j = 0; which == count && j < count; j++)
            margin = fmax(margin, shape_margin(shape, counters[j], true));
        squares += margin * margin;
    }
    return sqrt(squares);
}
