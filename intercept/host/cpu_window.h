/* --cpu-window since-last: what a thread's CPU counters have counted from each of its launches to the next. */
#pragma once

#include "intercept/measurement.h"

struct cpu_counters;

/* The calling thread has launched. False if `values` has no counts since its previous launch, as for its first. */
bool cpu_window_close(struct cpu_counters *counters, uint64_t *values);

/* The same in two steps, for a packet that may be a mere barrier. The first gives new `counts` a reading of the calling
 * thread's. The second, on any thread, makes that the end of a window; it leaves other counts and NULL alone. */
void cpu_window_read(struct cpu_counters *counters, struct launch_counts *counts);
void cpu_window_settle(struct launch_counts *counts);

void cpu_window_after_fork(void);
