/* One GPU model, as far as planning, formulas and reports need to know it. A plain value: copy it freely. */
#pragma once

#include "record/device.h"

#include <stdbool.h>
#include <stdint.h>

enum { CHIP_NAME_SIZE = 24, BLOCK_NAME_SIZE = 16 };

/* A hardware unit with counter registers, such as TCC. */
struct chip_block {
    uint32_t slots;     /* events that one instance counts at once */
    uint32_t instances; /* as aqlprofile numbers them: within one XCC or one shader engine */
};

struct chip {
    char arch[CHIP_NAME_SIZE]; /* "gfx90a" */
    /* The whole device's. 0 where unknown. */
    uint32_t compute_units;
    uint32_t simd_per_cu;
    uint32_t shader_engines;
    uint32_t arrays_per_engine;
    uint32_t xccs;
    uint32_t wave_size;
    uint32_t max_waves_per_cu;

    /* If set, the planner asks this, not the built-in table, about each block that it needs. Returns false for a block
     * that the device lacks. Called only from within plan_create. */
    bool (*ask_block)(void *context, const char *name, struct chip_block *block);
    void *ask_context;
};

/* Fills `chip` with the figures of the best-known product of that architecture; whoever has the device overwrites
 * them. `arch` may end in features ("gfx90a:xnack-"). Returns false for an unknown architecture, whose `chip` then
 * holds its name and one XCC, and can still be planned for through ask_block. */
bool chip_describe(const char *arch, struct chip *chip);

bool chip_is_known(const char *arch);

/* Whether it counts whatever the driver's power_dpm_force_performance_level is, as all before RDNA 3 do. */
bool chip_counts_at_any_power_level(const char *arch);
/* Whether that level keeps the counters' clock running on the others. */
bool power_level_is_for_profiling(const char *level);

/* The known architectures, from index 0 until NULL. */
const char *chip_known_arch(unsigned index);
/* All of them, joined by commas. The caller frees it. */
char *chip_known_arch_list(void);

/* Returns false if the chip has no such block. */
bool chip_find_block(const struct chip *chip, const char *name, struct chip_block *block);

/* How many instances of the block one XCC is known to have, or 0. A total over fewer is not the whole. */
uint32_t chip_block_channels(const struct chip *chip, const char *block);

/* The width of one sample of the block, as aqlprofile reads it: 32 for the SQ of RDNA 3 and 4, and else 64. */
unsigned chip_counter_bits(const struct chip *chip, const char *block);

/* Whether it is an RDNA device with fewer compute units than its architecture's whole die. False where that is not
 * known. True of every gfx1151, on which users have seen WGPs read twice or not at all. */
bool chip_has_disabled_wgps(const struct chip *chip);
/* Whether aqlprofile reads the block once for each WGP. It takes their numbers to have no gaps, so that with disabled
 * WGPs it may read one twice and another never. */
bool chip_reads_each_wgp(const struct chip *chip, const char *block);

/* The largest event number that the block's registers hold. A larger one would count some other event. */
uint32_t chip_event_limit(const struct chip *chip, const char *block);

/* Whether any AMD GPU has a block of this name, in any letter case. */
bool chip_is_block_name(const char *name);

/* The value of a constant of ROCm's formulas, such as CU_NUM or simd_count. Returns false for any other name.
 * The value is 0 if the chip's figure is unknown. */
bool chip_constant(const struct chip *chip, const char *name, double *value);

/* What the architecture can do at best. Multiply by the device's own units and clocks. 0 where unknown. */
struct chip_peaks {
    uint32_t clock_mhz;   /* of its best-known product */
    uint32_t l2_channels; /* over all XCCs */
    uint32_t l2_line_bytes;
    /* Floating-point operations of one compute unit in one cycle, a fused multiply-add being two. */
    uint32_t vector_fp32, vector_fp64, matrix_fp16, matrix_fp8, matrix_fp4; /* the last is also FP6's */
};

/* NULL for an unknown architecture. */
const struct chip_peaks *chip_peaks(const char *arch);

/* Whether it has fewer XCCs than any whole package with as many compute units. */
bool device_is_partition(const struct device *device);

/* The architecture's figures, with the device's own where it has them. */
void device_describe_chip(const struct device *device, struct chip *chip);
