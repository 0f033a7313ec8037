/* From a packet's kernel object to the kernel's name and registers, as code objects come and go. */
#pragma once

#include "intercept/hsa/gpu.h"

struct known_object {
    uint64_t object;
    struct kernel *kernel;
    struct kernel_registers registers;
    uint32_t argument_bytes;
    bool may_poll, reads_clock;
};

enum { KERNEL_CACHE_SIZE = 256, KERNEL_DESCRIPTOR_BYTES = 64 };

/* Spares one queue the lock for the kernels that it runs. Start from {0}. */
struct kernel_cache {
    uint64_t unloads_seen;
    struct known_object objects[KERNEL_CACHE_SIZE];
};

/* A process that records nothing keeps no names, but its uploads take turns too. */
void kernels_add_hooks(struct hsa_functions *hooks, bool records);

/* Calls nothing in the runtime, so a packet handler may ask. Allocates on a kernel's first dispatch only. An object
 * that no executable holds is named by its address. */
const struct known_object *kernels_find(struct kernel_cache *cache, uint64_t object, const struct chip *chip);

/* The object's symbol, or "". The caller frees it. */
char *kernels_symbol(uint64_t object);

/* The registers that a kernel descriptor allocates on that chip. */
struct kernel_registers kernel_registers_decode(const uint8_t descriptor[KERNEL_DESCRIPTOR_BYTES],
                                                const struct chip *chip);
