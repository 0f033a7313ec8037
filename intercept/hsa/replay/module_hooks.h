/* The hooks that put the variables of code objects into the ledger. */
#pragma once

#include "intercept/hsa/api.h"
#include "intercept/hsa/replay/argument_layout.h"

/* They go around those that `hooks` has. */
void module_hooks_add(struct hsa_functions *hooks);

/* Of the kernel with that object. Any thread. */
struct argument_layout module_argument_layout(uint64_t object);
