/* In its first call AMD's aqlprofile surveys the runtime, and aborts the process if there is an agent that is neither
 * CPU nor GPU, or if the runtime cannot open aqlprofile under its bare name. Counting needs neither. */
#pragma once

#include "intercept/hsa/api.h"

void shield_add_hooks(struct hsa_functions *hooks);

/* Between these two, the calling thread gets answers that spare it both. One thread at a time. */
void shield_raise(void);
void shield_lower(void);
