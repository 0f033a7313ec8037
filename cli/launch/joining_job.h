/* Joins a large job's folder by a second job, which the same launcher starts on the same nodes. */
#pragma once

#include "cli/launch/target.h"

/* Returns whether that has joined it, and said so. If not, the caller must. */
bool joining_job_run(const struct target *target, const char *folder, bool is_quiet, struct problems *problems);
