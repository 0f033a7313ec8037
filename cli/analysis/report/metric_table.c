#include "cli/analysis/report/metric_table.h"

#include "common/memory.h"

#define MEMORY_BYTES "(1024 * (FETCH_SIZE + WRITE_SIZE))"
#define FLOPS "(VECTOR_FLOPS_FP64 + VECTOR_FLOPS_FP32 + VECTOR_FLOPS_FP16 + MATRIX_FLOPS)"
#define CYCLES "(GRBM_GUI_ACTIVE / XCC_NUM)"
#define L1_TO_L2 "(TCP_TCC_READ_REQ + TCP_TCC_WRITE_REQ + TCP_TCC_ATOMIC_WITH_RET_REQ + TCP_TCC_ATOMIC_WITHOUT_RET_REQ)"

/* clang-format off */
const struct metric_definition metric_table[] = {
    {"Memory", "memory_read", "Read", "bytes", {"1024 * FETCH_SIZE", "1024 * FetchSize"}},
    {"Memory", "memory_written", "Written", "bytes", {"1024 * WRITE_SIZE", "1024 * WriteSize"}},
    {"Memory", "memory_read_bandwidth", "Read bandwidth", "GB/s",
     {"1024 * FETCH_SIZE / time", "1024 * FetchSize / time"}},
    {"Memory", "memory_write_bandwidth", "Write bandwidth", "GB/s",
     {"1024 * WRITE_SIZE / time", "1024 * WriteSize / time"}},
    {"Memory", "memory_bandwidth", "Bandwidth", "GB/s",
     {MEMORY_BYTES " / time", "1024 * (FetchSize + WriteSize) / time"}},
    {"Memory", "memory_bandwidth_of_peak", "Share of peak bandwidth", "%",
     {"100 * " MEMORY_BYTES " / time / peak_bandwidth", "102400 * (FetchSize + WriteSize) / time / peak_bandwidth"}},
    {"Memory", "memory_read_latency", "Read latency, cycles", "cycles",
     {"TCC_EA_RDREQ_LEVEL / TCC_EA_RDREQ", "TCC_EA0_RDREQ_LEVEL / TCC_EA0_RDREQ"}},
    {"Memory", "memory_write_latency", "Write latency, cycles", "cycles",
     {"TCC_EA_WRREQ_LEVEL / TCC_EA_WRREQ", "TCC_EA0_WRREQ_LEVEL / TCC_EA0_WRREQ"}},

    {"L2 cache", "l2_hit_rate", "L2 hit rate", "%", {"100 * TCC_HIT / (TCC_HIT + TCC_MISS)", "L2CacheHit"}},
    {"L2 cache", "l2_requests", "L2 requests", "requests", {"TCC_REQ"}},
    {"L2 cache", "l2_read_requests", "L2 read requests", "requests", {"TCC_READ"}},
    {"L2 cache", "l2_write_requests", "L2 write requests", "requests", {"TCC_WRITE"}},
    {"L2 cache", "l2_written", "L2 writes at 64 bytes", "bytes", {"64 * TCC_WRITE"}},
    {"L2 cache", "l2_atomic_requests", "L2 atomics", "requests", {"TCC_ATOMIC"}},
    {"L2 cache", "l2_writes_per_store", "L2 writes per store", "requests/instruction",
     {"TCC_WRITE / SQ_INSTS_VMEM_WR"}},
    {"L2 cache", "l2_bandwidth", "L2 bandwidth", "GB/s", {"(l2_line_bytes * TCC_READ + 64 * TCC_WRITE) / time"}},
    {"L2 cache", "l2_busy", "L2 busy", "%", {"100 * TCC_BUSY / l2_channels / " CYCLES}},

    {"L1 caches", "l1_hit_rate", "L1 hit rate", "%",
     {"100 - 100 * " L1_TO_L2 " / TCP_TOTAL_CACHE_ACCESSES", "100 - L1_MISS_RATE"}},
    {"L1 caches", "l1_accesses_per_instruction", "Accesses per instruction", "accesses/instruction",
     {"TCP_TOTAL_CACHE_ACCESSES / TA_TOTAL_WAVEFRONTS", "L1_ACCESSES_PER_INSTRUCTION"}},
    {"L1 caches", "l1_latency", "L1 latency, cycles", "cycles", {"TCP_TCP_LATENCY / TCP_TA_TCP_STATE_READ"}},
    {"L1 caches", "l1_busy", "L1 busy", "%", {"100 * TCP_GATE_EN2 / TCP_GATE_EN1"}},
    {"L1 caches", "translation_hit_rate", "Translation hit rate", "%",
     {"100 * TCP_UTCL1_TRANSLATION_HIT / TCP_UTCL1_REQUEST"}},
    {"L1 caches", "scalar_cache_hit_rate", "Scalar hit rate", "%",
     {"100 * SQC_DCACHE_HITS / (SQC_DCACHE_HITS + SQC_DCACHE_MISSES)"}},
    {"L1 caches", "instruction_cache_hit_rate", "Instruction hit rate", "%",
     {"100 * SQC_ICACHE_HITS / (SQC_ICACHE_HITS + SQC_ICACHE_MISSES)"}},

    {"LDS", "lds_conflict_rate", "Lost to bank conflicts", "%",
     {"100 * SQ_LDS_BANK_CONFLICT / SQ_LDS_IDX_ACTIVE", "LDS_CONFLICT_RATE"}},
    {"LDS", "lds_busy", "LDS busy", "%", {"100 * SQ_LDS_IDX_ACTIVE / CU_NUM / " CYCLES}},

    {"Arithmetic", "flops_fp64", "Vector FP64", "FLOP", {"VECTOR_FLOPS_FP64"}},
    {"Arithmetic", "flops_fp32", "Vector FP32", "FLOP", {"VECTOR_FLOPS_FP32"}},
    {"Arithmetic", "flops_fp16", "Vector FP16", "FLOP", {"VECTOR_FLOPS_FP16"}},
    {"Arithmetic", "flops_matrix", "Matrix", "FLOP", {"MATRIX_FLOPS"}},
    {"Arithmetic", "flop_rate", "Rate", "GFLOP/s", {FLOPS " / time"}},
    {"Arithmetic", "arithmetic_intensity", "FLOP per byte of memory", "FLOP/byte", {FLOPS " / " MEMORY_BYTES}},

    {"Instructions per wave", "valu_per_wave", "Vector ALU", "instructions/wave",
     {"SQ_INSTS_VALU / SQ_WAVES", "VALUInsts"}},
    {"Instructions per wave", "matrix_per_wave", "Of those, matrix", "instructions/wave", {"SQ_INSTS_MFMA / SQ_WAVES"}},
    {"Instructions per wave", "salu_per_wave", "Scalar ALU", "instructions/wave",
     {"SQ_INSTS_SALU / SQ_WAVES", "SALUInsts"}},
    {"Instructions per wave", "loads_per_wave", "Vector loads", "instructions/wave",
     {"SQ_INSTS_VMEM_RD / SQ_WAVES", "SQ_INSTS_TEX_LOAD / SQ_WAVES"}},
    {"Instructions per wave", "stores_per_wave", "Vector stores", "instructions/wave",
     {"SQ_INSTS_VMEM_WR / SQ_WAVES", "SQ_INSTS_TEX_STORE / SQ_WAVES"}},
    {"Instructions per wave", "smem_per_wave", "Scalar memory", "instructions/wave", {"SQ_INSTS_SMEM / SQ_WAVES"}},
    {"Instructions per wave", "lds_per_wave", "LDS", "instructions/wave", {"SQ_INSTS_LDS / SQ_WAVES"}},
    {"Instructions per wave", "branches_per_wave", "Branches", "instructions/wave", {"SQ_INSTS_BRANCH / SQ_WAVES"}},

    {"Compute units", "cycles", "Cycles counted", "cycles", {CYCLES}},
    {"Compute units", "waves", "Waves", "waves", {"SQ_WAVES", "Wavefronts"}},
    {"Compute units", "waves_per_cu", "Resident waves per CU", "waves", {"WAVES_PER_CU"}},
    {"Compute units", "occupancy", "Occupancy", "%", {"OCCUPANCY"}},
    {"Compute units", "waves_waiting", "Waves blocked", "%", {"100 * SQ_WAIT_ANY / SQ_WAVE_CYCLES"}},
    {"Compute units", "valu_busy", "Vector ALU busy", "%",
     {"100 * SQ_ACTIVE_INST_VALU / CU_NUM / " CYCLES, "VALUBusy"}},
    {"Compute units", "salu_busy", "Scalar ALU busy", "%", {"100 * SQ_ACTIVE_INST_SCA / CU_NUM / " CYCLES}},
    {"Compute units", "matrix_busy", "Matrix units busy", "%",
     {"100 * SQ_VALU_MFMA_BUSY_CYCLES / SIMD_NUM / " CYCLES, "MfmaUtil"}},
    {"Compute units", "active_lanes", "Lanes active", "%",
     {"100 * SQ_THREAD_CYCLES_VALU / SQ_ACTIVE_INST_VALU / MAX_WAVE_SIZE", "VALUUtilization"}},
    {"Compute units", "instructions_per_cycle", "Instructions per cycle", "instructions/cycle",
     {"SQ_INSTS / SQ_BUSY_CU_CYCLES"}},

    {"CPU", "cpu_instructions_per_cycle", "Instructions per cycle", "instructions/cycle",
     {"PAPI_TOT_INS / PAPI_TOT_CYC", "`perf::INSTRUCTIONS` / `perf::CYCLES`"}},
};
/* clang-format on */

const size_t metric_table_size = COUNT_OF(metric_table);
