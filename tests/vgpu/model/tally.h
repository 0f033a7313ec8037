/* What the model counts. Each hardware event is a sum of these quantities (events.c). */
#pragma once

#include <stdint.h>

enum quantity {
    NO_QUANTITY,

    /* Instructions: each is of exactly one kind. Compute units count the six kinds of vector memory access too. */
    INSTS_VALU,
    INSTS_SALU,
    INSTS_SMEM,
    INSTS_BRANCH,
    INSTS_MESSAGE,
    INSTS_INTERNAL, /* waits, barriers and no-ops, which go to no execution unit */
    INSTS_LDS,
    INSTS_GDS,
    INSTS_CACHE_CONTROL,
    FLAT_READS,
    FLAT_WRITES,
    FLAT_ATOMICS,
    BUFFER_READS,
    BUFFER_WRITES,
    BUFFER_ATOMICS,

    /* What a vector or scalar memory instruction is besides. */
    VALU_ADD_F16,
    VALU_ADD_F32,
    VALU_ADD_F64,
    VALU_MUL_F16,
    VALU_MUL_F32,
    VALU_MUL_F64,
    VALU_FMA_F16,
    VALU_FMA_F32,
    VALU_FMA_F64,
    VALU_TRANS_F16,
    VALU_TRANS_F32,
    VALU_TRANS_F64,
    VALU_INT32,
    VALU_INT64,
    VALU_CVT,
    MFMA_I8,
    MFMA_F16,
    MFMA_BF16,
    MFMA_F32,
    MFMA_F64,
    MFMA_XF32,
    MFMA_F8,
    MFMA_F6F4,
    SMEM_READS_1,
    SMEM_READS_2,
    SMEM_READS_4,
    SMEM_READS_8,
    SMEM_READS_16,

    /* The rest of a shader engine. A step is four cycles, the time in which a SIMD issues one instruction. */
    MFMA_MOPS_I8, /* in units of 512 operations */
    MFMA_MOPS_F16,
    MFMA_MOPS_BF16,
    MFMA_MOPS_F32,
    MFMA_MOPS_F64,
    MFMA_MOPS_XF32,
    MFMA_MOPS_F8,
    MFMA_MOPS_F6F4,
    MFMA_STEPS,
    VALU_STEPS,
    VALU_LANE_STEPS,
    INSTRUCTION_FETCHES,
    WORKGROUPS,
    WORK_ITEMS,
    WAVES_UNDER_16,
    WAVES_UNDER_32, /* and not under 16, and so on */
    WAVES_UNDER_48,
    WAVES_UNDER_64,
    WAVES_FULL,
    SCALAR_HITS,
    SCALAR_MISSES,
    LDS_CYCLES, /* without conflicts */
    LDS_BANK_CONFLICTS,
    LDS_ADDRESS_CONFLICTS,
    LDS_ATOMIC_RETURNS,
    LDS_VIOLATIONS,
    FLAT_LDS_ONLY,
    WAVE_STEPS,
    VMEM_WAIT_STEPS,
    SMEM_WAIT_STEPS,
    LDS_WAIT_STEPS,
    SLEEP_STEPS,
    UNIT_BUSY_STEPS,
    BUSY_CYCLES, /* compute units have this too */

    /* A compute unit's L1. Lanes count whether active or not, and 16 that are served at once count as four. */
    LANES_READ,
    LANES_WRITTEN,
    LANES_ATOMIC_RETURNING,
    LANES_ATOMIC_SILENT,
    NARROW_ACCESSES, /* loads and stores of up to four bytes a lane */
    L1_ACCESSES,
    L1_READ_REQUESTS,
    L1_WRITE_REQUESTS,
    L1_ATOMIC_RETURNING_REQUESTS,
    L1_ATOMIC_SILENT_REQUESTS,
    L1_LATENCY,
    L1_READ_LATENCY,
    L1_WRITE_LATENCY,

    /* An L2 channel. */
    L2_READS,
    L2_WRITES,
    L2_ATOMICS,
    L2_HITS,
    L2_MISSES,
    L2_EVICTIONS,
    L2_WRITEBACKS, /* each of which is one of the next two */
    L2_DIRTY_EVICTIONS,
    L2_FINAL_WRITEBACKS,
    MEMORY_READS_64,
    MEMORY_READS_128,
    MEMORY_WRITES,
    MEMORY_WRITES_64,
    MEMORY_ATOMICS, /* which count as writes too */

    /* The whole GPU. */
    CLOCK,

    QUANTITY_COUNT
};

struct tally {
    uint64_t of[QUANTITY_COUNT];
};
