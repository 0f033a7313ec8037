/* Nested cross-validation. The form, the number of counters, the counters and their coefficients that predict a fold
 * are all chosen without it, so each error here is that of the whole method on groups that it has not seen. */
#pragma once

#include "cli/extras/power/least_squares.h"

/* Errors are means over runs of |measured - predicted| / measured, in percent. */
struct validation {
    struct model_form forms[FORM_LIMIT];
    double form_errors[FORM_LIMIT]; /* had that form been the only one */
    size_t form_count;

    size_t form;    /* the one that won */
    struct fit fit; /* on all runs */

    size_t outlier_count; /* runs that it leaves out, and the errors do not */

    size_t fold_count;
    double error;
    double error_without_counters;
    const char *worst_group; /* NULL without groups */
    double worst_group_error;
};

/* `only_form` is a form's name, or NULL to let them compete. */
bool validate(const struct dataset *dataset, const char *only_form, struct validation *validation,
              struct problems *problems);
