#include "cli/extras/power/explanation.h"

#include "cli/extras/power/validation.h"
#include "common/memory.h"

#include <math.h>

#define TWIN_CORRELATION 0.999
/* A weaker correlation, or one that so few runs could show by chance, moves nothing. */
#define FOLLOWER_CORRELATION 0.3
#define STANDARD_ERRORS 2
/* Measured clocks waver, so those this close together are one level. */
#define LEVEL_WIDTH 1.02
/* The exponent is only taken from runs that pin it down this well. */
#define EXPONENT_ERROR_LIMIT 0.1

struct explanation {
    const struct dataset *dataset;
    const struct power_model *model;
    struct validation validation;
    double parts[MODEL_COUNTER_LIMIT],
        total; /* sums over the runs: of what each counter adds, and of the predictions */
};

struct what_if {
    size_t counter; /* among the dataset's */
    double percent;
};

/* Pearson's, of two counters' rates; 0 if one does not vary. */
static double correlation(const struct explanation *explanation, size_t left, size_t right)
{
    const struct dataset *dataset = explanation->dataset;
    double mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0;
    for (size_t i = 0; i < dataset->run_count; i++) {
        double rate = factor_value(&explanation->validation.form->rate, &dataset->runs[i].conditions);
        double x = dataset->runs[i].counts[left] * rate, y = dataset->runs[i].counts[right] * rate;
        double step_x = x - mean_x, step_y = y - mean_y;
        mean_x += step_x / (double)(i + 1);
        mean_y += step_y / (double)(i + 1);
        xx += step_x * (x - mean_x);
        yy += step_y * (y - mean_y);
        xy += step_x * (y - mean_y);
    }
    return xx > 0 && yy > 0 ? xy / sqrt(xx) / sqrt(yy) : 0;
}

static void sum_parts(struct explanation *explanation)
{
    const struct power_model *model = explanation->model;
    for (const struct model_term *term = model->terms; term < model->terms + model->term_count; term++) {
        double sum = 0;
        for (size_t i = 0; i < explanation->dataset->run_count; i++)
            sum += term->coefficient * model_term_value(model, term, &explanation->dataset->runs[i]);
        if (term->counter != NO_COUNTER)
            explanation->parts[term->counter] += sum;
        explanation->total += sum;
    }
}

static void put_error(struct renderer *out, double percent, const char *of)
{
    RENDER_ROW(out, {AS_REAL(percent), .format = "%.2f%%", .width = 8}, {AS_TEXT(of)});
}

static void show_errors(struct renderer *out, const struct explanation *explanation)
{
    const struct dataset *dataset = explanation->dataset;
    const struct validation *validation = &explanation->validation;
    render_note(out, NOTE_LINE(0), "Model of %s from %zu runs%s", dataset->target->name, dataset->run_count,
                dataset->group ? render_words(out, " in %zu groups by %s", dataset->group_count, dataset->group) : "");
    render_break(out);
    render_note(out, NOTE_LINE(0), "Mean absolute error on held-out %s (%zu folds)", dataset->group ? "groups" : "runs",
                validation->fold_count);
    render_streamed_table(out, NULL, (struct table_style){.indent = 2, .gap = 2, .is_bare = true});
    put_error(out, explanation->model->cv_error_percent,
              render_words(out, "this model: the %s form won, with %zu of %zu counters", explanation->model->form,
                           explanation->model->counters.count, dataset->counter_count));
    put_error(out, validation->error_without_counters, "a model with no counters");
    for (size_t i = 0; validation->form_count > 1 && i < validation->form_count; i++)
        put_error(out, validation->form_errors[i], render_words(out, "the %s form alone", validation->forms[i].name));
    if (validation->worst_group)
        put_error(out, validation->worst_group_error,
                  render_words(out, "the worst group, %s", validation->worst_group));
    render_end(out);
}

static void put_validation(struct renderer *out, const struct dataset *dataset, const struct validation *validation)
{
    RENDER(out, {"no_counters_error_percent", AS_REAL(validation->error_without_counters)},
           {"runs", AS_NUMBER(dataset->run_count)}, {"group", AS_TEXT(dataset->group)},
           {"groups", AS_NUMBER(dataset->group_count)}, {"folds", AS_NUMBER(validation->fold_count)});
    if (validation->worst_group)
        RENDER(out, {"worst_group", AS_TEXT(validation->worst_group)},
               {"worst_group_error_percent", AS_REAL(validation->worst_group_error)});
    render_table(out, "forms");
    for (size_t i = 0; i < validation->form_count; i++)
        RENDER_ROW(out, {"name", AS_TEXT(validation->forms[i].name)},
                   {"cv_error_percent", AS_REAL(validation->form_errors[i])});
    render_end(out);
}

/* Its twins are the counters outside the model that the runs cannot tell from it. */
static void show_share(struct renderer *out, const struct explanation *explanation, size_t counter, double all_parts)
{
    const struct power_model *model = explanation->model;
    SCOPED(string_list) twins = {0};
    for (size_t other = 0; other < explanation->dataset->counter_count; other++) {
        const char *twin = explanation->dataset->counters[other]->name;
        if (string_list_find(&model->counters, twin) < 0 &&
            correlation(explanation, model->places[counter], other) >= TWIN_CORRELATION)
            string_list_add(&twins, twin);
    }
    const char *name = model->counters.items[counter], *listed = render_take(out, string_list_join(&twins, ", "));
    double part = explanation->parts[counter];
    RENDER_ROW(
        out, {"name", AS_TEXT(name)},
        {"share_percent", "Share", AS_REAL(100 * fabs(part) / all_parts), .format = "%.1f%%", .width = 6},
        {"target_percent", "Of target", AS_REAL(100 * part / explanation->total), .format = "%.1f%%", .width = 9},
        {"collinear_with", AS_LIST(&twins)},
        {.heading = "Counter", AS_TEXT(*listed ? render_words(out, "%s (collinear with %s)", name, listed) : name)});
}

static void show_shares(struct renderer *out, const struct explanation *explanation)
{
    size_t count = explanation->model->counters.count;
    struct ranked order[MODEL_COUNTER_LIMIT];
    double all_parts = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct ranked){-fabs(explanation->parts[i]), i};
        all_parts += fabs(explanation->parts[i]);
    }
    sort_ranked(order, count); /* the largest first */
    if (count > 0)
        render_break(out);
    render_streamed_table(out, "counters", (struct table_style){.indent = 2, .gap = 2});
    for (size_t i = 0; i < count; i++)
        show_share(out, explanation, order[i].index, all_parts);
    render_end(out);
}

/* Reads COUNTER=-20%. The counter need not be in the model. */
static bool what_if_parse(struct what_if *what_if, const char *text, const struct dataset *dataset,
                          struct problems *problems)
{
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    *what_if = (struct what_if){.percent = equals ? strtod(equals + 1, &end) : NAN};
    if (!equals || end == equals + 1 || strcmp(end, "%") != 0 || !isfinite(what_if->percent) ||
        what_if->percent < -100) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--what-if %s: give a counter and a change of -100%% or more, as in PAPI_L2_TCM=-20%%", text);
        return false;
    }
    for (; what_if->counter < dataset->counter_count; what_if->counter++)
        if (slice_is((struct slice){text, (size_t)(equals - text)}, dataset->counters[what_if->counter]->name))
            return true;
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "--what-if %s: %.*s is not among the counters that the model chooses from, such as %s", text,
                 (int)(equals - text), text, dataset->counters[0]->name);
    return false;
}

/* Each of the model's counters whose rate is correlated with the changed one follows it, by that change times their
 * correlation. */
static void show_what_if(struct renderer *out, const struct explanation *explanation, struct what_if what_if)
{
    const struct power_model *model = explanation->model;
    double least = fmax(FOLLOWER_CORRELATION, STANDARD_ERRORS / sqrt((double)explanation->dataset->run_count));
    double links[MODEL_COUNTER_LIMIT] = {0}, change = 0, alone = 0;
    bool has_followers = false;
    for (size_t i = 0; i < model->counters.count; i++) {
        bool is_changed = model->places[i] == what_if.counter;
        double link = is_changed ? 1 : correlation(explanation, what_if.counter, model->places[i]);
        if (fabs(link) < least)
            continue;
        double effect = fmax(what_if.percent * link, -100) * explanation->parts[i] / explanation->total;
        change += effect;
        alone = is_changed ? effect : alone;
        links[i] = is_changed ? 0 : link;
        has_followers |= !is_changed;
    }
    const char *counter = explanation->dataset->counters[what_if.counter]->name;
    render_break(out);
    render_note(out, NOTE_LINE(0), "If %s changed by %+g%%, %s would change by %+.2f%%%s", counter, what_if.percent,
                model->target, change,
                has_followers ? render_words(out, " (%+.2f%% if nothing moved along)", alone) : "");
    render_object(out, NULL);
    RENDER(out, {"counter", AS_TEXT(counter)}, {"change_percent", AS_REAL(what_if.percent)},
           {"target_change_percent", AS_REAL(change)}, {"alone_percent", AS_REAL(alone)});
    render_object(out, "correlations");
    for (size_t i = 0; i < model->counters.count; i++) {
        if (links[i] == 0)
            continue;
        RENDER(out, {model->counters.items[i], AS_REAL(links[i])});
        render_note(out, NOTE_LINE(2), "%s moves along by %+.1f%% (correlation %.2f)", model->counters.items[i],
                    what_if.percent * links[i], links[i]);
    }
    render_end(out);
    render_end(out);
}

struct energy_level {
    double frequency, voltage; /* means of the runs near that frequency */
    double energy_percent;     /* of that at the highest frequency */
    double time_percent;
};

/* The energy that the runs' work would take at each frequency that was measured. */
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

/* False where the runs cannot tell. */
static bool show_least_energy(struct renderer *out, const struct power_model *model, const struct dataset *dataset)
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

static void warn_of_weakness(const struct power_model *model, const struct validation *validation,
                             struct problems *problems)
{
    if (validation->outlier_count > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "in %zu run%s %s is under half of what the others suggest; such runs count in the error, but not "
                     "in the fit; --save and --predict show which they are",
                     validation->outlier_count, plural(validation->outlier_count), model->target);
    if (model->counters.count == 0 || model->cv_error_percent >= validation->error_without_counters)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "the counters do not help to predict %s on held-out runs; measure more runs or other counters",
                     model->target);
}

bool explain_dataset(struct renderer *out, const struct dataset *dataset, const char *only_form,
                     const struct string_list *what_ifs, const char *save_path, struct problems *problems)
{
    OWNED struct what_if *changes = allocate(what_ifs->count, sizeof *changes);
    for (size_t i = 0; i < what_ifs->count; i++)
        if (!what_if_parse(&changes[i], what_ifs->items[i], dataset, problems))
            return false;
    SCOPED(power_model) model = {0};
    struct explanation explanation = {.dataset = dataset, .model = &model};
    if (!validate(dataset, only_form, &explanation.validation, &model, problems))
        return false;
    warn_of_weakness(&model, &explanation.validation, problems);
    if (save_path && !model_save(&model, save_path, problems))
        return false;

    render_object(out, NULL);
    if (render_shape(out) == SHAPE_PROSE)
        show_errors(out, &explanation);
    model_show(out, &model);
    if (render_shape(out) == SHAPE_ROWS)
        return true;
    put_validation(out, dataset, &explanation.validation);
    sum_parts(&explanation);
    show_shares(out, &explanation);
    render_table(out, "what_if");
    for (size_t i = 0; i < what_ifs->count; i++)
        show_what_if(out, &explanation, changes[i]);
    render_end(out);
    if (!show_least_energy(out, &model, dataset))
        RENDER(out, {"least_energy", AS_TEXT(NULL)});
    return true;
}
