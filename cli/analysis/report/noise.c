#include "cli/analysis/report/noise.h"

#include "cli/analysis/check/baseline.h"
#include "common/memory.h"

#include <math.h>

/* A difference is real beyond so many standard errors. */
#define ERRORS_ALLOWED 2.5
/* Two runs differ by more than the dispatches of one do, as clocks and the places of memory change. */
#define LEAST_CHANGE 0.02
#define LEAST_EXACT_CHANGE 0.005

/* The standard deviation, as a share of the value, that is assumed of one dispatch. It weighs as one more sample beside
 * those that were seen. Two single times may then be a quarter apart, and two counts behind a cache by the 35% of
 * repeatability.txt. */
#define USUAL_TIME_SPREAD 0.07
static const double usual_spreads[] = {[REPEATS_EXACTLY] = 0, [REPEATS_WITH_CACHE] = 0.1, [REPEATS_WITH_TIMING] = 0.2};
/* Makes a standard deviation of the stray events that check lets pass. */
#define STRAY_SHARE (1 / (2 * M_SQRT2 * ERRORS_ALLOWED))

enum { FEWEST_FOR_QUARTILES = 5 };

struct counter_noise {
    double share, stray; /* of the standard deviation that is assumed */
};

struct measure_facts {
    size_t *inputs; /* counters */
    size_t input_count;
    bool has_inputs, has_way;
    enum better_way way;
};

struct noise_side {
    const struct report *report;
    struct counter_noise *counters;
    struct measure_facts *measures;
    const struct group *original; /* of which `trial` is a copy, whose counts may be moved */
    struct group trial;
};

struct noise_model {
    struct noise_side before, now;
};

static double square(double value)
{
    return value * value;
}

static double variance_of_mean(double count, double squared_deviations, double assumed_deviation)
{
    return (squared_deviations + square(assumed_deviation)) / count / count;
}

/* Launch shapes differ by their work, which is no noise, so each has its own spread. */
static double time_variance(const struct group *group)
{
    double variance = 0;
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct times *times = &group->shapes[i]->times;
        /* A summary has no single times, and tells as little as one dispatch. */
        double count = times->distribution.count > 0 ? (double)times->count : 1;
        if (times->count > 0)
            variance +=
                square((double)times->count / group->times.count) *
                variance_of_mean(count, times->squared_deviations, USUAL_TIME_SPREAD * times->total_ns / times->count);
    }
    return variance;
}

static struct change judge(double before, double now, double variance, bool has_spread)
{
    double least = (variance > 0 ? LEAST_CHANGE : LEAST_EXACT_CHANGE) * fabs(before), distance = fabs(now - before);
    struct change change = {before, now, .margin = fmax(ERRORS_ALLOWED * sqrt(variance), least)};
    change.certainty = isnan(distance)               ? CHANGE_UNMEASURED
                       : distance == 0               ? CHANGE_NONE
                       : distance > change.margin    ? CHANGE_REAL
                       : has_spread || variance == 0 ? CHANGE_NOISE
                                                     : CHANGE_UNCLEAR;
    return change;
}

static double median_variance(const struct distribution *times)
{
    double quartile_range = (double)(distribution_quantile(times, 0.75) - distribution_quantile(times, 0.25));
    return variance_of_mean((double)times->count, square(quartile_range) * (double)times->count,
                            USUAL_TIME_SPREAD * (double)distribution_quantile(times, 0.5));
}

/* A slow first dispatch widens the spread so much that it would hide a change of all the others. */
static bool medians_move_too(const struct distribution *before, const struct distribution *now, bool rises)
{
    if (before->count < FEWEST_FOR_QUARTILES || now->count < FEWEST_FOR_QUARTILES)
        return false;
    struct change change = judge((double)distribution_quantile(before, 0.5), (double)distribution_quantile(now, 0.5),
                                 median_variance(before) + median_variance(now), true);
    return change.certainty == CHANGE_REAL && (change.now > change.before) == rises;
}

struct change time_change(const struct group *before, const struct group *now)
{
    if (isnan(group_mean_time(before) + group_mean_time(now)))
        return judge(group_mean_time(before), group_mean_time(now), 0, false);
    const struct distribution *then = &before->times.distribution, *times = &now->times.distribution;
    struct change change = judge(group_mean_time(before), group_mean_time(now),
                                 time_variance(before) + time_variance(now), then->count > 1 && times->count > 1);
    if (change.certainty == CHANGE_NOISE && medians_move_too(then, times, change.now > change.before))
        change.certainty = CHANGE_REAL;
    return change;
}

static void noise_side_init(struct noise_side *side, const struct report *report)
{
    const struct catalog *catalog = vocabulary_catalog(report->vocabulary);
    side->report = report;
    side->measures = allocate(report->measures.count, sizeof *side->measures);
    side->counters = allocate(report->description->counter_count, sizeof *side->counters);
    for (size_t i = 0; i < report->description->counter_count; i++) {
        const char *name = report->description->counters[i].name;
        double share = usual_spreads[catalog_repeatability(catalog, name)];
        side->counters[i] =
            (struct counter_noise){share, share > 0 ? STRAY_SHARE * stray_amount(catalog_unit(catalog, name)) : 0};
    }
}

struct noise_model *noise_model_create(const struct report *report, const struct report *baseline)
{
    struct noise_model *model = allocate(1, sizeof *model);
    noise_side_init(&model->before, baseline);
    noise_side_init(&model->now, report);
    return model;
}

static void drop_trial(struct noise_side *side)
{
    for (size_t i = 0; i < side->trial.shape_count; i++) {
        free(side->trial.shapes[i]->counters);
        free(side->trial.shapes[i]);
    }
    free(side->trial.shapes);
}

static void noise_side_destroy(struct noise_side *side)
{
    for (size_t i = 0; i < side->report->measures.count; i++)
        free(side->measures[i].inputs);
    drop_trial(side);
    free(side->measures);
    free(side->counters);
}

void noise_model_destroy(struct noise_model *model)
{
    if (!model)
        return;
    noise_side_destroy(&model->before);
    noise_side_destroy(&model->now);
    free(model);
}

static void prepare_trial(struct noise_side *side, const struct group *group)
{
    if (side->original == group)
        return;
    drop_trial(side);
    side->original = group;
    side->trial = *group;
    side->trial.shapes = allocate(group->shape_count, sizeof *side->trial.shapes);
    size_t count = side->report->description->counter_count;
    for (size_t i = 0; i < group->shape_count; i++) {
        struct shape *shape = side->trial.shapes[i] = allocate(1, sizeof *shape);
        *shape = *group->shapes[i];
        shape->counters = allocate(count, sizeof *shape->counters);
        for (size_t j = 0; j < count; j++)
            shape->counters[j] = group->shapes[i]->counters[j];
    }
}

static const struct measure_facts *find_inputs(struct noise_side *side, const struct measure *measure)
{
    struct measure_facts *facts = &side->measures[measure - side->report->measures.items];
    for (size_t i = 0; !facts->has_inputs && i < side->report->description->counter_count; i++)
        if (measure->metric ? metric_uses(measure->metric, i) : measure->index == i)
            *APPEND(facts->inputs, facts->input_count) = i;
    facts->has_inputs = true;
    return facts;
}

/* A tally keeps only its range, which spans about 2 sqrt(ln n) standard deviations. */
static double standard_error(const struct tally *tally, struct counter_noise noise)
{
    double count = (double)tally->count, range = (double)(tally->greatest - tally->least);
    double squared_deviations = count > 1 ? (count - 1) * square(range) / (4 * log(count)) : 0;
    return sqrt(
        variance_of_mean(count, squared_deviations, noise.share * fabs((double)tally->sum) / count + noise.stray));
}

/* Moves a counter of the trial by its standard error; false if it has none. */
static bool move_counter(struct noise_side *side, size_t counter)
{
    bool has_moved = false;
    for (size_t i = 0; i < side->trial.shape_count; i++) {
        struct tally *tally = &side->trial.shapes[i]->counters[counter];
        double error = tally->count > 0 ? standard_error(tally, side->counters[counter]) : 0;
        tally->sum += error * tally->count;
        has_moved |= error > 0;
    }
    return has_moved;
}

static void stretch_time(struct noise_side *side, const struct measure_facts *facts, double factor)
{
    for (size_t i = 0; i < side->trial.shape_count; i++) {
        side->trial.shapes[i]->times.total_ns *= factor;
        side->trial.shapes[i]->counted_ns *= factor;
        for (size_t j = 0; j < facts->input_count; j++)
            side->trial.shapes[i]->counters[facts->inputs[j]].duration_ns *= factor;
    }
}

/* The square of how far the figure has moved in the trial, which this then undoes. */
static double take_effect(struct noise_side *side, const struct measure *measure, const struct measure_facts *facts,
                          double value)
{
    struct figure moved = measure_figure(measure, &side->trial);
    for (size_t i = 0; i < side->trial.shape_count; i++) {
        const struct shape *original = side->original->shapes[i];
        side->trial.shapes[i]->times = original->times;
        side->trial.shapes[i]->counted_ns = original->counted_ns;
        for (size_t j = 0; j < facts->input_count; j++)
            side->trial.shapes[i]->counters[facts->inputs[j]] = original->counters[facts->inputs[j]];
    }
    return moved.calls > 0 ? square((double)moved.value - value) : 0;
}

/* Each input's error is put through the formula, so that a term weighs as much as it does in the figure. */
static double figure_variance(struct noise_side *side, const struct measure *measure, const struct group *group,
                              double value)
{
    const struct measure_facts *facts = find_inputs(side, measure);
    double variance = 0;
    prepare_trial(side, group);
    for (size_t i = 0; i < facts->input_count; i++)
        if (move_counter(side, facts->inputs[i]))
            variance += take_effect(side, measure, facts, value);
    if (measure->metric && group_mean_time(group) > 0) {
        stretch_time(side, facts, 1 + sqrt(time_variance(group)) / group_mean_time(group));
        variance += take_effect(side, measure, facts, value);
    }
    return variance;
}

struct change figure_change(struct noise_model *model, const struct measure *measure, const struct group *before,
                            const struct group *now)
{
    const struct measure *old = measures_find(&model->before.report->measures, measure);
    struct figure first = measure_figure(old, before), second = measure_figure(measure, now);
    double then = first.calls > 0 ? (double)first.value : NAN, value = second.calls > 0 ? (double)second.value : NAN;
    bool has_spread = first.measured > 1 && second.measured > 1;
    if (isnan(then + value) || then == value)
        return judge(then, value, 0, has_spread);
    if (measure->kind == MEASURE_TIME) {
        /* They are as sure as the mean; a total's error grows with its calls. */
        double scale = fmax(1, fmax(then / group_mean_time(before), value / group_mean_time(now)));
        struct change mean = time_change(before, now);
        return then == mean.before && value == mean.now
                   ? mean
                   : judge(then, value, square(scale * mean.margin / ERRORS_ALLOWED), has_spread);
    }
    double old_variance = figure_variance(&model->before, old, before, then);
    double variance = figure_variance(&model->now, measure, now, value);
    struct change change = judge(then, value, old_variance + variance, has_spread);
    /* A large error that grows with the value would hide a change by any factor, so the ratio is judged too. */
    if (then > 0 && value > 0 && fabs(log(value / then)) > LEAST_CHANGE &&
        fabs(log(value / then)) > ERRORS_ALLOWED * sqrt(old_variance / square(then) + variance / square(value)))
        change.certainty = CHANGE_REAL;
    return change;
}

enum better_way figure_better_way(struct noise_model *model, const struct measure *measure)
{
    const struct report *report = model->now.report;
    struct measure_facts *facts = &model->now.measures[measure - report->measures.items];
    if (!facts->has_way)
        facts->way = better_way_of(vocabulary_catalog(report->vocabulary), vocabulary_definitions(report->vocabulary),
                                   measure->key);
    facts->has_way = true;
    return facts->way;
}
