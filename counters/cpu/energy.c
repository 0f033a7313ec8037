#include "counters/cpu/energy.h"

#include <errno.h>
#include <stdlib.h>

#include "common/string_list.h"
#include "common/sysfs.h"

/* RAPL wraps after 65 kJ at the least, which takes a 500 W package two minutes. */
static const double longest_wrapping_gap_seconds = 120;
static const double longest_power_gap_seconds = 10;
/* A meter may miss a sample, as a GPU's does during a reset, but not a tenth of the run at either end. */
static const double least_coverage = 0.9;

const char *const energy_domain_names[ENERGY_DOMAIN_COUNT] = {"system", "cpu", "memory", "gpu", "apu", "part"};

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
        struct string_list alike = {0};
        for (size_t other = 0; other < energy->count; other++)
            if (energy_meter_fault(energy, &energy->meters[other]) == fault)
                string_list_add(&alike, energy->meters[other].name);
        char *names = string_list_join(&alike, ", ");
        problems_add(problems, PROBLEM_WARNING, NULL, "no energy from %s: %s", names, fault);
        free(names);
        string_list_destroy(&alike);
    }
}
