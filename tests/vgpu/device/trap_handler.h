/* What the runtime's trap handler does for a sample of a program counter. Its code is not run. */
#pragma once

#include "tests/vgpu/device/gpu.h"

/* From now on samples of `gpu->sampling.method` come each `cycles`; 0 ends that. */
void trap_handler_sample_every(struct gpu *gpu, uint64_t cycles);
