/* What a model says about the runs that it was fitted to: each counter's share, and what a change would bring. */
#pragma once

#include "cli/extras/power/power_model.h"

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

/* Fills in one for each of the model's counters, the largest first. The caller destroys the twins. */
void explain_shares(const struct model *model, const struct dataset *dataset, const struct form *form,
                    struct counter_share shares[MODEL_COUNTER_LIMIT]);

/* Reads COUNTER=-20%. The counter need not be in the model. */
bool what_if_parse(struct what_if *what_if, const char *text, const struct dataset *dataset, struct problems *problems);

/* Each of the model's counters whose rate is correlated with the changed one moves by that change times their
 * correlation. */
void what_if_evaluate(struct what_if *what_if, const struct model *model, const struct dataset *dataset,
                      const struct form *form);
