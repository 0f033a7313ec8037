/* What pmctap model shows. docs/model.md describes the forms. */
#include "cli/extras/power/explanation.h"

#include <math.h>
#include <stdlib.h>

/* How far a term may exceed the largest that was fitted before it is worth a warning. */
#define REACH 1.5

static void put_error(struct renderer *out, double percent, const char *of)
{
    RENDER_ROW(out, {AS_REAL(percent), .format = "%.2f%%", .width = 8}, {AS_TEXT(of)});
}

static void show_errors(struct renderer *out, const struct model_findings *findings)
{
    const struct dataset *dataset = findings->dataset;
    const struct validation *validation = &findings->validation;
    render_note(out, NOTE_LINE(0), "Model of %s from %zu runs%s", dataset->target, dataset->run_count,
                dataset->group ? render_words(out, " in %zu groups by %s", dataset->group_count, dataset->group) : "");
    render_break(out);
    render_note(out, NOTE_LINE(0), "Mean absolute error on held-out %s (%zu folds)", dataset->group ? "groups" : "runs",
                validation->fold_count);
    render_streamed_table(out, NULL, (struct table_style){.indent = 2, .gap = 2, .is_bare = true});
    put_error(out, validation->error,
              render_words(out, "this model: the %s form won, with %zu of %zu counters", findings->model.form,
                           findings->model.counters.count, dataset->counter_count));
    put_error(out, validation->error_without_counters, "a model with no counters");
    for (size_t i = 0; validation->form_count > 1 && i < validation->form_count; i++)
        put_error(out, validation->form_errors[i], render_words(out, "the %s form alone", validation->forms[i].name));
    if (validation->worst_group)
        put_error(out, validation->worst_group_error,
                  render_words(out, "the worst group, %s", validation->worst_group));
    render_end(out);
}

static void show_formula(struct renderer *out, const struct power_model *model)
{
    render_break(out);
    render_note(out, NOTE_LINE(0), "%s =", model->target);
    render_note(out, NOTE_LINE(4), "%.5g", model->terms[0].coefficient);
    render_streamed_table(out, NULL, (struct table_style){.indent = 2, .gap = 1, .is_bare = true});
    for (const struct model_term *term = model->terms + 1; term < model->terms + model->term_count; term++)
        RENDER_ROW(out, {AS_TEXT(render_words(out, "+ %.5g", term->coefficient)), .width = 13}, {AS_TEXT("*")},
                   {AS_TEXT(render_take(out, model_describe_term(model, term)))});
    render_end(out);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (model->conditions[i])
            render_note(out, NOTE_LINE(2), "where %s is the column %s", condition_symbols[i], model->conditions[i]);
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

static void show_shares(struct renderer *out, const struct string_list *counters, const struct counter_share *shares)
{
    if (counters->count > 0)
        render_break(out);
    render_streamed_table(out, "counters", (struct table_style){.indent = 2, .gap = 2});
    for (const struct counter_share *share = shares; share < shares + counters->count; share++) {
        const char *name = counters->items[share->counter],
                   *twins = render_take(out, string_list_join(&share->twins, ", "));
        RENDER_ROW(
            out, {"name", AS_TEXT(name)},
            {"share_percent", "Share", AS_REAL(share->share_percent), .format = "%.1f%%", .width = 6},
            {"target_percent", "Of target", AS_REAL(share->target_percent), .format = "%.1f%%", .width = 9},
            {"collinear_with", AS_LIST(&share->twins)},
            {.heading = "Counter", AS_TEXT(*twins ? render_words(out, "%s (collinear with %s)", name, twins) : name)});
    }
    render_end(out);
}

static void show_what_if(struct renderer *out, const struct what_if *what_if, const char *target)
{
    render_break(out);
    const char *alone = render_words(out, " (%+.2f%% if nothing moved along)", what_if->alone_percent);
    render_note(out, NOTE_LINE(0), "If %s changed by %+g%%, %s would change by %+.2f%%%s", what_if->counter,
                what_if->percent, target, what_if->target_percent, what_if->follower_count > 0 ? alone : "");
    render_object(out, NULL);
    RENDER(out, {"counter", AS_TEXT(what_if->counter)}, {"change_percent", AS_REAL(what_if->percent)},
           {"target_change_percent", AS_REAL(what_if->target_percent)},
           {"alone_percent", AS_REAL(what_if->alone_percent)});
    render_object(out, "correlations");
    for (const struct follower *next = what_if->followers; next < what_if->followers + what_if->follower_count;
         next++) {
        RENDER(out, {next->counter, AS_REAL(next->correlation)});
        render_note(out, NOTE_LINE(2), "%s moves along by %+.1f%% (correlation %.2f)", next->counter,
                    what_if->percent * next->correlation, next->correlation);
    }
    render_end(out);
    render_end(out);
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

void model_findings_show(struct renderer *out, const struct model_findings *findings)
{
    const struct power_model *model = &findings->model;
    render_object(out, NULL);
    saved_model_show(out, model);
    if (render_shape(out) == SHAPE_ROWS)
        return;
    put_validation(out, findings->dataset, &findings->validation);
    if (render_shape(out) == SHAPE_PROSE) {
        show_errors(out, findings);
        show_formula(out, model);
    }
    show_shares(out, &model->counters, findings->shares);
    render_table(out, "what_if");
    for (size_t i = 0; i < findings->what_if_count; i++)
        show_what_if(out, &findings->what_ifs[i], model->target);
    render_end(out);
    if (findings->energy.count > 0)
        show_energy(out, &findings->energy, findings->dataset->conditions[CONDITION_FREQUENCY]);
    else
        RENDER(out, {"least_energy", AS_TEXT(NULL)});
}

/* NaN if the run's target was not measured. */
static double error_percent(const struct power_model *model, const struct model_run *run)
{
    return run->target > 0 ? 100 * (model_predict(model, run) / run->target - 1) : NAN;
}

static double mean_error_percent(const struct power_model *model, const struct dataset *dataset)
{
    double sum = 0, count = 0;
    for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        sum += run->target > 0 ? fabs(error_percent(model, run)) : 0;
        count += run->target > 0;
    }
    return count > 0 ? sum / count : NAN;
}

static void warn_of_extrapolation(const struct power_model *model, const struct dataset *dataset,
                                  struct problems *problems)
{
    for (size_t i = 0; i < model->term_count; i++) {
        size_t beyond = 0;
        for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++)
            beyond += model_term_value(model, &model->terms[i], run) > REACH * model->largest[i];
        if (beyond == 0)
            continue;
        char *term = model_describe_term(model, &model->terms[i]);
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "in %zu run%s %s is far above any that the model was fitted to, so its error may not hold; check "
                     "the units",
                     beyond, plural(beyond), term);
        free(term);
    }
}

void predictions_show(struct renderer *out, const struct power_model *model, const struct dataset *dataset,
                      struct problems *problems)
{
    warn_of_extrapolation(model, dataset, problems);
    double error = mean_error_percent(model, dataset);
    render_object(out, NULL);
    RENDER(out, {"target", AS_TEXT(model->target)}, {"cv_error_percent", AS_REAL(model->cv_error_percent)},
           {"error_percent", AS_REAL(error)});
    render_streamed_table(out, "predictions", (struct table_style){.gap = 1});
    for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        render_object(out, NULL);
        RENDER(out, {"run", "Run", AS_NUMBER(run->row + 1), .width = 7}, {"group", AS_TEXT(run->group_name)},
               {"predicted", "Predicted", AS_REAL(model_predict(model, run)), .format = "%.6g", .width = 12},
               {"measured", "Measured", AS_REAL(run->target), .format = "%.6g", .shown = run->target > 0 ? NULL : "-",
                .width = 12},
               {"error_percent", "Error", AS_REAL(error_percent(model, run)), .format = "%+.2f%%", .width = 9});
        /* An empty column sets the names off from the figures. */
        if (dataset->group)
            RENDER(out, {.heading = "", AS_TEXT("")},
                   {.heading = "Group", AS_TEXT(run->group_name ? run->group_name : "")});
        render_end(out);
    }
    render_end(out);
    render_break(out);
    render_note(out, NOTE_LINE(0), "Mean absolute error of %s: %.2f%% on held-out runs when it was fitted%s",
                model->target, model->cv_error_percent,
                isnan(error) ? "" : render_words(out, ", %.2f%% on these", error));
}
