/* All that fitting a model finds out: its errors, each counter's share, and what a change would bring. */
#pragma once

#include "cli/extras/power/power_model.h"
#include "cli/extras/power/validation.h"

struct counter_share {
    size_t counter;           /* among the model's */
    double share_percent;     /* of what all counters add */
    double target_percent;    /* of the predicted target */
    struct string_list twins; /* counters outside the model that the runs cannot tell from this one */
};

struct follower {
    const char *counter;
    double correlation;
};

struct what_if {
    const char *counter;
    double percent;
    double alone_percent; /* the target's change if no other counter moved */
    double target_percent;
    struct follower followers[MODEL_COUNTER_LIMIT];
    size_t follower_count;
};

struct energy_level {
    double frequency, voltage; /* means of the runs near that frequency */
    double energy_percent;     /* of that at the highest frequency */
    double time_percent;
};

struct energy_curve {
    struct energy_level *levels; /* by rising frequency; none where the runs cannot tell */
    size_t count;
    size_t least;
    double time_exponent; /* time goes with frequency to the power of minus this */
    bool is_exponent_measured;
};

/* The caller frees the levels. */
struct energy_curve energy_curve_create(const struct power_model *model, const struct dataset *dataset);

struct model_findings {
    const struct dataset *dataset;
    struct validation validation;
    struct power_model model;
    struct counter_share shares[MODEL_COUNTER_LIMIT]; /* the largest first */
    struct what_if *what_ifs;
    size_t what_if_count;
    struct energy_curve energy;
};

/* `only_form` may be NULL. The findings need model_findings_destroy whatever the result. */
bool model_findings_create(struct model_findings *findings, const struct dataset *dataset, const char *only_form,
                           const struct string_list *what_ifs, struct problems *problems);
void model_findings_destroy(struct model_findings *findings);

/* For programs, a saved model with more members; in CSV, its terms. */
void model_findings_show(struct renderer *out, const struct model_findings *findings);

/* A saved model applied to other runs. Warns of runs far outside those that it was fitted to. */
void predictions_show(struct renderer *out, const struct power_model *model, const struct dataset *dataset,
                      struct problems *problems);
