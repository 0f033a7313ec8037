/* The checks that come before any program starts. */
#pragma once

#include "cli/launch/request/prepared_request.h"
#include "common/problems.h"
#include "common/settings.h"

#include <stdbool.h>

/* Resolves the counters for the GPUs of --arch, or else the visible ones, and checks the other settings for what the
 * library could only warn of. Makes the paths of --papi-lib and --aqlprofile-lib absolute. Never NULL: the caller
 * refuses to go on if there is a PROBLEM_MISTAKE. */
struct prepared_request *checked_request_create(struct settings *settings, bool as_rocprof, struct problems *problems);

/* Puts the resolved request in the place of --counters and --input. */
void checked_request_settle(const struct prepared_request *prepared, struct settings *settings);
