/* Finds the meters of energy.h. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/sysfs.h"
#include "counters/cpu/energy.h"

static const double micro = 1e-6;

/* The first pattern that matches a meter's name gives its domain. */
static const struct {
    const char *pattern;
    enum energy_domain domain;
} domains[] = {
    {"cray:energy", ENERGY_SYSTEM},      {"cray:cpu_energy", ENERGY_CPU},        {"cray:memory_energy", ENERGY_MEMORY},
    {"cray:accel?*_energy", ENERGY_GPU}, {"hwmon:power_meter/*", ENERGY_SYSTEM}, {"hwmon:amdgpu/*", ENERGY_GPU},
    {"hwmon:*/Esocket*", ENERGY_CPU},    {"rapl:psys", ENERGY_SYSTEM},           {"rapl:*dram", ENERGY_MEMORY},
    {"rapl:*/*", ENERGY_PART},           {"rapl:package-*", ENERGY_CPU},
};

/* Takes `name`. */
static struct energy_meter *add_meter(struct energy *energy, enum energy_interface interface, char *name,
                                      const char *path)
{
    size_t row = 0;
    while (row < COUNT_OF(domains) && fnmatch(domains[row].pattern, name, 0) != 0)
        row++;
    struct energy_meter *meter = APPEND(energy->meters, energy->count);
    *meter = (struct energy_meter){.name = name,
                                   .path = copy_string(path),
                                   .interface = interface,
                                   .domain = row < COUNT_OF(domains) ? domains[row].domain : ENERGY_PART,
                                   .unit = interface == INTERFACE_CRAY ? 1 : micro};
    return meter;
}

static struct string_list entries_below(const char *root, const char *folder, const char *pattern)
{
    char *path = format_string("%s/%s", root, folder);
    struct string_list entries = sysfs_entries(path, pattern);
    free(path);
    return entries;
}

static void find_cray(struct energy *energy, const char *root)
{
    struct string_list files = entries_below(root, "cray/pm_counters", "*energy");
    for (size_t i = 0; i < files.count; i++)
        add_meter(energy, INTERFACE_CRAY, format_string("cray:%s", basename(files.items[i])), files.items[i]);
    string_list_destroy(&files);
}

/* The zone intel-rapl:0:1 lies within intel-rapl:0, and is named after both. */
static char *rapl_name(const char *zone)
{
    char *own = sysfs_line(zone, "name");
    char *outer_zone = copy_bytes(zone, (size_t)(strrchr(zone, ':') - zone));
    char *outer = strchr(basename(outer_zone), ':') ? sysfs_line(outer_zone, "name") : NULL;
    char *name = outer ? format_string("rapl:%s/%s", outer, own) : format_string("rapl:%s", own);
    free(own);
    free(outer_zone);
    free(outer);
    return name;
}

/* The zones called intel-rapl-mmio are the same ones again. */
static void find_rapl(struct energy *energy, const char *root)
{
    struct string_list zones = entries_below(root, "class/powercap", "intel-rapl:*");
    for (size_t i = 0; i < zones.count; i++) {
        char *count = format_string("%s/energy_uj", zones.items[i]);
        char *range = format_string("%s/max_energy_range_uj", zones.items[i]);
        sysfs_number(range, &add_meter(energy, INTERFACE_RAPL, rapl_name(zones.items[i]), count)->wrap);
        free(count);
        free(range);
    }
    string_list_destroy(&zones);
}

/* On an APU the driver's power includes the CPU's. Only those have the voltage vddnb, except MI300A. */
static void place_amdgpu(struct energy_meter *meter, const char *chip)
{
    char *device = sysfs_line(chip, "device/device");
    char *voltage = sysfs_line(chip, "in1_label");
    bool is_mi300a = strcmp(device, "0x74a0") == 0 || strcmp(device, "0x74b4") == 0;
    meter->domain = is_mi300a || strcmp(voltage, "vddnb") == 0 ? ENERGY_APU : ENERGY_GPU;
    meter->is_one_of_two_dies =
        meter->domain == ENERGY_GPU && (!*device || strcmp(device, "0x7408") == 0 || strcmp(device, "0x740c") == 0);
    free(device);
    free(voltage);
}

static void add_sensor(struct energy *energy, const char *chip, const char *folder, const char *file)
{
    const char *sensor = basename(file);
    int sensor_length = (int)strcspn(sensor, "_");
    char *label_file = format_string("%.*s_label", sensor_length, sensor);
    char *label = sysfs_line(folder, label_file);
    char *driver = sysfs_line(chip, "name");
    if (!driver[0]) {
        free(driver);
        driver = sysfs_line(folder, "name");
    }
    char *name = label[0] ? format_string("hwmon:%s/%s/%s", driver, basename(chip), label)
                          : format_string("hwmon:%s/%s/%.*s", driver, basename(chip), sensor_length, sensor);
    struct energy_meter *meter = add_meter(energy, INTERFACE_HWMON, name, file);
    meter->gives_power = sensor[0] == 'p';
    /* A GPU's further sensors measure what its first does, over other spans of time. */
    if (meter->domain == ENERGY_GPU && strncmp(sensor, "power1_", strlen("power1_")) != 0)
        meter->domain = ENERGY_PART;
    if (meter->domain == ENERGY_GPU)
        place_amdgpu(meter, chip);
    free(label_file);
    free(label);
    free(driver);
}

/* Takes one kind of file only, the best that can be read, since a chip's kinds measure the same things. */
static bool find_sensors(struct energy *energy, const char *chip, const char *folder, bool must_be_readable)
{
    static const char *const kinds[] = {"energy[0-9]*_input", "power[0-9]*_average", "power[0-9]*_input"};
    bool found = false;
    for (size_t kind = 0; kind < COUNT_OF(kinds) && !found; kind++) {
        struct string_list files = sysfs_entries(folder, kinds[kind]);
        uint64_t value;
        found = files.count > 0 && (!must_be_readable || sysfs_number(files.items[0], &value));
        for (size_t i = 0; found && i < files.count; i++)
            add_sensor(energy, chip, folder, files.items[i]);
        string_list_destroy(&files);
    }
    return found;
}

static void find_hwmon(struct energy *energy, const char *root)
{
    struct string_list chips = entries_below(root, "class/hwmon", "hwmon*");
    for (size_t i = 0; i < chips.count; i++) {
        const char *chip = chips.items[i];
        char *device = format_string("%s/device", chip); /* where older drivers keep their files */
        if (!find_sensors(energy, chip, chip, true) && !find_sensors(energy, chip, chip, false))
            find_sensors(energy, chip, device, false);
        free(device);
    }
    string_list_destroy(&chips);
}

/* Cray's meters call an APU an accelerator too. */
static void place_cray_apus(struct energy *energy)
{
    bool has_apu = false;
    for (size_t i = 0; i < energy->count; i++)
        has_apu |= energy->meters[i].domain == ENERGY_APU;
    for (size_t i = 0; i < energy->count && has_apu; i++) {
        if (energy->meters[i].interface == INTERFACE_CRAY && energy->meters[i].domain == ENERGY_GPU)
            energy->meters[i].domain = ENERGY_APU;
    }
}

struct energy energy_create(const char *root)
{
    struct energy energy = {0};
    find_cray(&energy, root);
    find_hwmon(&energy, root);
    find_rapl(&energy, root);
    place_cray_apus(&energy);
    return energy;
}

void energy_destroy(struct energy *energy)
{
    for (size_t i = 0; i < energy->count; i++) {
        free(energy->meters[i].name);
        free(energy->meters[i].path);
    }
    free(energy->meters);
    *energy = (struct energy){0};
}
