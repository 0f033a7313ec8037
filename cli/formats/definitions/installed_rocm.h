/* The definitions of the ROCm in ROCM_PATH, else /opt/rocm, else /usr. Trouble with its files is only a note. */
#pragma once

#include "common/problems.h"
#include "counters/metrics/chip.h"
#include "counters/metrics/definitions.h"

/* Adds whatever any of its tools defines, as fallbacks. */
void installed_rocm_add_all(struct definitions *definitions, struct problems *problems);

/* Adds what its rocprofiler-sdk knows better than the catalog about these chips, or with none about all known ones:
 * new names as fallbacks, and as corrections those that give other values, unless in a way known to be wrong. Each has
 * one chip. */
void installed_rocm_add_news(struct definitions *definitions, const struct chip *chips, size_t chip_count,
                             struct problems *problems);

/* Whether it defines a counter for that architecture. */
bool installed_rocm_knows(const char *arch);
