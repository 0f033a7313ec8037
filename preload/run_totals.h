/* What --run-counters measures over a process's whole life: CPU events, time, clock and, on one rank of each node,
 * energy. */
#pragma once

#include "preload/setup.h"
#include "record/process.h"

/* Lives as long as the process. A forked child just forgets it. */
struct run_totals;

/* Plans the measurement, on the main thread. NULL when there is nothing to measure: without --run-counters, in a rank
 * that --ranks leaves out, and in mpirun itself. */
struct run_totals *run_totals_create(const struct setup *setup, struct problems *problems);

/* Starts the counters and the clock. Threads that exist by then are not counted, so call it after starting our own and
 * before the program starts its. Does nothing for NULL, like the two below. */
void run_totals_begin(struct run_totals *totals, struct problems *problems);

/* Takes the readings. Any one thread. It may be called again, as after an exec that failed. */
void run_totals_stop(struct run_totals *totals, struct problems *problems);

/* For the thread that stops it, and valid until the next stop. Before the first it holds only the plan. */
struct process_totals run_totals_so_far(const struct run_totals *totals);
