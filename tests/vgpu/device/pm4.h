/* The command processor's PM4 engine, as far as counters and the runtimes use it. */
#pragma once

#include "tests/vgpu/device/gpu.h"
#include "tests/vgpu/registers.h"

/* Whether the packet's indirect buffer writes an event, as a partial flush does. If so, the queue's earlier kernels
 * must have ended before any of it runs. */
bool pm4_waits_for_kernels(struct gpu *gpu, const struct aql_pm4_packet *packet);

/* Runs that buffer on every XCC. */
void pm4_execute(struct gpu *gpu, const struct aql_pm4_packet *packet);
