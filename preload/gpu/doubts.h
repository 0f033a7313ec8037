/* Why a GPU's rows may not be what they seem: flags them, and says so once for each cause. */
#pragma once

#include "preload/gpu/neighbours.h"

/* Sorts out the counts of one pass that a chip's quirks may have falsified. NULL if the chip has none, as all but RDNA.
 * It refers to `first_sample`, which is pass_evaluate's. `clock_mhz` is the device's, or 0. */
struct screen *screen_create(const struct pass *pass, const uint32_t *first_sample, const struct chip *chip,
                             uint32_t clock_mhz);

/* Start from {0}. */
struct doubts {
    struct neighbours neighbours;
    bool has_other_profiler;
    bool has_told_of_turns, has_told_of_blindness;
    bool has_wrong_power_level;
    uint64_t power_checked_at;
    unsigned explained; /* The flags that have had their message. */
};

/* For a GPU that is to count. Returns what became of the driver's profiler lock, in a word. */
const char *doubts_prepare(struct doubts *doubts, const struct source_gpu *gpu, struct problems *problems);

/* From the collector, for each row. `screen` may be NULL. */
void doubts_apply(struct doubts *doubts, const struct source_gpu *gpu, const struct screen *screen,
                  struct measurement *record, struct problems *problems);
