/* The names that a chip's sizes and peaks have in formulas. */
#include "counters/metrics/chip.h"

#include <string.h>

#include "common/memory.h"

enum { LDS_BANK_BYTES = 4 };

bool chip_constant(const struct chip *chip, const char *name, double *value)
{
    const struct device *device = &chip->device;
    uint32_t simds = device->compute_units * device->simd_per_cu;
    uint32_t arrays_per_engine = device->arrays_per_engine ? device->arrays_per_engine : 1;
    uint32_t waves_per_simd = device->simd_per_cu ? device->max_waves_per_cu / device->simd_per_cu : 0;
    double gigacycles = chip->peaks.unit_gigacycles;
    const struct {
        const char *name;
        double value;
    } constants[] = {
        /* ROCm's */
        {"CU_NUM", device->compute_units},
        {"SIMD_NUM", simds},
        {"SE_NUM", device->shader_engines},
        {"XCC_NUM", device->xccs},
        {"MAX_WAVE_SIZE", device->wave_size},
        {"array_count", device->shader_engines * arrays_per_engine},
        {"cu_count", device->compute_units},
        {"max_waves_per_cu", device->max_waves_per_cu},
        {"max_waves_per_simd", waves_per_simd},
        {"num_shader_banks", device->shader_engines},
        {"num_xcc", device->xccs},
        {"simd_arrays_per_engine", arrays_per_engine},
        {"simd_count", simds},
        {"simd_per_cu", device->simd_per_cu},
        {"wave_front_size", device->wave_size},
        /* Our own */
        {"clock_mhz", device->clock_mhz},
        {"l2_channels", device->l2_channels},
        {"l2_line_bytes", chip->l2_line_bytes},
        {"l1_line_bytes", chip->l1_line_bytes},
        {"scalar_caches", device_scalar_caches(device)},
        {"lds_banks", chip->lds_banks},
        {"lds_bytes_per_cu", chip->lds_bytes_per_cu},
        {"lds_granule", chip->lds_granule},
        {"vgprs_per_simd", chip->vgprs_per_simd},
        {"vgpr_granule", chip->vgpr_granule},
        {"sgprs_per_simd", chip->sgprs_per_simd},
        {"sgpr_granule", chip->sgpr_granule},
        {"max_workgroups_per_cu", chip->max_workgroups_per_cu},
        /* In GB/s */
        {"peak_bandwidth", chip->peaks.gb_per_s},
        {"peak_l2_bandwidth", device->clock_mhz / 1e3 * device->l2_channels * chip->l2_line_bytes},
        {"peak_l1_bandwidth", gigacycles * chip->l1_bytes_per_cycle},
        {"peak_lds_bandwidth", gigacycles * chip->lds_banks * LDS_BANK_BYTES},
        /* In GFLOP/s */
        {"peak_fp64", gigacycles * chip->fp64},
        {"peak_fp32", gigacycles * chip->fp32},
        {"peak_fp16", gigacycles * chip->fp16},
        {"peak_int32", gigacycles * chip->int32},
        {"peak_matrix_fp64", gigacycles * chip->matrix_fp64},
        {"peak_matrix_fp32", gigacycles * chip->matrix_fp32},
        {"peak_matrix_xf32", gigacycles * chip->matrix_xf32},
        {"peak_matrix_fp16", gigacycles * chip->matrix_fp16},
        {"peak_matrix_bf16", gigacycles * chip->matrix_bf16},
        {"peak_matrix_fp8", gigacycles * chip->matrix_fp8},
        {"peak_matrix_fp4", gigacycles * chip->matrix_fp4},
        {"peak_matrix_int8", gigacycles * chip->matrix_int8},
    };
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (*constants[i].name == *name && strcmp(constants[i].name, name) == 0) {
            *value = constants[i].value;
            return true;
        }
    }
    return false;
}
