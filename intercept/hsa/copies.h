/* The runtime does some copies and fills with kernels on a queue of its own, which no tool sees. These hooks flag the
 * counted kernels that are on the GPU with them. */
#pragma once

#include "intercept/hsa/gpu.h"

void copies_add_hooks(struct hsa_functions *hooks);

/* For the collector: lets the copies go that are ready, and forgets those that have ended. Returns whether any moved.
 */
bool copies_advance(void);
bool copies_are_pending(void);

/* For when the runtime shuts down, once the collector has stopped. */
void copies_forget(void);
