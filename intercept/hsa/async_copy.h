/* A copy that the runtime is asked to start, whichever of its functions is called. */
#pragma once

#include "intercept/hsa/api.h"

struct async_copy {
    void *to;
    const void *from;
    hsa_agent_t to_agent, from_agent;
    uint64_t bytes;
    uint32_t dependency_count;
    const hsa_signal_t *dependencies;
    hsa_signal_t completion;
    bool is_forced_on_engine;
};
