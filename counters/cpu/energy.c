#include "counters/cpu/energy.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"
#include "common/sysfs.h"

/* RAPL wraps after 65 kJ at the least, which takes a 500 W package two minutes. */
static const double longest_wrapping_gap_seconds = 120;
static const double longest_power_gap_seconds = 10;
/* A meter may miss a sample, as a GPU's does during a reset, but not a tenth of the run at either end. */
static const double least_coverage = 0.9;

const char *const energy_domain_names[ENERGY_DOMAIN_COUNT] = {"system", "cpu", "memory", "gpu", "apu", "part"};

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
    OWNED char *path = format_string("%s/%s", root, folder);
    return sysfs_entries(path, pattern);
}

static void find_cray(struct energy *energy, const char *root)
{
    SCOPED(string_list) files = entries_below(root, "cray/pm_counters", "*energy");
    for (size_t i = 0; i < files.count; i++)
        add_meter(energy, INTERFACE_CRAY, format_string("cray:%s", basename(files.items[i])), files.items[i]);
}

/* The zone intel-rapl:0:1 lies within intel-rapl:0, and is named after both. */
static char *rapl_name(const char *zone)
{
    OWNED char *own = sysfs_line(zone, "name");
    OWNED char *outer_zone = copy_bytes(zone, (size_t)(strrchr(zone, ':') - zone));
    OWNED char *outer = strchr(basename(outer_zone), ':') ? sysfs_line(outer_zone, "name") : NULL;
    return outer ? format_string("rapl:%s/%s", outer, own) : format_string("rapl:%s", own);
}

/* The zones called intel-rapl-mmio are the same ones again. */
static void find_rapl(struct energy *energy, const char *root)
{
    SCOPED(string_list) zones = entries_below(root, "class/powercap", "intel-rapl:*");
    for (size_t i = 0; i < zones.count; i++) {
        OWNED char *count = format_string("%s/energy_uj", zones.items[i]);
        OWNED char *range = format_string("%s/max_energy_range_uj", zones.items[i]);
        sysfs_number(range, &add_meter(energy, INTERFACE_RAPL, rapl_name(zones.items[i]), count)->wrap);
    }
}

/* On an APU the driver's power includes the CPU's. Only those have the voltage vddnb, except MI300A. */
static void place_amdgpu(struct energy_meter *meter, const char *chip)
{
    OWNED char *device = sysfs_line(chip, "device/device");
    OWNED char *voltage = sysfs_line(chip, "in1_label");
    bool is_mi300a = strcmp(device, "0x74a0") == 0 || strcmp(device, "0x74b4") == 0;
    meter->domain = is_mi300a || strcmp(voltage, "vddnb") == 0 ? ENERGY_APU : ENERGY_GPU;
    meter->is_one_of_two_dies =
        meter->domain == ENERGY_GPU && (!*device || strcmp(device, "0x7408") == 0 || strcmp(device, "0x740c") == 0);
}

static void add_sensor(struct energy *energy, const char *chip, const char *folder, const char *file)
{
    const char *sensor = basename(file);
    int sensor_length = (int)strcspn(sensor, "_");
    OWNED char *label_file = format_string("%.*s_label", sensor_length, sensor);
    OWNED char *label = sysfs_line(folder, label_file);
    OWNED char *chip_name = sysfs_line(chip, "name");
    OWNED char *driver = chip_name[0] ? copy_string(chip_name) : sysfs_line(folder, "name");
    char *name = label[0] ? format_string("hwmon:%s/%s/%s", driver, basename(chip), label)
                          : format_string("hwmon:%s/%s/%.*s", driver, basename(chip), sensor_length, sensor);
    struct energy_meter *meter = add_meter(energy, INTERFACE_HWMON, name, file);
    meter->gives_power = sensor[0] == 'p';
    /* A GPU's further sensors measure what its first does, over other spans of time. */
    if (meter->domain == ENERGY_GPU && strncmp(sensor, "power1_", strlen("power1_")) != 0)
        meter->domain = ENERGY_PART;
    if (meter->domain == ENERGY_GPU)
        place_amdgpu(meter, chip);
}

/* Takes one kind of file only, the best that can be read, since a chip's kinds measure the same things. */
static bool find_sensors(struct energy *energy, const char *chip, const char *folder, bool must_be_readable)
{
    static const char *const kinds[] = {"energy[0-9]*_input", "power[0-9]*_average", "power[0-9]*_input"};
    bool found = false;
    for (size_t kind = 0; kind < COUNT_OF(kinds) && !found; kind++) {
        SCOPED(string_list) files = sysfs_entries(folder, kinds[kind]);
        uint64_t value;
        found = files.count > 0 && (!must_be_readable || sysfs_number(files.items[0], &value));
        for (size_t i = 0; found && i < files.count; i++)
            add_sensor(energy, chip, folder, files.items[i]);
    }
    return found;
}

static void find_hwmon(struct energy *energy, const char *root)
{
    SCOPED(string_list) chips = entries_below(root, "class/hwmon", "hwmon*");
    for (size_t i = 0; i < chips.count; i++) {
        const char *chip = chips.items[i];
        OWNED char *device = format_string("%s/device", chip); /* where older drivers keep their files */
        if (!find_sensors(energy, chip, chip, true) && !find_sensors(energy, chip, chip, false))
            find_sensors(energy, chip, device, false);
    }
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

static void add_interval(struct energy_meter *meter, uint64_t value, double seconds)
{
    double span = seconds - meter->last_time;
    if ((meter->wrap && span > longest_wrapping_gap_seconds) ||
        (meter->gives_power && span > longest_power_gap_seconds))
        meter->fault = "it went unread for too long; do not suspend the job, or end its main thread early";
    else if (meter->gives_power)
        meter->joules += ((double)meter->last_value + (double)value) / 2 * meter->unit * span;
    else if (value >= meter->last_value)
        meter->joules += (double)(value - meter->last_value) * meter->unit;
    else if (meter->wrap >= meter->last_value)
        meter->joules += (double)(meter->wrap - meter->last_value + value) * meter->unit;
    else
        meter->fault = "its count fell during the run, so it was reset; run again";
}

bool energy_sample(struct energy *energy, double seconds)
{
    if (!energy->has_started)
        energy->first_time = seconds;
    energy->has_started = true;
    energy->last_time = seconds;
    bool has_any = false;
    for (struct energy_meter *meter = energy->meters; meter && meter < energy->meters + energy->count; meter++) {
        uint64_t value;
        meter->error = 0;
        if (!sysfs_number(meter->path, &value)) {
            meter->error = errno;
            continue;
        }
        if (meter->has_sample)
            add_interval(meter, value, seconds);
        else
            meter->first_time = seconds;
        meter->has_sample = has_any = true;
        meter->last_value = value;
        meter->last_time = seconds;
    }
    return has_any;
}

/* The silent dies are the second ones only if as many others speak. */
static bool is_second_die(const struct energy *energy, const struct energy_meter *meter)
{
    ptrdiff_t spare = 0;
    for (size_t i = 0; i < energy->count; i++) {
        if (energy->meters[i].is_one_of_two_dies)
            spare += energy->meters[i].joules > 0 ? 1 : -1;
    }
    return meter->is_one_of_two_dies && meter->joules == 0 && meter->error != EACCES && spare >= 0;
}

const char *energy_meter_fault(const struct energy *energy, const struct energy_meter *meter)
{
    if (is_second_die(energy, meter))
        return "the other die of its module reports for both";
    if (!meter->has_sample && meter->error == EACCES)
        return meter->interface == INTERFACE_RAPL
                   ? "only root may read it; ask an administrator for chmod a+r /sys/class/powercap/*/energy_uj"
                   : "this user may not read it; ask an administrator to open its file under /sys";
    if (!meter->has_sample)
        return "its file under /sys gives no number; check the driver";
    if (meter->fault)
        return meter->fault;
    double covered = meter->last_time - meter->first_time;
    if (covered <= 0 || covered < least_coverage * (energy->last_time - energy->first_time))
        return "it could be read for only a part of the run; check the driver";
    return meter->joules > 0 ? NULL : "it stood still, so the run was too short for it or it measures nothing here";
}

double energy_meter_watts(const struct energy_meter *meter)
{
    return meter->joules / (meter->last_time - meter->first_time);
}

bool energy_total(const struct energy *energy, enum energy_domain domain, double *joules, double *watts)
{
    for (enum energy_interface interface = 0; interface < INTERFACE_COUNT && domain != ENERGY_PART; interface++) {
        size_t good = 0, bad = 0;
        *joules = *watts = 0;
        for (const struct energy_meter *meter = energy->meters; meter && meter < energy->meters + energy->count;
             meter++) {
            if (meter->interface != interface || meter->domain != domain || is_second_die(energy, meter))
                continue;
            if (energy_meter_fault(energy, meter)) {
                bad++;
                continue;
            }
            good++;
            *joules += meter->joules;
            *watts += energy_meter_watts(meter);
        }
        if (good > 0 && bad == 0)
            return true;
    }
    return false;
}

void energy_report(const struct energy *energy, struct problems *problems)
{
    if (energy->count == 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "no energy or power: /sys has no RAPL, hwmon or Cray meter here (a virtual machine?); on real "
                     "hardware, load the module intel_rapl_msr or acpi_power_meter");
    for (size_t i = 0; i < energy->count; i++) {
        const char *fault = energy_meter_fault(energy, &energy->meters[i]);
        if (!fault || is_second_die(energy, &energy->meters[i]))
            continue;
        SCOPED(string_list) alike = {0};
        for (size_t other = 0; other < energy->count; other++)
            if (energy_meter_fault(energy, &energy->meters[other]) == fault)
                string_list_add(&alike, energy->meters[other].name);
        OWNED char *names = string_list_join(&alike, ", ");
        problems_add(problems, PROBLEM_WARNING, NULL, "no energy from %s: %s", names, fault);
    }
}
