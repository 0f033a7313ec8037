/* The GPU models that the virtual device can be. */
#pragma once

#include "tests/vgpu/shader/architecture.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The major version in gfxNNN. */
enum chip_generation { CHIP_GFX9 = 9, CHIP_GFX11 = 11, CHIP_GFX12 = 12 };

/* The ways to sample program counters, by the driver's numbers. A chip that has one has those before it. */
enum virtual_sampling { BY_NO_MEANS, BY_HOST_TRAP, BY_SNAPSHOT };

struct virtual_chip {
    const char *name; /* the value of --arch */
    const char *arch;
    const char *product;
    enum chip_generation generation;
    enum shader_architecture architecture; /* only for CHIP_GFX9 */
    uint32_t target_version;               /* as the driver spells gfxNNN */
    uint32_t device_id;
    bool is_apu;         /* the CPU is in the same package, and shares the memory and the power meter */
    uint32_t partitions; /* GPUs like this one in a package, told apart by their PCI function; 1 for a whole one */

    uint32_t xccs;
    uint32_t shader_engines; /* in each XCC */
    uint32_t arrays_per_engine;
    uint32_t units_per_array; /* counting those that are switched off */
    uint32_t compute_units;   /* at work in each XCC */
    uint32_t simds_per_unit;
    uint32_t waves_per_simd;
    uint32_t wave_size;
    uint32_t lds_kib;
    uint32_t clock_mhz;

    uint32_t l1_kib;
    uint32_t l2_kib;      /* in each XCC */
    uint32_t l2_channels; /* in each XCC */
    uint32_t l3_kib;      /* 0 without one */
    uint32_t cache_line_bytes;
    uint32_t memory_clock_mhz;
    uint32_t memory_bits;
    uint32_t memory_gib;

    uint32_t compute_queues;
    uint32_t sdma_engines;
    uint32_t sdma_xgmi_engines;
    uint32_t sdma_queues_per_engine;
    uint32_t firmware_version;
    enum virtual_sampling best_sampling;
};

/* Finds the chip whose `name` is the first `length` bytes of `name`, or returns NULL. */
const struct virtual_chip *virtual_chip_find(const char *name, size_t length);
