/* The checks that come before any program starts, and how launchers tell of what they find. */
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

/* Prints the problems, without the notes under --quiet, and empties the list, so that a warning comes before the run
 * that it is about. Returns whether none was a mistake. */
bool problems_report(struct problems *problems, const struct settings *settings);
