/* Which of a check's counters can be asked for on a chip. */
#pragma once

#include "cli/doctor/self_test/checks.h"

struct counter_choice {
    char *list; /* for --counters */
    struct excuse excuses[JUDGED_COUNTER_LIMIT];
};

struct counter_choice counters_choose(const struct check *check, const char *arch, bool has_aqlprofile);
void counter_choice_release(struct counter_choice *choice);
