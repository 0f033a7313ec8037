/* One run of the self-test's program: its launches, each beside the row that pmctap wrote for it. */
#pragma once

#include "cli/doctor/child_run.h"
#include "cli/doctor/self_test/exchange.h"
#include "record/record.h"

enum { JUDGED_COUNTER_LIMIT = 2 };

struct trial_row {
    bool is_there;
    struct cell numbers[NUMBER_FIELD_COUNT];
    struct cell counters[JUDGED_COUNTER_LIMIT];
    char *flags;
};

struct test_trial {
    struct child_run run;
    struct test_launch *launches; /* none unless the program got to its end */
    struct trial_row *rows;       /* one for each launch */
    size_t launch_count;
    size_t row_count; /* of the program's kernels, whether or not they match a launch */
    bool has_column[JUDGED_COUNTER_LIMIT];
};

/* Takes the launches out of `folder`. */
void trial_take_launches(struct test_trial *trial, const char *folder);

/* Finds their rows in the output folder. Of `counters`, the last may be NULL. */
void trial_read_rows(struct test_trial *trial, const char *output, const char *const counters[JUDGED_COUNTER_LIMIT]);

uint64_t trial_wrong_words(const struct test_trial *trial);

void test_trial_destroy(struct test_trial *trial);
