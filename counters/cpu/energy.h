/* Energy and mean power of one node, from the meters that its kernel offers. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/problems.h"

/* What a meter covers. ENERGY_APU is a package with both CPU and GPU. ENERGY_PART overlaps others in unknown ways, and
 * enters no total. */
enum energy_domain {
    ENERGY_SYSTEM,
    ENERGY_CPU,
    ENERGY_MEMORY,
    ENERGY_GPU,
    ENERGY_APU,
    ENERGY_PART,
    ENERGY_DOMAIN_COUNT
};

/* Where several interfaces cover a domain, its total comes from the first. */
enum energy_interface { INTERFACE_CRAY, INTERFACE_HWMON, INTERFACE_RAPL, INTERFACE_COUNT };

extern const char *const energy_domain_names[ENERGY_DOMAIN_COUNT];

struct energy_meter {
    char *name; /* "rapl:package-0" */
    char *path;
    enum energy_interface interface;
    enum energy_domain domain;
    bool is_one_of_two_dies; /* of an MI250, where only one reports, for both */
    bool gives_power;        /* the file holds power, which we integrate, and not a count of energy */
    double unit;             /* joules or watts */
    uint64_t wrap;           /* the count at which it starts again from 0, or 0 */

    bool has_sample;
    uint64_t last_value;
    double first_time, last_time;
    double joules;
    int error;         /* errno of the latest sample, or 0 */
    const char *fault; /* why its figures cannot be trusted */
};

struct energy {
    struct energy_meter *meters;
    size_t count;
    bool has_started;
    double first_time, last_time;
};

/* Finds RAPL's zones, hwmon's sensors (amdgpu's and ACPI's among them) and Cray's counters under `root`, such as /sys.
 */
struct energy energy_create(const char *root);
void energy_destroy(struct energy *energy);

/* Reads every meter at `seconds` on a monotonic clock, and returns whether any could be read. Call it at the start, at
 * the end, and between them more often than any counter wraps. Allocates nothing. */
bool energy_sample(struct energy *energy, double seconds);

/* NULL if the meter's figures cover the run, else the cause and the remedy. */
const char *energy_meter_fault(const struct energy *energy, const struct energy_meter *meter);
double energy_meter_watts(const struct energy_meter *meter);

/* The sum over a domain's meters. False unless some interface has all of its meters for that domain in order. */
bool energy_total(const struct energy *energy, enum energy_domain domain, double *joules, double *watts);

/* Adds a warning that names the meters of each fault, or a note if there are no meters. */
void energy_report(const struct energy *energy, struct problems *problems);
