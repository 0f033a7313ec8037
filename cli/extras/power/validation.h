/* Nested cross-validation. The form, the number of counters, the counters and their coefficients that predict a fold
 * are all chosen without it, so each error here is that of the whole method on groups that it has not seen. */
#pragma once

#include "cli/extras/power/power_model.h"

/* Errors are means over runs of |measured - predicted| / measured, in percent. */
struct validation {
    struct model_form forms[FORM_LIMIT];
    double form_errors[FORM_LIMIT]; /* had that form been the only one */
    size_t form_count;

    const struct model_form *form; /* the one that won */
    size_t outlier_count;          /* runs that the model leaves out, and the errors do not */
    size_t fold_count;
    double error_without_counters;
    const char *worst_group; /* NULL without groups */
    double worst_group_error;
};

/* `only_form` is a form's name, or NULL to let them compete. `model` gets the winner, fitted to all runs. */
bool validate(const struct dataset *dataset, const char *only_form, struct validation *validation,
              struct power_model *model, struct problems *problems);
