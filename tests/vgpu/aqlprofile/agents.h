/* What the stand-in knows of the runtime's agents. Like AMD's library it looks once, and aborts where that does. */
#pragma once

#include "tests/vgpu/chips.h"

#include <hsa/hsa.h>

/* NULL for a CPU, or a GPU of another model. */
const struct virtual_chip *agents_find_chip(hsa_agent_t agent);

_Noreturn void stand_in_abort(const char *reason);
