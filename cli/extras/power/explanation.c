#include "cli/extras/power/explanation.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

#define TWIN_CORRELATION 0.999
/* A weaker correlation, or one that so few runs could show by chance, moves nothing. */
#define FOLLOWER_CORRELATION 0.3
#define STANDARD_ERRORS 2

static double rate_of(const struct model_form *form, const struct model_run *run, size_t counter)
{
    return run->counts[counter] * factor_value(&form->rate, &run->conditions);
}

/* Pearson's, of two counters' rates; 0 if one does not vary. */
static double correlation(const struct dataset *dataset, const struct model_form *form, size_t left, size_t right)
{
    double mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0;
    for (size_t i = 0; i < dataset->run_count; i++) {
        double x = rate_of(form, &dataset->runs[i], left), y = rate_of(form, &dataset->runs[i], right);
        double step_x = x - mean_x, step_y = y - mean_y;
        mean_x += step_x / (double)(i + 1);
        mean_y += step_y / (double)(i + 1);
        xx += step_x * (x - mean_x);
        yy += step_y * (y - mean_y);
        xy += step_x * (y - mean_y);
    }
    return xx > 0 && yy > 0 ? xy / sqrt(xx) / sqrt(yy) : 0;
}

/* Sums over the runs what each counter adds, and returns the sum of the predictions. */
static double sum_parts(const struct power_model *model, const struct dataset *dataset,
                        double parts[MODEL_COUNTER_LIMIT])
{
    double total = 0;
    for (const struct model_term *term = model->terms; term < model->terms + model->term_count; term++) {
        double sum = 0;
        for (size_t i = 0; i < dataset->run_count; i++)
            sum += term->coefficient * model_term_value(model, term, &dataset->runs[i]);
        if (term->counter != NO_COUNTER)
            parts[term->counter] += sum;
        total += sum;
    }
    return total;
}

static int largest_first(const void *left, const void *right)
{
    const struct counter_share *a = left, *b = right;
    return (a->share_percent < b->share_percent) - (a->share_percent > b->share_percent);
}

static void explain_shares(const struct power_model *model, const struct dataset *dataset,
                           const struct model_form *form, struct counter_share shares[MODEL_COUNTER_LIMIT])
{
    double parts[MODEL_COUNTER_LIMIT] = {0}, total = sum_parts(model, dataset, parts), all_counters = 0;
    for (size_t i = 0; i < model->counters.count; i++)
        all_counters += fabs(parts[i]);
    for (size_t i = 0; i < model->counters.count; i++) {
        shares[i] = (struct counter_share){.counter = i,
                                           .share_percent = 100 * fabs(parts[i]) / all_counters,
                                           .target_percent = 100 * parts[i] / total};
        for (size_t other = 0; other < dataset->counter_count; other++)
            if (string_list_find(&model->counters, dataset->counters[other]) < 0 &&
                correlation(dataset, form, model->places[i], other) >= TWIN_CORRELATION)
                string_list_add(&shares[i].twins, dataset->counters[other]);
    }
    qsort(shares, model->counters.count, sizeof *shares, largest_first);
}

static size_t find_counter(const struct dataset *dataset, struct slice name)
{
    for (size_t i = 0; i < dataset->counter_count; i++)
        if (slice_is(name, dataset->counters[i]))
            return i;
    return NO_COUNTER;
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
    size_t counter = find_counter(dataset, (struct slice){text, (size_t)(equals - text)});
    if (counter == NO_COUNTER)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--what-if %s: %.*s is not among the counters that the model chooses from, such as %s", text,
                     (int)(equals - text), text, dataset->counters[0]);
    else
        what_if->counter = dataset->counters[counter];
    return counter != NO_COUNTER;
}

/* Each of the model's counters whose rate is correlated with the changed one moves by that change times their
 * correlation. */
static void what_if_evaluate(struct what_if *what_if, const struct power_model *model, const struct dataset *dataset,
                             const struct model_form *form)
{
    double parts[MODEL_COUNTER_LIMIT] = {0}, total = sum_parts(model, dataset, parts);
    double least = fmax(FOLLOWER_CORRELATION, STANDARD_ERRORS / sqrt((double)dataset->run_count));
    size_t changed = find_counter(dataset, slice_of(what_if->counter));
    for (size_t i = 0; i < model->counters.count; i++) {
        double link = model->places[i] == changed ? 1 : correlation(dataset, form, changed, model->places[i]);
        if (fabs(link) < least)
            continue;
        double effect = fmax(what_if->percent * link, -100) * parts[i] / total;
        what_if->target_percent += effect;
        if (model->places[i] == changed)
            what_if->alone_percent = effect;
        else
            what_if->followers[what_if->follower_count++] = (struct follower){model->counters.items[i], link};
    }
}

bool model_findings_create(struct model_findings *findings, const struct dataset *dataset, const char *only_form,
                           const struct string_list *what_ifs, struct problems *problems)
{
    *findings = (struct model_findings){.dataset = dataset};
    for (size_t i = 0; i < what_ifs->count; i++)
        if (!what_if_parse(APPEND(findings->what_ifs, findings->what_if_count), what_ifs->items[i], dataset, problems))
            return false;
    struct validation *validation = &findings->validation;
    if (!validate(dataset, only_form, validation, problems))
        return false;

    const struct model_form *form = &validation->forms[validation->form];
    model_from_fit(&findings->model, dataset, form, &validation->fit);
    findings->model.cv_error_percent = validation->error;
    explain_shares(&findings->model, dataset, form, findings->shares);
    for (size_t i = 0; i < findings->what_if_count; i++)
        what_if_evaluate(&findings->what_ifs[i], &findings->model, dataset, form);
    findings->energy = energy_curve_create(&findings->model, dataset);
    if (validation->outlier_count > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "in %zu run%s %s is under half of what the others suggest; such runs count in the error, but not "
                     "in the fit; --save and --predict show which they are",
                     validation->outlier_count, plural(validation->outlier_count), dataset->target);
    if (findings->model.counters.count == 0 || validation->error >= validation->error_without_counters)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "the counters do not help to predict %s on held-out runs; measure more runs or other counters",
                     dataset->target);
    return true;
}

void model_findings_destroy(struct model_findings *findings)
{
    for (size_t i = 0; i < findings->model.counters.count; i++)
        string_list_destroy(&findings->shares[i].twins);
    model_destroy(&findings->model);
    free(findings->what_ifs);
    free(findings->energy.levels);
}
