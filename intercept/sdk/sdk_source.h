/* The back end on rocprofiler-sdk. It goes under the queues of hsa_source, which goes on doing all but the timing and
 * counting. */
#pragma once

#include "intercept/gpu_source.h"
#include "intercept/sdk/samples.h"
#include "intercept/sdk/sdk_client.h"
#include "intercept/sdk/sdk_exit.h"

extern const struct gpu_source sdk_source;

/* As sdk_client_announce. `counted` are the settings that tell what to count, or NULL for nothing. */
void sdk_source_announce(bool joins, const struct settings *counted);

/* As sdk_client_start. If that succeeds, the queues that are made from now on go through the SDK. */
const char *sdk_source_start(void *table, const struct request *request);
