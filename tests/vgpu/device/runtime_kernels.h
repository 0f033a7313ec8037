/* The copy, fill and wait kernels of HSA and of HIP 6 and 7, done on the host from their arguments, for chips whose
 * machine code the interpreter does not know. */
#pragma once

#include "tests/vgpu/device/gpu.h"

#include <hsa/hsa.h>

/* Returns whether the kernel has ended; a wait needs further steps. One that is not known stops the process. */
bool runtime_kernel_step(struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch);

/* Whether it is HSA's fill, of megabytes. */
bool runtime_kernel_is_long_fill(struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch);
