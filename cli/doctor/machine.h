/* The doctor's checks of this machine. */
#pragma once

#include "cli/doctor/diagnoses.h"

#include <stdbool.h>

/* The driver, and each visible GPU with its permissions and power state. Returns whether one can be used. `root` goes
 * before /dev, /proc and /sys, and is "" for this machine. */
bool check_gpus(const char *root, struct diagnoses *diagnoses);
void check_perf_events(const char *root, struct diagnoses *diagnoses);
/* The launchers on PATH. */
void check_mpi(struct diagnoses *diagnoses);
