#include "cli/readers/device.h"

#include "common/memory.h"
#include "counters/chip.h"
#include "counters/definitions.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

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

void device_derive_bandwidth(struct device *device)
{
    /* Transfers in a cycle of the clock that the driver reports: HBM3, then HBM2. For GDDR that clock does not tell. */
    static const struct {
        const char *arch_prefix;
        unsigned transfers;
    } memories[] = {{"gfx94", 4}, {"gfx95", 4}, {"gfx90", 2}};
    for (size_t i = 0; i < COUNT_OF(memories) && !device->memory_mb_per_s; i++)
        if (strncmp(device->arch, memories[i].arch_prefix, strlen(memories[i].arch_prefix)) == 0)
            device->memory_mb_per_s =
                device->memory_clock_mhz * memories[i].transfers * (device->memory_bits / CHAR_BIT);
}

bool device_is_partition(const struct device *device)
{
    /* A whole MI300A has 6 XCCs, and an MI308X has 4 of 20 compute units. Some of rocprof-compute's files say 1 for
     * all. */
    enum { MI300A_XCCS = 6, MI308X_XCCS = 4, MI308X_UNITS = 80, MOST_UNITS_PER_XCC = 38 };
    return chips_include("gfx94* gfx95*", device->arch) && device->xccs < MI300A_XCCS && device->compute_units > 0 &&
           device->compute_units <= device->xccs * MOST_UNITS_PER_XCC &&
           !(device->xccs == MI308X_XCCS && device->compute_units <= MI308X_UNITS);
}

static void take_figure(uint32_t *figure, uint32_t own)
{
    *figure = own > 0 ? own : *figure;
}

void device_describe_chip(const struct device *device, struct chip *chip)
{
    chip_describe(device->arch, chip);
    take_figure(&chip->compute_units, device->compute_units);
    take_figure(&chip->simd_per_cu, device->simd_per_cu);
    take_figure(&chip->shader_engines, device->shader_engines);
    take_figure(&chip->xccs, device->xccs);
    take_figure(&chip->wave_size, device->wave_size);
    take_figure(&chip->max_waves_per_cu, device->max_waves_per_cu);
}

size_t device_list_add(struct device_list *list, const struct device *device)
{
    for (size_t i = 0; i < list->count; i++)
        if (memcmp(&list->items[i], device, sizeof *device) == 0)
            return i;
    *APPEND(list->items, list->count) = *device;
    return list->count - 1;
}
