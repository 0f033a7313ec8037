/* One virtual GPU, and its way to memory and to the host. Use it only while holding the machine's lock. */
#pragma once

#include "tests/vgpu/device/address_space.h"
#include "tests/vgpu/setup.h"

enum { GPU_TICK_NS = 10, GPU_RECENT_ALLOCATIONS = 64, GPU_PAGE_SHIFT = 12 };

struct gpu_sampling {
    uint64_t handler_memory; /* the trap handler's, which the runtime names */
    enum virtual_sampling method;
    uint64_t interval;
    bool is_on;
};

struct gpu {
    unsigned index;
    const struct virtual_chip *chip;
    const struct setup *setup;
    struct address_space *space;
    struct events *events;
    struct model *model;   /* NULL in fingerprint mode, and on RDNA */
    struct shader *shader; /* NULL on RDNA */
    struct counters *counters;
    struct kernel_names *kernel_names;
    struct gpu_sampling sampling;
    bool faulted; /* it then does nothing more */

    uint64_t recent_revocations;
    struct allocation recent[GPU_RECENT_ALLOCATIONS];
};

/* The driver's name for GPU number `index`. */
static inline uint32_t gpu_id_of(unsigned index)
{
    enum { FIRST_GPU_ID = 41000 };
    return FIRST_GPU_ID + index;
}

/* Makes the shader array and the counters, unless that is done. `index` to `events` must be set. */
void gpu_power_up(struct gpu *gpu);

/* The allocation that this GPU reaches at `address`, or NULL. Valid until the next look-up. */
const struct allocation *gpu_look_up(struct gpu *gpu, uint64_t address);

/* The host's pointer to `size` bytes within one allocation. Faults and returns NULL where `access` is not allowed. */
void *gpu_reach(struct gpu *gpu, uint64_t address, uint64_t size, enum access access);

/* Likewise, but shortens `*size` to the end of the allocation. */
void *gpu_reach_part(struct gpu *gpu, uint64_t address, uint64_t *size, enum access access);

/* Either range may span allocations. Returns false after a fault. */
bool gpu_copy(struct gpu *gpu, uint64_t target, uint64_t source, uint64_t size);

/* Stops the GPU and tells the runtime, which ends the process. */
void gpu_fault(struct gpu *gpu, uint64_t address, enum access access);

/* The clock of signals' timestamps. */
uint64_t gpu_ticks(void);
