/* What the files of the plug-in share. */
#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/fwd.h>

#include "intercept/sdk/plugin.h"

extern const struct sdk_listener *listener;

/* The function in the SDK that has configured us. One that it lacks does nothing, and returns
 * ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED. */
void *client_function(const char *name);

/* SDK(rocprofiler_start_context)(context), since nothing of the SDK is linked. */
#define SDK(name)                                                                                                      \
    __extension__({                                                                                                    \
        static __typeof__(name) *_Atomic found;                                                                        \
        if (!found)                                                                                                    \
            found = client_function(#name);                                                                            \
        (__typeof__(name) *)found;                                                                                     \
    })

/* NULL for success, and else the SDK's words. */
const char *client_failure(rocprofiler_status_t status);

/* The GPU with that number in the driver's topology, or NULL. */
const rocprofiler_agent_v0_t *client_agent(uint32_t node);

/* counter_service.c. The first is for the SDK's call of initialize, and the others are those of struct sdk_plugin. */
rocprofiler_status_t counting_initialize(void);
const char *counting_start(void);
bool counting_define(const char *yaml, bool keeps_own);
bool counting_find(uint32_t node, const char *name, struct sdk_counter *counter);
const char *counting_configure(uint32_t node, const struct sdk_counter *counters, size_t count, uint64_t *made);

/* sampling_service.c, likewise. */
rocprofiler_status_t sampling_initialize(void);
void sampling_finalize(void *unused);
const char *sampling_start(void);
void sampling_stop(void);
const char *sampling_flush(uint32_t node);
