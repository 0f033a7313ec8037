/* Kernels under the names that users know. */
#pragma once

#include "intercept/measurement.h"

/* Looks for demanglers among the loaded libraries. That takes the dynamic linker's lock, so a packet handler must not
 * be the one to do it. Any thread. */
void kernel_names_prepare(void);

/* The one kernel of that symbol's whole name, without ".kd". One thread at a time. */
struct kernel *kernel_of_symbol(const char *symbol);
