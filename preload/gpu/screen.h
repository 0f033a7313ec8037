/* Sorts out the counts that a chip's quirks may have falsified. Today only RDNA has any. */
#pragma once

#include "counters/plan/plan.h"
#include "intercept/measurement.h"

struct screen;

/* For one pass, whose samples lie as pass_evaluate takes them. NULL if the chip needs none. It refers to
 * `first_sample`, and is freed by free. `clock_mhz` is the device's, or 0. */
struct screen *screen_create(const struct pass *pass, const uint32_t *first_sample, const struct chip *chip,
                             uint32_t clock_mhz);

/* Flags the record, and puts SAMPLE_UNMEASURED in the place of each event that cannot be believed. Zeros cannot if the
 * record comes with FLAG_POWER_LEVEL. Allocates nothing. */
void screen_apply(const struct screen *screen, struct measurement *record);
