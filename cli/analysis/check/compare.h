/* The check of a result against a baseline. */
#pragma once

#include "cli/analysis/check/baseline.h"
#include "cli/analysis/check/tolerance.h"
#include "cli/analysis/check/verdict.h"

/* Adds a case for each kernel and launch shape of either. */
void compare_with_baseline(const struct baseline *found, const struct baseline *expected, struct tolerances *tolerances,
                           struct verdict *verdict);
