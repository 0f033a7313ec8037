#include "cli/extras/power/power_model.h"

#include "cli/formats/document.h"
#include "common/memory.h"
#include "common/text_file.h"

#include <errno.h>
#include <math.h>

enum { MODEL_FORMAT_VERSION = 1, MODEL_FILE_BYTE_LIMIT = 1 << 20, POWER_LIMIT = 8 };

/* How far a term may exceed the largest that was fitted before it is worth a warning. */
#define REACH 1.5

static const char *const condition_symbols[CONDITION_COUNT] = {"V", "f", "t", "cycles"};

static void add_term(struct power_model *model, const struct dataset *dataset, struct model_term term)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (term.factor.powers[i] != 0 && !model->conditions[i])
            model->conditions[i] = copy_string(dataset->conditions[i]->name);
    double *largest = &model->largest[model->term_count];
    for (size_t i = 0; i < dataset->run_count; i++)
        *largest = fmax(*largest, model_term_value(model, &term, &dataset->runs[i]));
    model->terms[model->term_count++] = term;
}

struct power_model model_from_fit(const struct dataset *dataset, const struct model_form *form, const struct fit *fit)
{
    struct power_model model = {.target = copy_string(dataset->target->name), .form = copy_string(form->name)};
    const double *coefficient = fit->coefficients;
    for (size_t i = 0; i < form->base_count; i++, coefficient++)
        if (i == 0 || *coefficient > 0)
            add_term(&model, dataset, (struct model_term){NO_COUNTER, form->base[i], *coefficient});
    for (size_t i = 0; i < fit->counter_count; i++) {
        size_t counter = model.counters.count, earlier_terms = model.term_count;
        model.places[counter] = fit->counters[i];
        for (size_t scale = 0; scale < form->scale_count; scale++, coefficient++)
            if (*coefficient > 0)
                add_term(&model, dataset,
                         (struct model_term){counter, factor_product(form->rate, &form->scales[scale]), *coefficient});
        if (model.term_count > earlier_terms)
            string_list_add(&model.counters, dataset->counters[fit->counters[i]]->name);
    }
    return model;
}

void power_model_destroy(struct power_model *model)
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

/* "L2_MISS * V^2 / t", or "1" for the constant. The caller frees it. */
static char *describe_term(const struct power_model *model, const struct model_term *term)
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

static void put_term(struct renderer *out, const struct power_model *model, size_t index)
{
    const struct model_term *term = &model->terms[index];
    render_object(out, NULL);
    RENDER(out, {"term", AS_TEXT(render_take(out, describe_term(model, term)))},
           {"counter", AS_TEXT(term->counter == NO_COUNTER ? NULL : model->counters.items[term->counter])},
           {"coefficient", AS_REAL(term->coefficient)});
    if (render_shape(out) == SHAPE_TREE) {
        render_object(out, "powers");
        for (size_t i = 0; i < CONDITION_COUNT; i++)
            if (term->factor.powers[i] != 0)
                RENDER(out, {condition_names[i], AS_REAL(term->factor.powers[i])});
        render_end(out);
        RENDER(out, {"largest", AS_REAL(model->largest[index])});
    }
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
                   {AS_TEXT(render_take(out, describe_term(model, term)))});
    render_end(out);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (model->conditions[i])
            render_note(out, NOTE_LINE(2), "where %s is the column %s", condition_symbols[i], model->conditions[i]);
}

void model_show(struct renderer *out, const struct power_model *model)
{
    if (render_shape(out) == SHAPE_PROSE) {
        show_formula(out, model);
        return;
    }
    RENDER(out, {"format_version", AS_NUMBER(MODEL_FORMAT_VERSION)}, {"target", AS_TEXT(model->target)},
           {"form", AS_TEXT(model->form)}, {"cv_error_percent", AS_REAL(model->cv_error_percent)});
    render_object(out, "columns");
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (model->conditions[i])
            RENDER(out, {condition_names[i], AS_TEXT(model->conditions[i])});
    render_end(out);
    render_table(out, "terms");
    for (size_t i = 0; i < model->term_count; i++)
        put_term(out, model, i);
    render_end(out);
}

bool model_save(const struct power_model *model, const char *path, struct problems *problems)
{
    struct renderer *out = render_open("json", path, problems);
    if (!out)
        return false;
    render_object(out, NULL);
    model_show(out, model);
    return render_close(out, problems);
}

static char *copy_member(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? copy_string(string) : NULL;
}

/* These return what is wrong, or NULL. */
static const char *read_powers(const struct power_model *model, const json_t *powers, struct factor *factor)
{
    size_t known = 0;
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        const json_t *member = json_object_get(powers, condition_names[i]);
        double power = json_number_value(member);
        if (member && (!json_is_number(member) || fabs(power) > POWER_LIMIT || power != floor(power)))
            return "a power is no small whole number";
        if (member && !model->conditions[i])
            return "a term needs a column that \"columns\" lacks";
        factor->powers[i] = (int)power;
        known += member != NULL;
    }
    return json_is_object(powers) && known == json_object_size(powers) ? NULL : "a term's \"powers\" are unknown";
}

static const char *read_term(struct power_model *model, const json_t *object)
{
    const json_t *coefficient = json_object_get(object, "coefficient"), *largest = json_object_get(object, "largest");
    const json_t *counter = json_object_get(object, "counter");
    if (!json_is_number(coefficient) || !json_is_number(largest) || !(json_is_string(counter) || json_is_null(counter)))
        return "a term lacks \"counter\", \"coefficient\" or \"largest\"";
    model->largest[model->term_count] = json_number_value(largest);
    struct model_term *term = &model->terms[model->term_count++];
    *term = (struct model_term){.counter = NO_COUNTER, .coefficient = json_number_value(coefficient)};
    if (json_is_string(counter)) {
        string_list_add_once(&model->counters, json_string_value(counter));
        term->counter = (size_t)string_list_find(&model->counters, json_string_value(counter));
        if (term->counter >= MODEL_COUNTER_LIMIT)
            return "it has too many counters";
        model->places[term->counter] = term->counter;
    }
    return read_powers(model, json_object_get(object, "powers"), &term->factor);
}

static const char *read_members(struct power_model *model, const json_t *root)
{
    const json_t *terms = json_object_get(root, "terms"), *error = json_object_get(root, "cv_error_percent");
    model->target = copy_member(root, "target");
    model->form = copy_member(root, "form");
    model->cv_error_percent = json_number_value(error);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        model->conditions[i] = copy_member(json_object_get(root, "columns"), condition_names[i]);
    if (json_number_value(json_object_get(root, "format_version")) != MODEL_FORMAT_VERSION || !model->target ||
        !model->form || !json_is_number(error) || json_array_size(terms) == 0)
        return "it lacks \"format_version\", \"target\", \"form\", \"cv_error_percent\" or \"terms\"";
    const char *fault = json_array_size(terms) > TERM_LIMIT ? "it has too many terms" : NULL;
    for (size_t i = 0; !fault && i < json_array_size(terms); i++)
        fault = read_term(model, json_array_get(terms, i));
    return fault;
}

bool model_read(struct power_model *model, const char *path, struct problems *problems)
{
    SCOPED(text) text = {0};
    if (!read_file(path, MODEL_FILE_BYTE_LIMIT, &text)) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read the saved model %s: %s", path, strerror(errno));
        return false;
    }
    ptrdiff_t start = text_file_start(text_string(&text), text.length, path, problems);
    if (start < 0)
        return false;
    json_t *root = document_from_json(text_string(&text) + start, path, problems);
    double version = json_number_value(json_object_get(root, "format_version"));
    const char *fault = root ? read_members(model, root) : "it is not JSON";
    if (version > MODEL_FORMAT_VERSION)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s has format_version %g, and this pmctap reads %d; use a newer one, or fit the model again",
                     path, version, MODEL_FORMAT_VERSION);
    else if (fault)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is no saved model: %s; --predict takes what --save wrote",
                     path, fault);
    json_decref(root);
    return !fault;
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
        OWNED char *term = describe_term(model, &model->terms[i]);
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "in %zu run%s %s is far above any that the model was fitted to, so its error may not hold; check "
                     "the units",
                     beyond, plural(beyond), term);
    }
}

void model_show_predictions(struct renderer *out, const struct power_model *model, const struct dataset *dataset,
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
