/* What the program has said through roctx: the ranges around the calling thread, and whether it is paused. */
#pragma once

#include <stdbool.h>

#include "intercept/measurement.h"

struct range_state {
    struct region *region; /* NULL outside any range. Valid until the thread's next roctx call; retain it to keep it. */
    bool is_paused;
};

/* Allocates only if another thread has started or stopped a range since this thread last asked. */
struct range_state ranges_current(void);

/* For a forked child, in which another thread may have held the lock. */
void ranges_after_fork(void);
