#include "record/device.h"

#include "common/memory.h"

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

size_t device_list_add(struct device_list *list, const struct device *device)
{
    for (size_t i = 0; i < list->count; i++)
        if (memcmp(&list->items[i], device, sizeof *device) == 0)
            return i;
    *APPEND(list->items, list->count) = *device;
    return list->count - 1;
}
