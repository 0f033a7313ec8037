/* The JSON file of --save and --predict. */
#include "cli/extras/power/power_model.h"

#include "cli/formats/document.h"
#include "common/memory.h"

#include <errno.h>
#include <math.h>

enum { MODEL_FORMAT_VERSION = 1, MODEL_FILE_BYTE_LIMIT = 1 << 20, POWER_LIMIT = 8 };

static void put_term(struct renderer *out, const struct power_model *model, size_t index)
{
    const struct model_term *term = &model->terms[index];
    render_object(out, NULL);
    RENDER(out, {"term", AS_TEXT(render_take(out, model_describe_term(model, term)))},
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

void saved_model_show(struct renderer *out, const struct power_model *model)
{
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

bool saved_model_write(const struct power_model *model, const char *path, struct problems *problems)
{
    struct renderer *out = render_open("json", path, problems);
    if (!out)
        return false;
    render_object(out, NULL);
    saved_model_show(out, model);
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

bool saved_model_parse(struct power_model *model, const char *text, const char *path, struct problems *problems)
{
    *model = (struct power_model){0};
    json_t *root = document_from_json(text, path, problems);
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

bool saved_model_read(struct power_model *model, const char *path, struct problems *problems)
{
    *model = (struct power_model){0};
    struct text text = {0};
    bool ok = read_file(path, MODEL_FILE_BYTE_LIMIT, &text);
    if (!ok)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read the saved model %s: %s", path, strerror(errno));
    ok = ok && saved_model_parse(model, text_string(&text), path, problems);
    text_destroy(&text);
    return ok;
}
