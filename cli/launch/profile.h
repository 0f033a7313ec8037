/* What pmctap run and pmctap-mpirun do: check, run the passes, join and sum up. */
#pragma once

#include "cli/launch/conclusion.h"

/* The operands are a program, or with `is_job` a launcher's command line. `afterwards`, unless NULL, gets whatever
 * results there are, however the program ended. Returns the status to exit with, unless it becomes the program, as one
 * rank of several, or dies of the signal that killed the program. */
int profile(struct invocation *invocation, bool is_job, results_reader *afterwards);
