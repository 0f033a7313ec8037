/* One GPU's performance counter registers. They are device-wide: whatever runs while they count is counted. */
#pragma once

#include "tests/vgpu/registers.h"
#include "tests/vgpu/setup.h"

struct counters;

/* Counts what `model` says. That is NULL for fingerprints, and on RDNA. */
struct counters *counters_create(const struct virtual_chip *chip, const struct setup *setup, const struct model *model);

struct kernel_size {
    uint64_t grid;  /* in work-items */
    uint64_t waves; /* needed only on RDNA */
};

void counters_kernel_began(struct counters *counters, const struct kernel_size *size);
void counters_kernel_ended(struct counters *counters, const struct kernel_size *size);

bool counters_are_running(struct counters *counters);
