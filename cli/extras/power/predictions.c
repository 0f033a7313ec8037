#include "cli/extras/power/predictions.h"

#include "common/memory.h"
#include "writers/csv.h"
#include "writers/json.h"

#include <math.h>

/* How far a term may exceed the largest that was fitted before it is worth a warning. */
#define REACH 1.5

/* NaN if the run's target was not measured. */
static double error_percent(const struct model *model, const struct run *run)
{
    return run->target > 0 ? 100 * (model_predict(model, run) / run->target - 1) : NAN;
}

static double mean_error_percent(const struct model *model, const struct dataset *dataset)
{
    double sum = 0, count = 0;
    for (const struct run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        sum += run->target > 0 ? fabs(error_percent(model, run)) : 0;
        count += run->target > 0;
    }
    return count > 0 ? sum / count : NAN;
}

static void write_text(const struct model *model, const struct dataset *dataset, struct text *out)
{
    text_format(out, "%7s %12s %12s %9s%s\n", "Run", "Predicted", "Measured", "Error", dataset->group ? "  Group" : "");
    for (const struct run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        text_format(out, "%7zu %12.6g", run->row + 1, model_predict(model, run));
        if (run->target > 0)
            text_format(out, " %12.6g %+8.2f%%", run->target, error_percent(model, run));
        else
            text_format(out, " %12s %9s", "-", "-");
        text_append(out, run->group_name ? "  " : "");
        text_append_printable(out, run->group_name ? run->group_name : "");
        text_append_char(out, '\n');
    }
    text_append(out, "\nMean absolute error of ");
    text_append_printable(out, model->target);
    text_format(out, ": %.2f%% on held-out runs when it was fitted", model->cv_error_percent);
    double error = mean_error_percent(model, dataset);
    if (!isnan(error))
        text_format(out, ", %.2f%% on these", error);
    text_append_char(out, '\n');
}

static void write_csv(const struct model *model, const struct dataset *dataset, struct text *out)
{
    text_append(out, "run,group,predicted,measured,error_percent\n");
    for (const struct run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        text_format(out, "%zu,", run->row + 1);
        if (run->group_name)
            csv_append_text(out, run->group_name);
        double values[] = {model_predict(model, run), run->target, error_percent(model, run)};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            text_append_char(out, ',');
            csv_append_cell(out, &(struct cell){.kind = CELL_REAL, .real = values[i]});
        }
        text_append_char(out, '\n');
    }
}

static void write_json(const struct model *model, const struct dataset *dataset, struct text *out)
{
    struct json_writer json = {.out = out, .indented_levels = 2};
    json_put_object(&json, NULL);
    json_put_string(&json, "target", model->target);
    json_put_real(&json, "cv_error_percent", model->cv_error_percent);
    json_put_real(&json, "error_percent", mean_error_percent(model, dataset));
    json_put_array(&json, "predictions");
    for (const struct run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        json_put_object(&json, NULL);
        json_put_count(&json, "run", run->row + 1);
        json_put_string(&json, "group", run->group_name);
        json_put_real(&json, "predicted", model_predict(model, run));
        json_put_real(&json, "measured", run->target);
        json_put_real(&json, "error_percent", error_percent(model, run));
        json_put_end(&json);
    }
    json_put_end(&json);
    json_put_end(&json);
}

static void warn_of_extrapolation(const struct model *model, const struct dataset *dataset, struct problems *problems)
{
    for (size_t i = 0; i < model->term_count; i++) {
        size_t beyond = 0;
        for (const struct run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++)
            beyond += model_term_value(model, &model->terms[i], run) > REACH * model->largest[i];
        if (beyond == 0)
            continue;
        struct text term = {0};
        model_describe_term(model, &model->terms[i], &term);
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "in %zu run%s %s is far above any that the model was fitted to, so its error may not hold; check "
                     "the units",
                     beyond, plural(beyond), text_string(&term));
        text_destroy(&term);
    }
}

void predictions_write(const struct model *model, const struct dataset *dataset, const char *format, struct text *out,
                       struct problems *problems)
{
    warn_of_extrapolation(model, dataset, problems);
    if (strcmp(format, "json") == 0)
        write_json(model, dataset, out);
    else if (strcmp(format, "csv") == 0)
        write_csv(model, dataset, out);
    else
        write_text(model, dataset, out);
}
