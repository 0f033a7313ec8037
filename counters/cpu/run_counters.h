/* PAPI events counted over a whole process: the thread that starts them, and every thread started after that. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/problems.h"
#include "record/cell.h"

/* The PAPI presets of a MuMMI row, in the order of its columns. */
#define MUMMI_PRESET "mummi"
enum { MUMMI_EVENT_COUNT = 44, MUMMI_CYCLES = 0 };
extern const char *const mummi_events[MUMMI_EVENT_COUNT];

struct run_event {
    char *name;
    char *spelling;
    size_t pass;
    struct cell count; /* empty until its pass has been started and stopped */
};

/* Lives as long as the process. */
struct run_counters {
    struct run_event *events; /* those that this machine can count, in the order asked for */
    size_t event_count;
    size_t pass_count; /* at least 1 */
    struct run_counters_inside *inside;
};

/* `list` is split at commas and blanks, and may hold the preset `mummi` and the word `energy`, which names no event.
 * Each event goes into the first pass where PAPI accepts it. Adds a problem for each that cannot be counted. */
struct run_counters *run_counters_create(const char *list, const char *papi_lib, struct problems *problems);

/* A pass beyond the last counts nothing. */
void run_counters_start(struct run_counters *counters, size_t pass, struct problems *problems);

/* Fills in the counts, or adds a warning. Any thread. */
void run_counters_stop(struct run_counters *counters, struct problems *problems);

/* For the launchers, as cpu_counters_check_names. `list` may be NULL. */
void run_counters_check(const char *list, const char *papi_lib, struct problems *problems);

/* The clock of the core that the calling thread is on, in GHz, as cpufreq or else /proc/cpuinfo gives it; or 0. */
double cpu_frequency_now(void);
