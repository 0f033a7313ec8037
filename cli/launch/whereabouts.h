/* Why an output folder may be empty although the program used a GPU, or is yet to. */
#pragma once

#include "cli/launch/output_claim.h"

/* Adds a warning and returns true if the folder was moved or removed, its disk is full, or the run goes on in the
 * background. */
bool whereabouts_explain(const struct output_claim *output, const char *run_id, struct problems *problems);
