#include "record/device.h"

#include "common/memory.h"

#include <stdio.h>
#include <string.h>

enum { KIB = 1024, MEGA_PER_GIGA = 1000 };

#define FIGURE(member) #member, offsetof(struct device, member)

/* In the order of sysinfo.csv. Its old layout's mclk and hbmBW are not what their names say, and are left alone. */
const struct device_figure device_figures[] = {
    {FIGURE(l1_bytes), true, "gpu_l1", "L1", KIB, NULL},
    {FIGURE(l2_bytes), true, "gpu_l2", "L2", KIB, NULL},
    {FIGURE(compute_units), true, "cu_per_gpu", "numCU", 1, "Cu_Count"},
    {FIGURE(simd_per_cu), true, "simd_per_cu", "numSIMD", 1, "Simd_Per_Cu"},
    {FIGURE(shader_engines), true, "se_per_gpu", "numSE", 1, "Num_Shader_Banks"},
    {FIGURE(arrays_per_engine), .is_recorded = false},
    {FIGURE(wave_size), true, "wave_size", "waveSize", 1, "Wave_Front_Size"},
    {FIGURE(max_workgroup_size), true, "workgroup_max_size", "maxWorkgroupSize", 1, "Workgroup_Max_Size"},
    {FIGURE(max_waves_per_cu), true, "max_waves_per_cu", "maxWavesPerCU", 1, "Max_Waves_Per_Cu"},
    {FIGURE(clock_mhz), true, "max_sclk", "sclk", 1, "Max_Engine_Clk_Fcompute"},
    {FIGURE(memory_clock_mhz), true, "max_mclk", NULL, 1, NULL},
    {FIGURE(memory_bits), .is_recorded = true},
    {FIGURE(l2_channels), true, "total_l2_chan", "totalL2Banks", 1, NULL},
    {FIGURE(memory_mb_per_s), false, "hbm_bw", NULL, MEGA_PER_GIGA, NULL},
    {FIGURE(xccs), true, "num_xcd", NULL, 1, "Num_Xcc"},
    {0},
};

uint32_t device_get(const struct device *device, const struct device_figure *figure)
{
    return *(const uint32_t *)((const char *)device + figure->offset);
}

void device_set(struct device *device, const struct device_figure *figure, uint32_t value)
{
    *(uint32_t *)((char *)device + figure->offset) = value;
}

void device_overlay(struct device *device, const struct device *known)
{
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (device_get(known, figure) > 0)
            device_set(device, figure, device_get(known, figure));
}

void device_set_names(struct device *device, const char *arch, const char *product)
{
    memset(device->arch, 0, sizeof device->arch);
    memset(device->product, 0, sizeof device->product);
    snprintf(device->arch, sizeof device->arch, "%.*s", (int)strcspn(arch, ":"), arch);
    snprintf(device->product, sizeof device->product, "%s", product);
}

const char *device_name(const struct device *device)
{
    return *device->product ? device->product : device->arch;
}

uint32_t device_scalar_caches(const struct device *device)
{
    uint64_t engines = device->shader_engines;
    return engines == 0 ? 0 : (uint32_t)((device->compute_units + 2 * engines - 1) / (2 * engines) * engines);
}

size_t device_list_add(struct device_list *list, const struct device *device)
{
    for (size_t i = 0; i < list->count; i++)
        if (memcmp(&list->items[i], device, sizeof *device) == 0)
            return i;
    *APPEND(list->items, list->count) = *device;
    return list->count - 1;
}
