/* Why a run left no results. */
#pragma once

#include "cli/launch/output_claim.h"
#include "cli/launch/target.h"

/* Adds one warning, with the likeliest reason and the way out. `output` is NULL for a temporary folder. */
void explain_no_results(const struct target *target, const struct output_claim *output, const struct settings *settings,
                        struct ending ending, struct problems *problems);
