/* A process's process.json as a tree, for the members that struct process leaves out. It is read anew each time, so
 * that a large job's are never all in memory. Both return NULL or a reference, which the caller drops. */
#pragma once

#include <jansson.h>

#include "cli/results/runs/folder.h"

json_t *description_load(const struct process *process);

/* Only the member "run", which --run-counters writes. */
json_t *run_member_load(const struct process *process);
