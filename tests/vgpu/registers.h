/* The PM4 packets and counter registers, as the device decodes them and the aqlprofile stand-in emits them. */
#pragma once

#include "tests/vgpu/chips.h"
#include "tests/vgpu/model/model.h"

#include <stdbool.h>

enum pm4_opcode {
    PM4_NOP = 0x10,
    PM4_ATOMIC_MEM = 0x1e,
    PM4_PRED_EXEC = 0x23,
    PM4_WRITE_DATA = 0x37,
    PM4_WAIT_REG_MEM = 0x3c,
    PM4_INDIRECT_BUFFER = 0x3f,
    PM4_COPY_DATA = 0x40,
    PM4_EVENT_WRITE = 0x46,
    PM4_DMA_DATA = 0x50,
    PM4_ACQUIRE_MEM = 0x58,
    PM4_SET_SH_REG = 0x76,
    PM4_SET_UCONFIG_REG = 0x79,
};

/* The first dword of a type-3 packet of `dwords` dwords in all. */
#define PM4_HEADER(opcode, dwords) (UINT32_C(3) << 30 | ((uint32_t)(dwords)-2) << 16 | (uint32_t)(opcode) << 8)

enum {
    PM4_PRED_EXEC_COUNT_MASK = 0x3fff,
    PM4_PRED_EXEC_XCC_SHIFT = 24,
    PM4_INDIRECT_SIZE_MASK = 0xfffff,
    PM4_INDIRECT_VALID = 1 << 23,

    PM4_COPY_DWORDS = 6,
    PM4_COPY_PLACE_MASK = 0xf,
    PM4_COPY_TARGET_SHIFT = 8,
    PM4_COPY_REGISTER = 0,
    PM4_COPY_TO_L2 = 2,
    PM4_COPY_COUNTER_REGISTER = 4,
    PM4_COPY_FROM_IMMEDIATE = 5,
    PM4_COPY_TO_MEMORY = 5,
    PM4_COPY_FROM_ATOMIC = 6,
    PM4_COPY_64_BITS = 1 << 16,
    PM4_COPY_STREAMING = 1 << 13 | 1 << 25,

    /* The forms with which the runtime empties its buffers of samples. */
    PM4_ATOMIC_SWAP_64 = 39,
    PM4_WAIT_FOR_EQUAL_MEMORY = 0x13,
    PM4_WRITE_TO_L2 = 2 << 8 | 1 << 20,
    PM4_DMA_THROUGH_L2 = 3 << 20 | 3 << 29,
    PM4_DMA_BYTES_MASK = 0x3ffffff,
};

/* AMD's own AQL packets are of the vendor-specific type, with one of these in their third byte. */
enum { AQL_FORMAT_PM4 = 1, AQL_FORMAT_BARRIER_VALUE = 2 };

struct aql_pm4_packet {
    uint16_t header;
    uint16_t format;
    uint32_t jump[4]; /* an INDIRECT_BUFFER packet */
    uint32_t dwords_left;
    uint32_t reserved[8];
    uint64_t completion_signal;
};

enum {
    SH_REGISTERS = 0x2c00,
    COMPUTE_PERFCOUNT_ENABLE = 0x2e0b,
    UCONFIG_REGISTERS = 0xc000,
    GRBM_GFX_INDEX = 0xc200,
    COUNTER_REGISTERS = 0xd000,
    CP_PERFMON_CNTL = 0xd808,
    SQ_PERFCOUNTER_CTRL = 0xd9e0,
    SQ_PERFCOUNTER_MASK = 0xd9e1,
    COUNTER_REGISTERS_END = 0xdc00,
    RLC_PERFMON_CLK_CNTL = 0xdcbf,
};

/* GRBM_GFX_INDEX chooses which copies of a block the other registers reach. */
#define INDEX_FIELD_MASK UINT32_C(0xff)
#define INDEX_ARRAY_SHIFT 8
#define INDEX_ENGINE_SHIFT 16
#define INDEX_WGP_STEP 4 /* the instance field holds the WGP too, for blocks that each WGP has */
#define INDEX_ALL_ARRAYS (UINT32_C(1) << 29)
#define INDEX_ALL_INSTANCES (UINT32_C(1) << 30)
#define INDEX_ALL_ENGINES (UINT32_C(1) << 31)
#define INDEX_ALL (INDEX_ALL_ARRAYS | INDEX_ALL_INSTANCES | INDEX_ALL_ENGINES)

enum { PERFMON_RESET = 0, PERFMON_COUNT = 1, PERFMON_STOP = 2, PERFMON_STATE_MASK = 0xf, PERFMON_SAMPLE = 1 << 10 };

enum { BLOCK_SLOT_LIMIT = 8, BLOCK_INSTANCE_LIMIT = 32 };

/* RDNA's blocks follow those of enum model_block. */
enum { BLOCK_GL1C = MODEL_BLOCK_COUNT, BLOCK_GL2A, BLOCK_GL2C, BLOCK_SQG, BLOCK_COUNT };
extern const char *const block_names[BLOCK_COUNT];

/* Which unit has a set of a block's instances. An XCC holds shader engines, those hold arrays, and on RDNA those hold
 * work-group processors of two compute units. */
enum block_place { IN_XCC, IN_ENGINE, IN_ARRAY, IN_WGP };

struct counter_block {
    unsigned generations; /* a bit for each that has it */
    unsigned code;
    enum block_place place;
    unsigned instances; /* 0 for one in each L2 channel */
    unsigned slots;
    uint32_t event_mask;
    uint16_t select[BLOCK_SLOT_LIMIT];
    uint16_t low[BLOCK_SLOT_LIMIT];
    int high_from_low; /* 0 for counters of 32 bits */
};

/* NULL if the chip has no such block. */
const struct counter_block *chip_block(const struct virtual_chip *chip, unsigned code);

static inline unsigned block_instances(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block->instances ? block->instances : chip->l2_channels;
}

static inline unsigned block_engines(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block->place >= IN_ENGINE ? chip->shader_engines : 1;
}

/* In each engine. */
static inline unsigned block_arrays(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block->place >= IN_ARRAY ? chip->arrays_per_engine : 1;
}

/* In each array. */
static inline unsigned block_wgps(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block->place == IN_WGP ? chip->units_per_array / 2 : 1;
}

/* How many sets of the block's instances an XCC has. */
static inline unsigned block_places(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block_engines(block, chip) * block_arrays(block, chip) * block_wgps(block, chip);
}
