/* What must be recorded so that a report can work out a metric over a kernel's totals. */
#pragma once

#include "counters/metrics/formula.h"

struct metric_inputs {
    bool is_possible;         /* the chip has its counters, and the peaks and sizes in it are known */
    bool is_ratio;            /* it divides by something that is counted */
    struct string_list names; /* counters, and those of ROCm's metrics that need more of a counter than its total */
};

/* For the chip and catalog of `set`, which stays as it is. */
struct metric_inputs metric_inputs_find(const struct formula_set *set, const struct definition *metric);
void metric_inputs_destroy(struct metric_inputs *inputs);
