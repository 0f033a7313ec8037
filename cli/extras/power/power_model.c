#include "cli/extras/power/power_model.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

const char *const condition_symbols[CONDITION_COUNT] = {"V", "f", "t", "cycles"};

static void add_term(struct power_model *model, const struct dataset *dataset, struct model_term term)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (term.factor.powers[i] != 0 && !model->conditions[i])
            model->conditions[i] = copy_string(dataset->conditions[i]);
    double *largest = &model->largest[model->term_count];
    for (size_t i = 0; i < dataset->run_count; i++)
        *largest = fmax(*largest, model_term_value(model, &term, &dataset->runs[i]));
    model->terms[model->term_count++] = term;
}

void model_from_fit(struct power_model *model, const struct dataset *dataset, const struct model_form *form,
                    const struct fit *fit)
{
    *model = (struct power_model){.target = copy_string(dataset->target), .form = copy_string(form->name)};
    const double *coefficient = fit->coefficients;
    for (size_t i = 0; i < form->base_count; i++, coefficient++)
        if (i == 0 || *coefficient > 0)
            add_term(model, dataset, (struct model_term){NO_COUNTER, form->base[i], *coefficient});
    for (size_t i = 0; i < fit->counter_count; i++) {
        size_t counter = model->counters.count, earlier_terms = model->term_count;
        model->places[counter] = fit->counters[i];
        for (size_t scale = 0; scale < form->scale_count; scale++, coefficient++)
            if (*coefficient > 0)
                add_term(model, dataset,
                         (struct model_term){counter, factor_product(form->rate, &form->scales[scale]), *coefficient});
        if (model->term_count > earlier_terms)
            string_list_add(&model->counters, dataset->counters[fit->counters[i]]);
    }
}

void model_destroy(struct power_model *model)
{
    free(model->target);
    free(model->form);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        free(model->conditions[i]);
    string_list_destroy(&model->counters);
}

double model_term_value(const struct power_model *model, const struct model_term *term, const struct model_run *run)
{
    double count = term->counter == NO_COUNTER ? 1 : run->counts[model->places[term->counter]];
    return count * factor_value(&term->factor, &run->conditions);
}

double model_predict(const struct power_model *model, const struct model_run *run)
{
    double sum = 0;
    for (const struct model_term *term = model->terms; term < model->terms + model->term_count; term++)
        sum += term->coefficient * model_term_value(model, term, run);
    return sum;
}

static void append_power(struct text *out, const char *sign, size_t condition, int power)
{
    text_format(out, "%s%s", sign, condition_symbols[condition]);
    if (power > 1)
        text_format(out, "^%d", power);
}

char *model_describe_term(const struct power_model *model, const struct model_term *term)
{
    struct text words = {0};
    if (term->counter != NO_COUNTER)
        text_append(&words, model->counters.items[term->counter]);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (term->factor.powers[i] > 0)
            append_power(&words, words.length > 0 ? " * " : "", i, term->factor.powers[i]);
    if (words.length == 0)
        text_append_char(&words, '1');
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (term->factor.powers[i] < 0)
            append_power(&words, " / ", i, -term->factor.powers[i]);
    return text_release(&words);
}
