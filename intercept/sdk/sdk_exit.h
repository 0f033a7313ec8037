/* The SDK's exit handlers wait for kernels with no time limit, and in a forked child for ever. Once pmctap is a client,
 * they run only for the sake of another one, and only in the process that started the SDK. */
#pragma once

#include <stdbool.h>

/* The SDK's constructor asks for this variable, which is the one moment between its loading and its start. */
#define SDK_LOAD_VARIABLE "ROCPROFILER_LIBRARY_CTOR"

/* Both have the handlers that the SDK adds from now on go through us. `caller` has asked for that variable. */
void sdk_exit_see_load(const void *caller);
void sdk_exit_watch(void *sdk);

/* While the SDK starts. */
void sdk_exit_join(void *sdk, bool is_alone);
