/* A chip's presets, counters and metrics, in words. */
#pragma once

#include "common/problems.h"
#include "counters/metrics/chip.h"
#include "counters/metrics/definitions.h"

struct listed_name {
    enum definition_kind kind;
    const char *name;
    const char *section;      /* the title of the report's section that a preset counts, or NULL */
    const char *definition;   /* "TCC:17", a formula, or a preset's members on this chip */
    const char *cost;         /* the slots or passes that it takes; without a chip, the chips that have it */
    const char *description;  /* "" if there is none */
    const char *unit;         /* likewise */
    struct chip_block block;  /* a counter's */
    struct string_list notes; /* where the installed ROCm corrects it */
};

struct gpu_listing {
    struct listed_name *items; /* presets, sections, counters and metrics, each in the order of their names */
    size_t count;
    struct string_list strings;
};

/* With what `files`, the installed ROCm and the user's folders of presets add. Leaves out what cannot be counted on
 * `chip`, with a warning if it comes from `files`. With no `chip` it has all chips' names, and no definitions.
 * `for_rocprof` gives rocprof's own formulas where they differ, and none of the report's metrics. */
struct gpu_listing gpu_listing_create(const struct chip *chip, const char *const *files, size_t file_count,
                                      bool for_rocprof, struct problems *problems);
void gpu_listing_destroy(struct gpu_listing *listing);
