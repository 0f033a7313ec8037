/* What the vgpu command asks of the library. It travels in the environment, so that children get the same machine. */
#pragma once

#include "tests/vgpu/chips.h"

#include <limits.h>
#include <stdbool.h>

#define SETUP_ARCH "VGPU_ARCH"
#define SETUP_GPUS "VGPU_GPUS"
#define SETUP_COUNTERS "VGPU_COUNTERS"
#define SETUP_SKIP_KERNELS "VGPU_SKIP_KERNELS"
#define SETUP_KERNEL_NS "VGPU_KERNEL_NS"
#define SETUP_MISCOUNT "VGPU_MISCOUNT"
#define SETUP_DISPATCH_LOG "VGPU_DISPATCH_LOG"
#define SETUP_MEMORY_MIB "VGPU_MEMORY_MIB"
#define SETUP_PCI_DOMAIN "VGPU_PCI_DOMAIN"

#define SETUP_ARCH_VALUES "gfx908, gfx90a, gfx940, gfx942, gfx942-cpx, gfx942-apu, gfx950, gfx1100 or gfx1201"

enum { GPU_LIMIT = 8 };

struct setup {
    unsigned gpu_count;
    const struct virtual_chip *chips[GPU_LIMIT];
    bool fingerprint;
    bool skip_kernels;
    uint64_t kernel_ns;
    uint64_t pci_domain;
    uint32_t miscounted;         /* a bit for each block of registers.h that reads half of its count */
    char dispatch_log[PATH_MAX]; /* empty for none */
};

/* Reads the variables above; unset and empty ones have their defaults. Returns NULL, or what is wrong with them. */
const char *setup_read(struct setup *setup);

/* That of one GPU or partition, once setup_read has succeeded. */
uint64_t setup_memory_bytes(const struct virtual_chip *chip);
