#include "cli/extras/power/fit.h"

#include <stdlib.h>

static void append_between(struct text *out, const char *before, const char *name, const char *after)
{
    text_append(out, before);
    text_append_printable(out, name);
    text_append(out, after);
}

static void write_errors(const struct model_findings *findings, struct text *out)
{
    const struct dataset *dataset = findings->dataset;
    const struct validation *validation = &findings->validation;
    append_between(out, "Model of ", dataset->target, "");
    text_format(out, " from %zu runs", dataset->run_count);
    if (dataset->group) {
        text_format(out, " in %zu groups", dataset->group_count);
        append_between(out, " by ", dataset->group, "");
    }
    text_format(out, "\n\nMean absolute error on held-out %s (%zu folds)\n", dataset->group ? "groups" : "runs",
                validation->fold_count);
    text_format(out, "  %7.2f%%  this model: the %s form won, with %zu of %zu counters\n", validation->error,
                findings->model.form, findings->model.counters.count, dataset->counter_count);
    text_format(out, "  %7.2f%%  a model with no counters\n", validation->error_without_counters);
    for (size_t i = 0; validation->form_count > 1 && i < validation->form_count; i++)
        text_format(out, "  %7.2f%%  the %s form alone\n", validation->form_errors[i], validation->forms[i].name);
    if (validation->worst_group) {
        text_format(out, "  %7.2f%%", validation->worst_group_error);
        append_between(out, "  the worst group, ", validation->worst_group, "\n");
    }
}

static void write_formula(const struct model *model, struct text *out)
{
    append_between(out, "\n", model->target, " =\n");
    text_format(out, "    %.5g\n", model->terms[0].coefficient);
    for (size_t i = 1; i < model->term_count; i++) {
        struct text term = {0};
        model_describe_term(model, &model->terms[i], &term);
        text_format(out, "  + %-11.5g", model->terms[i].coefficient);
        append_between(out, " * ", text_string(&term), "\n");
        text_destroy(&term);
    }
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        if (model->conditions[i]) {
            text_format(out, "  where %s", condition_symbols[i]);
            append_between(out, " is the column ", model->conditions[i], "\n");
        }
    }
}

static void write_shares(const struct model_findings *findings, struct text *out)
{
    const struct model *model = &findings->model;
    if (model->counters.count > 0)
        text_append(out, "\n   Share  Of target  Counter\n");
    for (const struct counter_share *share = findings->shares; share < findings->shares + model->counters.count;
         share++) {
        text_format(out, "  %5.1f%%     %5.1f%%  ", share->share_percent, share->target_percent);
        text_append_printable(out, model->counters.items[share->counter]);
        if (share->twins.count > 0) {
            char *twins = string_list_join(&share->twins, ", ");
            append_between(out, " (collinear with ", twins, ")");
            free(twins);
        }
        text_append_char(out, '\n');
    }
}

static void write_what_if(const struct what_if *what_if, const char *target, struct text *out)
{
    append_between(out, "\nIf ", what_if->counter, "");
    text_format(out, " changed by %+g%%", what_if->percent);
    append_between(out, ", ", target, "");
    text_format(out, " would change by %+.2f%%", what_if->target_percent);
    if (what_if->follower_count > 0)
        text_format(out, " (%+.2f%% if nothing moved along)", what_if->alone_percent);
    text_append_char(out, '\n');
    for (const struct follower *next = what_if->followers; next < what_if->followers + what_if->follower_count;
         next++) {
        append_between(out, "  ", next->counter, "");
        text_format(out, " moves along by %+.1f%% (correlation %.2f)\n", what_if->percent * next->correlation,
                    next->correlation);
    }
}

static void write_energy(const struct energy_curve *curve, const char *column, struct text *out)
{
    const struct energy_level *least = &curve->levels[curve->least], *top = &curve->levels[curve->count - 1];
    append_between(out, "\nThe same work costs least energy at ", column, "");
    if (least == top)
        text_format(out, " %g, the highest measured\n", top->frequency);
    else
        text_format(out, " %g: %.1f%% of the energy and %.0f%% of the time at %g\n", least->frequency,
                    least->energy_percent, least->time_percent, top->frequency);
    if (curve->is_exponent_measured)
        text_format(out, "  given that time goes with 1 / f^%.2f, as it does in these runs\n", curve->time_exponent);
    else
        text_append(out, "  assuming that time goes with 1 / f; work that waits for memory favours a lower one\n");
}

void model_findings_write_text(const struct model_findings *findings, struct text *out)
{
    write_errors(findings, out);
    write_formula(&findings->model, out);
    write_shares(findings, out);
    for (size_t i = 0; i < findings->what_if_count; i++)
        write_what_if(&findings->what_ifs[i], findings->model.target, out);
    if (findings->energy.count > 0)
        write_energy(&findings->energy, findings->dataset->conditions[CONDITION_FREQUENCY], out);
}
