/* All that fitting a model found out, and how it is shown. */
#pragma once

#include "cli/extras/power/energy_curve.h"
#include "cli/extras/power/explanation.h"
#include "cli/extras/power/validation.h"

struct model_findings {
    const struct dataset *dataset;
    struct validation validation;
    struct model model;
    struct counter_share shares[MODEL_COUNTER_LIMIT];
    struct what_if *what_ifs;
    size_t what_if_count;
    struct energy_curve energy;
};

/* `only_form` may be NULL. The findings need model_findings_destroy whatever the result. */
bool model_findings_create(struct model_findings *findings, const struct dataset *dataset, const char *only_form,
                           const struct string_list *what_ifs, struct problems *problems);
void model_findings_destroy(struct model_findings *findings);

void model_findings_write_text(const struct model_findings *findings, struct text *out);
/* A saved model with more members. */
void model_findings_write_json(const struct model_findings *findings, struct text *out);
/* The terms. */
void model_findings_write_csv(const struct model_findings *findings, struct text *out);
