/* A fitted model: all that it takes to predict a run, and what --save stores. */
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
void model_from_fit(struct power_model *model, const struct dataset *dataset, const struct model_form *form,
                    const struct fit *fit);
void model_destroy(struct power_model *model);

/* Without the coefficient. */
double model_term_value(const struct power_model *model, const struct model_term *term, const struct model_run *run);
double model_predict(const struct power_model *model, const struct model_run *run);

/* "L2_MISS * V^2 / t", or "1" for the constant. The caller frees it. */
char *model_describe_term(const struct power_model *model, const struct model_term *term);

/* The letter that stands for each condition there. */
extern const char *const condition_symbols[CONDITION_COUNT];

/* The JSON file of --save and --predict. The first fills the object that is open. */
void saved_model_show(struct renderer *out, const struct power_model *model);
bool saved_model_write(const struct power_model *model, const char *path, struct problems *problems);

/* The model needs model_destroy whatever the result. It finds its counters in a run's counts in their own order. */
bool saved_model_read(struct power_model *model, const char *path, struct problems *problems);
bool saved_model_parse(struct power_model *model, const char *text, const char *path, struct problems *problems);
