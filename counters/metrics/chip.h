/* One GPU model, as far as planning, formulas and reports need to know it. The facts come from data/chips/chips.txt,
 * under the names of these members. What is unknown is 0. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "record/device.h"

enum { BLOCK_NAME_SIZE = 16 };

/* A hardware unit with counter registers, such as TCC. */
struct chip_block {
    uint32_t slots;      /* events that one instance counts at once */
    uint32_t instances;  /* as aqlprofile numbers them: within one XCC or one shader engine */
    uint32_t most_slots; /* that work, where aqlprofile claims more */
    uint32_t last_event; /* that its registers hold; a larger number would count some other event */
    bool is_l2;          /* so a total over fewer instances than the chip's l2_channels_per_xcc is not the whole */
    bool has_32_bits;    /* in one sample, where others have 64 */
    bool is_read_by_wgp; /* aqlprofile assumes no gaps in WGPs' numbers, so it may read one twice and another never */
    bool counts_only_event_0; /* whichever aqlprofile is asked for */
    char name[BLOCK_NAME_SIZE];
};

/* What a device can do at best. */
struct peak_rates {
    double gb_per_s;
    double unit_gigacycles; /* of all compute units in a second; chip_constant() has every peak that follows */
    double fp64_gflops, fp32_gflops, matrix_fp16_gflops, matrix_fp8_gflops, matrix_fp4_gflops;
};

/* A plain value: copy it freely. */
struct chip {
    struct device device;
    struct peak_rates peaks; /* from the device's own units and clocks, since products differ in them */
    bool is_known;           /* if not, it has only its family's facts, and can be planned for through ask_block */
    const char *model;       /* the name by which rocprof-compute picks its formulas, or NULL */

    /* Floating-point operations of one compute unit in one cycle, a fused multiply-add being two. FP6 is as FP4. */
    uint32_t fp64, fp32, fp16, int32;
    uint32_t matrix_fp64, matrix_fp32, matrix_xf32, matrix_fp16, matrix_bf16, matrix_fp8, matrix_fp4, matrix_int8;
    uint32_t l2_channels_per_xcc, l2_line_bytes; /* a channel reads a line in a cycle */
    uint32_t l1_line_bytes, l1_bytes_per_cycle;
    uint32_t lds_banks; /* each moves four bytes in a cycle */
    uint32_t memory_bus_bits;
    uint32_t sheet_mb_per_s;   /* the memory's peak, where the architecture or the product's name tells it */
    uint32_t memory_transfers; /* in a cycle of the clock that the driver reports; for GDDR that clock does not tell */

    /* What waves and workgroups share, and in which steps they get it. Vector registers are those of a lane, in waves
     * of the device's size. The limit on workgroups is that of barriers, which one of a single wave does not take. */
    uint32_t vgprs_per_simd, vgpr_granule, sgprs_per_simd, sgpr_granule;
    uint32_t lds_bytes_per_cu, lds_granule, max_workgroups_per_cu;

    /* A device with fewer XCCs than `fewest_whole_xccs` is a partition, unless it has at most `whole_up_to_units`. */
    uint32_t fewest_whole_xccs, whole_up_to_units;
    uint32_t fewest_units_per_xcc, most_units_per_xcc, engines_per_xcc;

    /* WGPs are disabled on a device of a chip that may lack them, if it is smaller than the whole die. */
    bool may_lack_wgps, always_lacks_wgps;

    bool needs_power_level;      /* most events read 0 unless the driver's performance level is for profiling */
    bool needs_fine_accumulator; /* on the others one event serves both resolutions */
    bool lock_lifts_limiter;     /* the driver's profiler lock switches off the Peak TOPS Limiter */
    bool has_gfx9_instructions;
    /* How to read a kernel's descriptor. */
    bool has_wave32_registers;  /* their unit follows the wave's size, and there are always 128 scalar ones */
    bool has_accum_registers;   /* as many as vector ones, in a file of their own */
    bool has_unified_registers; /* one file holds both kinds */

    /* If set, it is asked for each block's slots and instances, and returns false for a block that the device lacks.
     * Called only from within plan_create. */
    bool (*ask_block)(void *context, const char *name, struct chip_block *block);
    void *ask_context;
    /* For the command, which has no aqlprofile to ask: a block that the data lack gets modest figures, so that the
     * library gets to judge it. */
    bool assumes_blocks;
};

/* The best-known product of that architecture, which may end in features ("gfx90a:xnack-"). Returns `is_known`. */
bool chip_describe(const char *arch, struct chip *chip);

/* That very device, with the best-known product's sizes where its own are unknown, and with its peak bandwidth. */
void device_describe_chip(const struct device *device, struct chip *chip);

/* For a guessed architecture, which tells which formulas hold, but not how large or fast the device was. */
void chip_describe_guess(const char *arch, struct chip *chip);

struct peak_rates peak_rates_of(const struct device *device);
/* Makes another tool's description agree with the chip's data, and fills in what follows from them. */
void device_mend(struct device *device);
/* Gives a device whose memory's peak does not follow from its description that of the data sheet, if there is one. */
void device_assume_bandwidth(struct device *device);
bool device_is_partition(const struct device *device);
bool chip_has_disabled_wgps(const struct chip *chip);

/* For formulas whose values nobody sees: assumes blocks, and makes up the sizes and the bandwidth that a device would
 * bring. */
void chip_assume_all(struct chip *chip);

/* The events and formulas that stand among the facts, as a text for definitions_parse. */
const char *chip_own_definitions(void);

bool chip_is_known(const char *arch);

/* Whether `chips` name the architecture, or one that it is declared to be like. NULL is among any. */
bool chip_is_among(const char *chips, const char *arch);

/* The known architectures, from index 0 until NULL. */
const char *chip_known_arch(unsigned index);
/* All of them, joined by commas. The caller frees it. */
char *chip_known_arch_list(void);

/* Fills in all that is known of the block. Returns false if the chip has none to count in. */
bool chip_find_block(const struct chip *chip, const char *name, struct chip_block *block);

/* Whether any AMD GPU has a block of this name, in any letter case. */
bool chip_is_block_name(const char *name);

/* The value of a constant of formulas, such as CU_NUM, simd_count or peak_fp64. Returns false for any other name. */
bool chip_constant(const struct chip *chip, const char *name, double *value);

/* Whether that power_dpm_force_performance_level keeps the counters' clock running. */
bool power_level_is_for_profiling(const char *level);
