/* Other tools look some of a GPU's figures up in tables of products, and write wrong ones for a product that they do
 * not know. The compute units and shader engines come from the driver, so the rest is held against those. */
#include "counters/metrics/chip.h"

#include <limits.h>

/* Products of one chip differ in their clocks, but by less than these. */
#define CLOCK_FACTOR 2.0
#define MEMORY_CLOCK_FACTOR 1.25
/* Data sheets round. */
#define ROUNDING_FACTOR 1.05

static bool differ(double one, double other, double factor)
{
    return one > factor * other || other > factor * one;
}

/* Filling in what was not stated contradicts nothing. */
static void correct(struct device *device, uint32_t *figure, uint32_t value, enum device_mending mending)
{
    if (*figure != 0 && *figure != value)
        device->mendings |= mending;
    *figure = value;
}

static bool can_hold_units(const struct chip *chip, uint64_t xccs, uint32_t units)
{
    return xccs * chip->fewest_units_per_xcc <= units && units <= xccs * chip->most_units_per_xcc;
}

static void mend_xccs(struct device *device, const struct chip *chip)
{
    uint32_t units = device->compute_units;
    if (chip->engines_per_xcc == 0 || units == 0)
        return;
    uint32_t xccs = device->shader_engines / chip->engines_per_xcc;
    if (!can_hold_units(chip, xccs, units))
        xccs = can_hold_units(chip, device->xccs, units) ? device->xccs : (units - 1) / chip->most_units_per_xcc + 1;
    correct(device, &device->xccs, xccs, MENDED_XCCS);
    correct(device, &device->shader_engines, xccs * chip->engines_per_xcc, MENDED_ENGINES);
}

/* A Radeon with fewer units than its die may have fewer channels too. */
static void mend_channels(struct device *device, const struct chip *chip)
{
    uint32_t xccs = chip->engines_per_xcc > 0 ? device->xccs : chip->device.xccs;
    bool is_fixed = chip->memory_bus_bits > 0 || device->compute_units == chip->device.compute_units;
    if (is_fixed && chip->l2_channels_per_xcc > 0 && xccs > 0)
        correct(device, &device->l2_channels, xccs * chip->l2_channels_per_xcc, MENDED_CHANNELS);
}

static void mend_bandwidth(struct device *device)
{
    struct chip chip;
    device_describe_chip(device, &chip);
    uint64_t peak = (uint64_t)device->memory_clock_mhz * chip.memory_transfers * (chip.memory_bus_bits / CHAR_BIT);
    if (peak == 0 || peak > UINT32_MAX ||
        (chip.sheet_mb_per_s > 0 && differ((double)peak, chip.sheet_mb_per_s, MEMORY_CLOCK_FACTOR)))
        peak = device->memory_mb_per_s > 0 && chip.memory_bus_bits > 0 ? chip.sheet_mb_per_s : 0;
    /* A partition may have just its part of the memory. */
    bool may_be_part = device_is_partition(device) && !device->mendings && device->memory_mb_per_s > 0 &&
                       device->memory_mb_per_s < peak;
    if (peak > 0 && !may_be_part && differ(device->memory_mb_per_s, (double)peak, ROUNDING_FACTOR))
        correct(device, &device->memory_mb_per_s, (uint32_t)peak, MENDED_BANDWIDTH);
}

void device_assume_bandwidth(struct device *device)
{
    struct chip chip;
    device_describe_chip(device, &chip);
    if (chip.peaks.gb_per_s == 0 && chip.sheet_mb_per_s > 0) {
        device->memory_mb_per_s = chip.sheet_mb_per_s;
        device->mendings |= ASSUMED_BANDWIDTH;
    }
}

void device_mend(struct device *device)
{
    struct chip chip;
    if (!chip_describe(device->arch, &chip))
        return;
    mend_xccs(device, &chip);
    mend_channels(device, &chip);
    mend_bandwidth(device);
    device_assume_bandwidth(device);
    if (chip.device.clock_mhz > 0 && differ(device->clock_mhz, chip.device.clock_mhz, CLOCK_FACTOR))
        correct(device, &device->clock_mhz, 0, DROPPED_CLOCK);
}
