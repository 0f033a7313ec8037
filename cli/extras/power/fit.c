#include "cli/extras/power/fit.h"

#include "common/memory.h"

#include <stdlib.h>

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

    const struct form *form = &validation->forms[validation->form];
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
