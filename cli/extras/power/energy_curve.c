/* The energy that the runs' work would take at each frequency that was measured. */
#include "cli/extras/power/explanation.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* Measured clocks waver, so those this close together are one level. */
#define LEVEL_WIDTH 1.02
/* The exponent is only taken from runs that pin it down this well. */
#define EXPONENT_ERROR_LIMIT 0.1

static double frequency_of(const struct model_run *run)
{
    return run->conditions.values[CONDITION_FREQUENCY];
}

static int slowest_first(const void *left, const void *right)
{
    double a = frequency_of(left), b = frequency_of(right);
    return (a > b) - (a < b);
}

static void list_levels(struct energy_curve *curve, const struct dataset *dataset)
{
    struct model_run *runs = allocate(dataset->run_count, sizeof *runs);
    memcpy(runs, dataset->runs, dataset->run_count * sizeof *runs);
    qsort(runs, dataset->run_count, sizeof *runs, slowest_first);
    for (size_t first = 0, end = 0; first < dataset->run_count; first = end) {
        struct energy_level *level = APPEND(curve->levels, curve->count);
        for (; end < dataset->run_count && frequency_of(&runs[end]) <= frequency_of(&runs[first]) * LEVEL_WIDTH;
             end++) {
            double count = (double)(end - first + 1);
            level->frequency += (frequency_of(&runs[end]) - level->frequency) / count;
            level->voltage += (runs[end].conditions.values[CONDITION_VOLTAGE] - level->voltage) / count;
        }
    }
    free(runs);
}

/* Regresses log time on log frequency within each group, whose runs are taken to do the same work. */
static void measure_exponent(struct energy_curve *curve, const struct dataset *dataset)
{
    struct means {
        double frequency, time, runs;
    } *groups = allocate(dataset->group_count, sizeof *groups);
    double ff = 0, ft = 0, tt = 0, freedom = -1;
    for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        struct means *group = &groups[dataset->group ? run->group : 0];
        double f = log(frequency_of(run)) - group->frequency;
        double t = log(run->conditions.values[CONDITION_TIME]) - group->time;
        freedom += group->runs > 0;
        double weight = group->runs / (group->runs + 1);
        group->frequency += f / ++group->runs;
        group->time += t / group->runs;
        ff += weight * f * f;
        ft += weight * f * t;
        tt += weight * t * t;
    }
    free(groups);
    /* Runs that last as long at every frequency were cut off by a timer, and did different work. */
    curve->is_exponent_measured = ff > 0 && freedom > 0 && -ft / ff > EXPONENT_ERROR_LIMIT &&
                                  sqrt(fmax(tt - ft * ft / ff, 0) / freedom / ff) < EXPONENT_ERROR_LIMIT;
    if (curve->is_exponent_measured)
        curve->time_exponent = fmin(-ft / ff, 1);
}

/* The same events at another frequency: they take another time, and only the cycles are no longer the same. */
static double energy_at(const struct power_model *model, const struct dataset *dataset, const struct model_run *run,
                        const struct energy_level *level, double exponent, double *counts)
{
    double speed = level->frequency / frequency_of(run), stretch = pow(speed, -exponent);
    double events = dataset->are_rates ? 1 / stretch : 1, cycles = events * speed * stretch;
    struct model_run moved = {.conditions = run->conditions, .counts = counts};
    moved.conditions.values[CONDITION_FREQUENCY] = level->frequency;
    moved.conditions.values[CONDITION_VOLTAGE] = level->voltage;
    moved.conditions.values[CONDITION_TIME] *= stretch;
    moved.conditions.values[CONDITION_CYCLES] *= cycles;
    for (size_t i = 0; i < model->counters.count; i++) {
        size_t place = model->places[i];
        counts[place] =
            run->counts[place] * (dataset->counters[place] == dataset->conditions[CONDITION_CYCLES] ? cycles : events);
    }
    return model_predict(model, &moved) * (dataset->quantity == QUANTITY_POWER ? stretch : 1);
}

/* Each run counts alike, as a share of what it was measured to take. False if the model gives no positive energy. */
static bool sum_energies(struct energy_curve *curve, const struct power_model *model, const struct dataset *dataset)
{
    const struct energy_level *top = &curve->levels[curve->count - 1];
    double *counts = allocate(dataset->counter_count, sizeof *counts), at_top = 0;
    bool is_sound = true;
    for (size_t i = curve->count; i-- > 0;) {
        struct energy_level *level = &curve->levels[i];
        double sum = 0;
        for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++)
            sum += energy_at(model, dataset, run, level, curve->time_exponent, counts) / run->target;
        at_top = level == top ? sum : at_top;
        is_sound = is_sound && sum > 0;
        level->energy_percent = 100 * sum / at_top;
        level->time_percent = 100 * pow(level->frequency / top->frequency, -curve->time_exponent);
        if (level == top || level->energy_percent < curve->levels[curve->least].energy_percent)
            curve->least = i;
    }
    free(counts);
    return is_sound;
}

struct energy_curve energy_curve_create(const struct power_model *model, const struct dataset *dataset)
{
    struct energy_curve curve = {.time_exponent = 1};
    if (dataset->quantity == QUANTITY_TIME || !dataset_varies(dataset, CONDITION_FREQUENCY))
        return curve;
    list_levels(&curve, dataset);
    if (dataset->conditions[CONDITION_TIME])
        measure_exponent(&curve, dataset);
    if (curve.count < 2 || !sum_energies(&curve, model, dataset))
        curve.count = 0;
    return curve;
}
