/* Whether this user gets the driver's profiler lock. */
#pragma once

#include "cli/doctor/diagnoses.h"

/* From the results of the probe in `folder`: whoever takes the lock keeps it, so the doctor must not try for itself. */
void check_profiler_lock(const char *folder, struct findings *findings);
