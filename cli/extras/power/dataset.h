/* The runs that a model is fitted to or applied to: columns with their meanings, and no empty cell. */
#pragma once

#include "cli/extras/power/forms.h"
#include "cli/extras/power/frame.h"
#include "common/string_list.h"

enum { LEAST_RUNS = 8, LEAST_GROUPS = 3, DATASET_COUNTER_LIMIT = 2000 };

/* NULL leaves a column to be found by its name. */
struct column_choice {
    const char *target;
    const char *features; /* a regular expression */
    const char *conditions[CONDITION_COUNT];
    const char *group;
    bool are_rates;
};

struct model_run {
    size_t row;    /* in the frame */
    double target; /* positive; for a prediction NaN if it was not measured */
    struct conditions conditions;
    const char *group_name; /* or NULL */
    size_t group;           /* from 0; without group names each run has its own */
    double *counts;
};

/* Its strings are the frame's. */
struct dataset {
    const char *target;
    enum target_quantity quantity;
    bool are_rates;
    const char *conditions[CONDITION_COUNT]; /* the columns' names, or NULL */
    const char *group;                       /* likewise */
    const char **counters;
    size_t counter_count;
    struct model_run *runs;
    size_t run_count;
    size_t group_count;
};

/* Says in `problems` what it leaves out and why. The dataset needs dataset_destroy whatever the result. */
bool dataset_for_fitting(struct dataset *dataset, const struct frame *frame, const struct column_choice *choice,
                         struct problems *problems);

/* The same with just these counters and the conditions that `choice` names. The target and group may be missing. */
bool dataset_for_predicting(struct dataset *dataset, const struct frame *frame, const struct column_choice *choice,
                            const struct string_list *counters, struct problems *problems);

bool dataset_varies(const struct dataset *dataset, enum run_condition condition);

void dataset_destroy(struct dataset *dataset);
