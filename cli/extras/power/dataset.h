/* The runs that a model is fitted to or applied to: columns with their meanings, and no empty cell. */
#pragma once

#include "cli/extras/power/frame.h"
#include "common/string_list.h"

/* NULL leaves a column to be found by its name. */
struct column_choice {
    const char *target;
    const char *features; /* a regular expression */
    const char *conditions[CONDITION_COUNT];
    const char *group;
    bool are_rates;
    const struct string_list *counters; /* a saved model's, or NULL to fit one */
};

struct model_run {
    size_t row;    /* in the frame */
    double target; /* positive; for a prediction NaN if it was not measured */
    struct conditions conditions;
    const char *group_name; /* or NULL */
    size_t group;           /* from 0; without group names each run has its own */
    double *counts;
};

/* Start from {0}. Its columns and strings are the frame's. */
struct dataset {
    const struct frame_column *target;
    enum target_quantity quantity;
    bool are_rates;
    const struct frame_column *conditions[CONDITION_COUNT]; /* or NULL */
    const char *group;                                      /* that column's name, or NULL */
    const struct frame_column **counters;
    size_t counter_count;
    struct model_run *runs;
    size_t run_count;
    size_t group_count;
    condition_set known, varying; /* for fitting */
};

/* Says in `problems` what it leaves out and why. For a saved model it takes just that one's counters and the conditions
 * that `choice` names, and the target and group may be missing. */
bool dataset_take(struct dataset *dataset, const struct frame *frame, const struct column_choice *choice,
                  struct problems *problems);

void dataset_destroy(struct dataset *dataset);

/* A run, a group or a counter, with what it is sorted by. */
struct ranked {
    double value;
    size_t index;
};

/* By rising value, and then index. */
void sort_ranked(struct ranked *items, size_t count);
