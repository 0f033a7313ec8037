/* A fitted model: all that it takes to predict a run, and what --save stores. Start from {0}. */
#pragma once

#include "cli/extras/power/least_squares.h"
#include "cli/render/render.h"

#define NO_COUNTER SIZE_MAX

struct model_term {
    size_t counter;       /* among the model's, or NO_COUNTER */
    struct factor factor; /* of the counter's cell, the forming of its rate included */
    double coefficient;
};

struct power_model {
    char *target;
    char *form;
    char *conditions[CONDITION_COUNT]; /* the columns that its terms need, else NULL */
    struct string_list counters;
    size_t places[MODEL_COUNTER_LIMIT]; /* of each counter in a run's counts */
    struct model_term terms[TERM_LIMIT];
    double largest[TERM_LIMIT]; /* each term's largest value among the runs fitted, before its coefficient */
    size_t term_count;
    double cv_error_percent;
};

/* Leaves out the terms and counters whose coefficients are 0. */
struct power_model model_from_fit(const struct dataset *dataset, const struct model_form *form, const struct fit *fit);
void power_model_destroy(struct power_model *model);

/* Without the coefficient. */
double model_term_value(const struct power_model *model, const struct model_term *term, const struct model_run *run);
double model_predict(const struct power_model *model, const struct model_run *run);

/* For people, its formula. For programs, the members of a saved model, in the object that is open. */
void model_show(struct renderer *out, const struct power_model *model);

/* The JSON file of --save and --predict. A model that was read finds its counters in a run's counts in its own order.
 */
bool model_save(const struct power_model *model, const char *path, struct problems *problems);
bool model_read(struct power_model *model, const char *path, struct problems *problems);

/* Applies it to other runs. Warns of those far outside the ones that it was fitted to. */
void model_show_predictions(struct renderer *out, const struct power_model *model, const struct dataset *dataset,
                            struct problems *problems);
