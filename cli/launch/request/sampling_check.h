/* What can be known about --pc-sampling before the run. */
#pragma once

#include "common/settings.h"
#include "counters/plan/request.h"

/* Adds a PROBLEM_MISTAKE for each reason to refuse it. */
void sampling_check(const struct settings *settings, const struct request *request, struct problems *problems);
