/* HIP, loaded at run time. */
#pragma once

#include "cli/doctor/handed_back.h"

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

/* Found as the dynamic linker would for a program, so that the wrappers of a preloaded library come first. */
#define ROCM_FUNCTION(function) ((__typeof__(function) *)dlsym(RTLD_DEFAULT, #function))

/* Calls it, and gives whether it succeeded; if not, after a message. */
#define HIP(function, ...) hip_succeeded(ROCM_FUNCTION(function)(__VA_ARGS__), #function)
bool hip_succeeded(hipError_t status, const char *function);

/* These say why if they fail. */
bool hip_load(const char *path);
/* The caller frees the GPUs either way. */
bool hip_list_gpus(struct test_gpu **gpus, size_t *count);

/* What the start of a program from hipcc does: HIP has no other way to a cooperative launch before ROCm 5.5. `bundle`
 * must last until the process ends. A kernel is then launched by `handle`, which may be any address of its own. */
void hip_register_code(const void *bundle);
void hip_register_kernel(const void *handle, const char *name);
