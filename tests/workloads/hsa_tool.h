/* What an HSA tool needs to know of the runtime's API table, whose own header is C++. */
#pragma once

#include <stdint.h>

struct tool_table {
    uint32_t major, bytes, step, reserved;
    void *slots[];
};

struct tool_root {
    uint32_t major, bytes, step, reserved;
    struct tool_table *core, *amd;
};

enum { CORE_SYSTEM_GET_INFO = 2, CORE_ITERATE_AGENTS = 5, CORE_AGENT_GET_INFO = 6, CORE_QUEUE_CREATE = 7 };
enum { CORE_SIGNAL_WAIT = 44 };
enum { AMD_GET_DISPATCH_TIME = 4 };

/* Registering follows creating. */
static inline void **intercept_slots(const struct tool_root *root)
{
    return &root->amd->slots[root->amd->major == 1 && root->amd->bytes < 456 ? 35 : 37];
}
