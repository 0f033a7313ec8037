/* Tries definitions of counters and metrics that need not be the catalog's own. Their inputs are the catalog's. */
#pragma once

#include <stdbool.h>

#include "counters/metrics/catalog.h"

/* Why it cannot be counted on the chip, for the caller to free; or NULL. */
char *definition_find_flaw(const struct catalog *catalog, const struct chip *chip, const struct definition *definition);

/* Whether both give the same values, however they are spelt. */
bool definitions_agree(const struct catalog *catalog, const struct chip *chip, const struct definition *a,
                       const struct definition *b);
