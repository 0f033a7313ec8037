/* What can be told of the back end before a run. */
#pragma once

#include "common/problems.h"
#include "common/settings.h"

/* The file of the rocprofiler-sdk that the library would use; or NULL, with the reason and the way out in `why`. The
 * caller frees both. */
char *backend_find_sdk(char **why);

bool backend_replays_kernels(const struct settings *settings);

/* Where the SDK's back end is asked for, it is a PROBLEM_MISTAKE if that cannot be had, or cannot do what is asked. */
void backend_check(const struct settings *settings, struct problems *problems);
