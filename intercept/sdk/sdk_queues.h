/* A packet handler between ours and the SDK's, on each queue that the SDK makes for us. It ties the SDK's callbacks to
 * tickets, and has the runtime's marker packets show it what the SDK writes to the hardware's ring. */
#pragma once

#include "intercept/hsa/lower_layer.h"

extern const struct lower_layer sdk_layer;

/* As in struct sdk_listener. */
void sdk_queues_enqueued(uint64_t dispatch);

/* Before our own counting starts the SDK's serialiser. Another client's must be left as it is. */
void sdk_queues_disarm_serialiser(void);

/* Kernels that stayed in the serialiser all the same. */
extern _Atomic uint64_t kernels_left_serialised;
