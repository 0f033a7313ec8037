/* A fitted model: all that it takes to predict a run, and what --save stores. */
#pragma once

#include "cli/extras/power/least_squares.h"
#include "common/text.h"

#define NO_COUNTER SIZE_MAX

struct term {
    size_t counter;       /* among the model's, or NO_COUNTER */
    struct factor factor; /* of the counter's cell, the forming of its rate included */
    double coefficient;
};

struct model {
    char *target;
    char *form;
    char *conditions[CONDITION_COUNT]; /* the columns that its terms need, else NULL */
    struct string_list counters;
    size_t places[MODEL_COUNTER_LIMIT]; /* of each counter in a run's counts */
    struct term terms[TERM_LIMIT];
    double largest[TERM_LIMIT]; /* each term's largest value among the runs fitted, before its coefficient */
    size_t term_count;
    double cv_error_percent;
};

/* Leaves out the terms and counters whose coefficients are 0. */
void model_from_fit(struct model *model, const struct dataset *dataset, const struct form *form, const struct fit *fit);
void model_destroy(struct model *model);

/* Without the coefficient. */
double model_term_value(const struct model *model, const struct term *term, const struct run *run);
double model_predict(const struct model *model, const struct run *run);

/* "L2_MISS * V^2 / t", or "1" for the constant. */
void model_describe_term(const struct model *model, const struct term *term, struct text *out);

/* The letter that stands for each condition there. */
extern const char *const condition_symbols[CONDITION_COUNT];
