/* The hooks that put an intercept queue in the place of each queue that the program creates. */
#pragma once

#include "intercept/hsa/gpu.h"

void queue_hooks_add(struct hsa_functions *hooks, struct gpu_list list);

/* For when the runtime shuts down: gives back the queues that the program has not, with our signals and memory. Rows
 * that have not finished by then are lost. */
void queue_hooks_destroy_all(void);
