/* The energy that the runs' work would take at each frequency that was measured. */
#include "cli/extras/power/explanation.h"

#include "common/memory.h"

#include <math.h>

/* Measured clocks waver, so those this close together are one level. */
#define LEVEL_WIDTH 1.02
/* The exponent is only taken from runs that pin it down this well. */
#define EXPONENT_ERROR_LIMIT 0.1

struct energy_level {
    double frequency, voltage; /* means of the runs near that frequency */
    double energy_percent;     /* of that at the highest frequency */
    double time_percent;
};

struct energy_curve {
    struct energy_level *levels; /* by rising frequency */
    size_t count;
    size_t least;
    double time_exponent; /* time goes with frequency to the power of minus this */
    bool is_exponent_measured;
};

static double frequency_of(const struct model_run *run)
{
    return run->conditions.values[CONDITION_FREQUENCY];
}

static void list_levels(struct energy_curve *curve, const struct dataset *dataset)
{
    OWNED struct ranked *runs = allocate(dataset->run_count, sizeof *runs);
    for (size_t i = 0; i < dataset->run_count; i++)
        runs[i] = (struct ranked){frequency_of(&dataset->runs[i]), i};
    sort_ranked(runs, dataset->run_count);
    for (size_t first = 0, end = 0; first < dataset->run_count; first = end) {
        struct energy_level *level = APPEND(curve->levels, curve->count);
        for (; end < dataset->run_count && runs[end].value <= runs[first].value * LEVEL_WIDTH; end++) {
            const double *conditions = dataset->runs[runs[end].index].conditions.values;
            double count = (double)(end - first + 1);
            level->frequency += (conditions[CONDITION_FREQUENCY] - level->frequency) / count;
            level->voltage += (conditions[CONDITION_VOLTAGE] - level->voltage) / count;
        }
    }
}

/* Regresses log time on log frequency within each group, whose runs are taken to do the same work. */
static void measure_exponent(struct energy_curve *curve, const struct dataset *dataset)
{
    OWNED struct means {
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
    OWNED double *counts = allocate(dataset->counter_count, sizeof *counts);
    double at_top = 0;
    for (size_t i = curve->count; i-- > 0;) {
        struct energy_level *level = &curve->levels[i];
        double sum = 0;
        for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++)
            sum += energy_at(model, dataset, run, level, curve->time_exponent, counts) / run->target;
        if (!(sum > 0))
            return false;
        at_top = level == top ? sum : at_top;
        level->energy_percent = 100 * sum / at_top;
        level->time_percent = 100 * pow(level->frequency / top->frequency, -curve->time_exponent);
        if (level == top || level->energy_percent < curve->levels[curve->least].energy_percent)
            curve->least = i;
    }
    return true;
}

static void show_energy(struct renderer *out, const struct energy_curve *curve, const char *column)
{
    const struct energy_level *least = &curve->levels[curve->least], *top = &curve->levels[curve->count - 1];
    render_break(out);
    const char *saving = render_words(out, ": %.1f%% of the energy and %.0f%% of the time at %g", least->energy_percent,
                                      least->time_percent, top->frequency);
    render_note(out, NOTE_LINE(0), "The same work costs least energy at %s %g%s", column, least->frequency,
                least == top ? ", the highest measured" : saving);
    if (curve->is_exponent_measured)
        render_note(out, NOTE_LINE(2), "given that time goes with 1 / f^%.2f, as it does in these runs",
                    curve->time_exponent);
    else
        render_note(out, NOTE_LINE(2),
                    "assuming that time goes with 1 / f; work that waits for memory favours a lower one");
    render_object(out, "least_energy");
    RENDER(out, {"frequency", AS_REAL(least->frequency)}, {"time_exponent", AS_REAL(curve->time_exponent)},
           {"time_exponent_measured", AS_FLAG(curve->is_exponent_measured)});
    render_table(out, "levels");
    for (const struct energy_level *level = curve->levels; level <= top; level++)
        RENDER_ROW(out, {"frequency", AS_REAL(level->frequency)}, {"energy_percent", AS_REAL(level->energy_percent)},
                   {"time_percent", AS_REAL(level->time_percent)});
    render_end(out);
    render_end(out);
}

bool show_least_energy(struct renderer *out, const struct power_model *model, const struct dataset *dataset)
{
    if (dataset->quantity == QUANTITY_TIME || !has_condition(dataset->varying, CONDITION_FREQUENCY))
        return false;
    struct energy_curve curve = {.time_exponent = 1};
    list_levels(&curve, dataset);
    if (dataset->conditions[CONDITION_TIME])
        measure_exponent(&curve, dataset);
    bool can_tell = curve.count > 1 && sum_energies(&curve, model, dataset);
    if (can_tell)
        show_energy(out, &curve, dataset->conditions[CONDITION_FREQUENCY]->name);
    free(curve.levels);
    return can_tell;
}
