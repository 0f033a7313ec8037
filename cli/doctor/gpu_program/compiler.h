/* Compiles OpenCL C with libamd_comgr, the compiler that HIP needs for its own copy kernels. So it is on every
 * machine that runs HIP, and knows every chip that HIP does. */
#pragma once

#include "cli/doctor/handed_back.h"
#include "common/text.h"

/* Gives an offload bundle, as hipcc puts into a program, with code for each of the GPUs. HIP must have started. Says
 * why if it fails. */
bool compile_kernels(const char *hip_path, const char *source, const struct test_gpu *gpus, size_t count,
                     struct text *bundle);
