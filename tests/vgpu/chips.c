#include "tests/vgpu/chips.h"

#include <string.h>

#define PRODUCT(name) "AMD " name " (virtual, modelled counts)"

/* clang-format off */
#define CDNA .generation = CHIP_GFX9, .arrays_per_engine = 1, .simds_per_unit = 4, .wave_size = 64, \
    .compute_queues = 24, .sdma_engines = 2, .sdma_queues_per_engine = 8
#define CDNA_XCC CDNA, .shader_engines = 4, .waves_per_simd = 8, .l1_kib = 32, .l2_kib = 4096, .l2_channels = 16, \
    .l3_kib = 262144, .cache_line_bytes = 128, .memory_bits = 8192, .best_sampling = BY_SNAPSHOT
#define MI300 CDNA_XCC, .units_per_array = 10, .compute_units = 38, .lds_kib = 64, .clock_mhz = 2100, \
    .memory_clock_mhz = 1300
#define GFX942 MI300, .arch = "gfx942", .architecture = SHADER_GFX940, .target_version = 90402, .firmware_version = 177
#define RDNA .partitions = 1, .xccs = 1, .arrays_per_engine = 2, .units_per_array = 8, .simds_per_unit = 2, \
    .waves_per_simd = 16, .wave_size = 32, .lds_kib = 64, .l1_kib = 32, .sdma_engines = 2, .sdma_queues_per_engine = 6

static const struct virtual_chip chips[] = {
    {CDNA, .name = "gfx908", .arch = "gfx908", .product = PRODUCT("Instinct MI100"), .architecture = SHADER_GFX908,
     .target_version = 90008, .device_id = 0x738c, .partitions = 1, .xccs = 1, .shader_engines = 8,
     .units_per_array = 15, .compute_units = 120, .waves_per_simd = 10, .lds_kib = 64, .clock_mhz = 1502,
     .l1_kib = 16, .l2_kib = 8192, .l2_channels = 32, .cache_line_bytes = 64, .memory_clock_mhz = 1200,
     .memory_bits = 4096, .memory_gib = 32, .sdma_xgmi_engines = 6, .firmware_version = 65},

    {CDNA, .name = "gfx90a", .arch = "gfx90a", .product = PRODUCT("Instinct MI250"), .architecture = SHADER_GFX90A,
     .target_version = 90010, .device_id = 0x740c, .partitions = 1, .xccs = 1, .shader_engines = 8,
     .units_per_array = 13, .compute_units = 104, .waves_per_simd = 8, .lds_kib = 64, .clock_mhz = 1700,
     .l1_kib = 16, .l2_kib = 8192, .l2_channels = 32, .cache_line_bytes = 64, .memory_clock_mhz = 1600,
     .memory_bits = 4096, .memory_gib = 64, .sdma_xgmi_engines = 6, .firmware_version = 65,
     .best_sampling = BY_HOST_TRAP},

    {MI300, .name = "gfx940", .arch = "gfx940", .product = PRODUCT("Instinct MI300A"), .architecture = SHADER_GFX940,
     .target_version = 90400, .device_id = 0x74a0, .partitions = 1, .xccs = 6, .memory_gib = 128,
     .sdma_xgmi_engines = 6, .firmware_version = 65},

    {GFX942, .name = "gfx942", .product = PRODUCT("Instinct MI300X"), .device_id = 0x74a1, .partitions = 1, .xccs = 8,
     .memory_gib = 192, .sdma_xgmi_engines = 14},

    {GFX942, .name = "gfx942-cpx", .product = PRODUCT("Instinct MI300X"), .device_id = 0x74a1, .partitions = 8,
     .xccs = 1, .memory_gib = 24},

    {GFX942, .name = "gfx942-apu", .product = PRODUCT("Instinct MI300A"), .device_id = 0x74a0, .is_apu = true,
     .partitions = 1, .xccs = 6, .memory_gib = 128, .sdma_xgmi_engines = 10},

    {CDNA_XCC, .name = "gfx950", .arch = "gfx950", .product = PRODUCT("Instinct MI350X"), .architecture = SHADER_GFX950,
     .target_version = 90500, .device_id = 0x75a0, .partitions = 1, .xccs = 8, .units_per_array = 9,
     .compute_units = 32, .lds_kib = 160, .clock_mhz = 2200, .memory_clock_mhz = 2000, .memory_gib = 288,
     .sdma_xgmi_engines = 14, .firmware_version = 38},

    {RDNA, .name = "gfx1100", .arch = "gfx1100", .product = PRODUCT("Radeon RX 7900 XTX"), .generation = CHIP_GFX11,
     .target_version = 110000, .device_id = 0x744c, .shader_engines = 6, .compute_units = 96, .clock_mhz = 2482,
     .l2_kib = 6144, .l2_channels = 24, .l3_kib = 98304, .cache_line_bytes = 128, .memory_clock_mhz = 1249,
     .memory_bits = 384, .memory_gib = 24, .compute_queues = 8, .firmware_version = 2150},

    {RDNA, .name = "gfx1201", .arch = "gfx1201", .product = PRODUCT("Radeon AI PRO R9700"), .generation = CHIP_GFX12,
     .target_version = 120001, .device_id = 0x7551, .shader_engines = 4, .compute_units = 64, .clock_mhz = 2350,
     .l2_kib = 8192, .l2_channels = 32, .l3_kib = 65536, .cache_line_bytes = 256, .memory_clock_mhz = 1258,
     .memory_bits = 256, .memory_gib = 32, .compute_queues = 4, .firmware_version = 3290},
};
/* clang-format on */

const struct virtual_chip *virtual_chip_find(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof chips / sizeof *chips; i++) {
        if (strlen(chips[i].name) == length && memcmp(chips[i].name, name, length) == 0)
            return &chips[i];
    }
    return NULL;
}
