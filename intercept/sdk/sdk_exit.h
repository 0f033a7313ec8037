/* The SDK's exit handlers wait for kernels with no time limit, and in a forked child for ever. Once pmctap is a client,
 * they run only for the sake of another one, and only in the process that started the SDK. */
#pragma once

#include <stdbool.h>

/* Both have the handlers that the SDK adds from now on go through us. The first is as gpu_callbacks.sdk_loaded. */
void sdk_exit_see_load(const void *code);
void sdk_exit_watch(void *sdk);

/* While the SDK starts. */
void sdk_exit_join(void *sdk, bool is_alone);
