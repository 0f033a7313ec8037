/* What one of the kernels with which HIP and OpenCL copy has been told to do. */
#pragma once

#include "intercept/hsa/partners.h"

struct blit {
    const void *to, *from; /* NULL for an image, and for a kernel that is not known. */
    uint64_t bytes;        /* Or TRACE_UNKNOWN. */
};

/* Before the kernel has run. */
struct blit blit_read(const char *kernel, struct kernel_arguments arguments);
