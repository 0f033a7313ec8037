/* How much memory a replay may take. We can give it back when the program's own allocation fails, but not when the
 * runtime's or another process's does, so some is always left. */
#pragma once

#include "intercept/hsa/gpu.h"

/* `in_use` counts only where the runtime cannot tell what is free. */
size_t room_on_gpu(const struct hsa_gpu *gpu, size_t in_use, uint32_t scratch_per_item);

/* Half of what the machine and the process's control groups have free. */
size_t room_on_host(void);
