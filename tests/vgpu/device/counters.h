/* One GPU's performance counter registers. They are device-wide: whatever runs while they count is counted. */
#pragma once

#include "tests/vgpu/registers.h"

struct counters;

/* Counts what `model` says, or fingerprints if that is NULL. `miscounted` is as in struct setup. */
struct counters *counters_create(const struct virtual_chip *chip, const struct model *model, uint32_t miscounted);

/* `grid` is in work-items. */
void counters_kernel_began(struct counters *counters, uint64_t grid);
void counters_kernel_ended(struct counters *counters, uint64_t grid);

/* The registers of one XCC. Writes to others than the counters' are ignored, and those read 0. */
struct counter_bank;
struct counter_bank *counters_bank(struct counters *counters, unsigned xcc);
void counter_bank_write(struct counter_bank *bank, uint32_t address, uint32_t value);
uint32_t counter_bank_read(const struct counter_bank *bank, uint32_t address);
