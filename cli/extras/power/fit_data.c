/* The findings for programs: JSON and CSV. */
#include "cli/extras/power/fit.h"

#include "cli/extras/power/saved_model.h"
#include "writers/csv.h"

static void put_validation(struct json_writer *json, const struct model_findings *findings)
{
    const struct validation *validation = &findings->validation;
    json_put_real(json, "no_counters_error_percent", validation->error_without_counters);
    json_put_count(json, "runs", findings->dataset->run_count);
    json_put_string(json, "group", findings->dataset->group);
    json_put_count(json, "groups", findings->dataset->group_count);
    json_put_count(json, "folds", validation->fold_count);
    if (validation->worst_group) {
        json_put_string(json, "worst_group", validation->worst_group);
        json_put_real(json, "worst_group_error_percent", validation->worst_group_error);
    }
    json_put_array(json, "forms");
    for (size_t i = 0; i < validation->form_count; i++) {
        json_put_object(json, NULL);
        json_put_string(json, "name", validation->forms[i].name);
        json_put_real(json, "cv_error_percent", validation->form_errors[i]);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_share(struct json_writer *json, const struct model *model, const struct counter_share *share)
{
    json_put_object(json, NULL);
    json_put_string(json, "name", model->counters.items[share->counter]);
    json_put_real(json, "share_percent", share->share_percent);
    json_put_real(json, "target_percent", share->target_percent);
    json_put_strings(json, "collinear_with", &share->twins);
    json_put_end(json);
}

static void put_what_if(struct json_writer *json, const struct what_if *what_if)
{
    json_put_object(json, NULL);
    json_put_string(json, "counter", what_if->counter);
    json_put_real(json, "change_percent", what_if->percent);
    json_put_real(json, "target_change_percent", what_if->target_percent);
    json_put_real(json, "alone_percent", what_if->alone_percent);
    json_put_object(json, "correlations");
    for (size_t i = 0; i < what_if->follower_count; i++)
        json_put_real(json, what_if->followers[i].counter, what_if->followers[i].correlation);
    json_put_end(json);
    json_put_end(json);
}

static void put_energy(struct json_writer *json, const struct energy_curve *curve)
{
    json_put_object(json, "least_energy");
    json_put_real(json, "frequency", curve->levels[curve->least].frequency);
    json_put_real(json, "time_exponent", curve->time_exponent);
    json_put_bool(json, "time_exponent_measured", curve->is_exponent_measured);
    json_put_array(json, "levels");
    for (const struct energy_level *level = curve->levels; level < curve->levels + curve->count; level++) {
        json_put_object(json, NULL);
        json_put_real(json, "frequency", level->frequency);
        json_put_real(json, "energy_percent", level->energy_percent);
        json_put_real(json, "time_percent", level->time_percent);
        json_put_end(json);
    }
    json_put_end(json);
    json_put_end(json);
}

void model_findings_write_json(const struct model_findings *findings, struct text *out)
{
    struct json_writer json = {.out = out, .indented_levels = 2};
    json_put_object(&json, NULL);
    saved_model_put_members(&json, &findings->model);
    put_validation(&json, findings);
    json_put_array(&json, "counters");
    for (size_t i = 0; i < findings->model.counters.count; i++)
        put_share(&json, &findings->model, &findings->shares[i]);
    json_put_end(&json);
    json_put_array(&json, "what_if");
    for (size_t i = 0; i < findings->what_if_count; i++)
        put_what_if(&json, &findings->what_ifs[i]);
    json_put_end(&json);
    if (findings->energy.count > 0)
        put_energy(&json, &findings->energy);
    else
        json_put_null(&json, "least_energy");
    json_put_end(&json);
}

void model_findings_write_csv(const struct model_findings *findings, struct text *out)
{
    const struct model *model = &findings->model;
    text_append(out, "term,counter,coefficient\n");
    for (const struct term *term = model->terms; term < model->terms + model->term_count; term++) {
        struct text description = {0};
        model_describe_term(model, term, &description);
        csv_append_text(out, text_string(&description));
        text_append_char(out, ',');
        if (term->counter != NO_COUNTER)
            csv_append_text(out, model->counters.items[term->counter]);
        text_append_char(out, ',');
        text_append_real(out, term->coefficient);
        text_append_char(out, '\n');
        text_destroy(&description);
    }
}
