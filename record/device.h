/* A model of GPU, as the runtime, process.json, sysinfo.csv, agent_info.csv or the table of chips describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DEVICE_ARCH_SIZE = 24, DEVICE_TEXT_SIZE = 104 };

/* Where a device's figures are not those of its description. */
enum device_mending {
    MENDED_XCCS = 1 << 0,
    MENDED_ENGINES = 1 << 1,
    MENDED_CHANNELS = 1 << 2,
    MENDED_BANDWIDTH = 1 << 3,
    DROPPED_CLOCK = 1 << 4,
    ASSUMED_BANDWIDTH = 1 << 5, /* it stated none, and this is the data sheet's */
};

/* A plain value, without padding, so that two compare with memcmp. What is unknown is empty or 0. */
struct device {
    char arch[DEVICE_ARCH_SIZE];    /* "gfx90a" */
    char product[DEVICE_TEXT_SIZE]; /* as the driver names it; shown with the counts */
    uint32_t compute_units;
    uint32_t simd_per_cu;
    uint32_t shader_engines;
    uint32_t arrays_per_engine;
    uint32_t xccs;
    uint32_t wave_size;
    uint32_t max_waves_per_cu;
    uint32_t max_workgroup_size;
    uint32_t clock_mhz;
    uint32_t memory_clock_mhz;
    uint32_t memory_bits;
    uint32_t l1_bytes;
    uint32_t l2_bytes;
    uint32_t l2_channels;     /* over all XCCs */
    uint32_t memory_mb_per_s; /* the peak */
    uint32_t mendings;
};

/* One of those numbers, and what each file calls it: NULL where a file does not hold it. */
struct device_figure {
    const char *name; /* the member's, and in process.json */
    size_t offset;
    bool is_recorded;                  /* in process.json */
    const char *sysinfo, *old_sysinfo; /* the old one is of before March 2024 */
    unsigned sysinfo_unit;
    const char *agent_info;
};

/* Ends with one that has no name. */
extern const struct device_figure device_figures[];

uint32_t device_get(const struct device *device, const struct device_figure *figure);
void device_set(struct device *device, const struct device_figure *figure, uint32_t value);

/* `arch` may end in features ("gfx90a:xnack-"), which are dropped. */
void device_set_names(struct device *device, const char *arch, const char *product);
/* The product, or else the architecture. */
const char *device_name(const struct device *device);

/* Two compute units of a shader engine share one. 0 if the sizes are unknown. */
uint32_t device_scalar_caches(const struct device *device);

/* Lays the figures that `known` has over those of `device`, such as a chip's usual ones. */
void device_overlay(struct device *device, const struct device *known);

/* Distinct models. Start from {0}, and free `items`. */
struct device_list {
    struct device *items;
    size_t count;
};

/* Returns the place of `device`, which is added unless the list has its like. */
size_t device_list_add(struct device_list *list, const struct device *device);
