/* Finds launch-bound stretches: many short kernels in close succession, with the GPU idle for most of the time. */
#pragma once

#include "record/record.h"

struct stretch {
    uint64_t count, first_id;
    uint64_t start_ns, end_ns;
    double busy_ns;
    struct cell pid, rank;
};

/* Start from {0}. */
struct stretches {
    uint64_t dispatches; /* in all of them */
    double idle_ns;
    struct stretch longest;
    struct stretch current;
};

/* Takes dispatches process by process. One that the selection left out ends a stretch: it may have filled the gap. */
void stretches_add(struct stretches *stretches, const struct record *dispatch);
void stretches_finish(struct stretches *stretches);
