/* The hooks that keep the ledger. */
#pragma once

#include "intercept/hsa/api.h"

/* If an allocation of the program's fails, `make_room` is called with true, the
 * allocation is tried once more, and it is called with false. */
void memory_hooks_add(struct hsa_functions *hooks, void (*make_room)(bool is_wanted));
