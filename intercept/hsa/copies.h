/* The hooks of the runtime's copies and fills, and of the signals that tell their ends. They serve copy_kernels.h and
 * copy_rows.h. */
#pragma once

#include "intercept/hsa/gpu.h"

void copies_add_hooks(struct hsa_functions *hooks);

/* For the collector. The first lets the copies go that are ready, and the second writes the rows of those that have
 * ended. Each returns whether any moved. Once the third has returned false, the next copy wakes the collector. */
bool copies_advance(void);
bool copies_collect(void);
bool copies_are_pending(void);

/* For when the runtime shuts down, once the collector has stopped. */
void copies_forget(void);
