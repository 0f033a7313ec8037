/* One rocprof command: a run for each line of the input, into a temporary folder, and then the conversion. */
#pragma once

#include "cli/launch/rocprof/flags.h"
#include "common/settings.h"

/* Returns the status to exit with: the last run's, or 1 if the profiler failed. Dies of the signal that killed the
 * program. `settings` are those of the environment, with the input and the definitions of `flags`. */
int rocprof_profile(const struct rocprof_flags *flags, struct settings *settings);
