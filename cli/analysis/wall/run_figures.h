/* The names by which findings speak of the whole run. Each is added up over its processes. */
#pragma once

#include "cli/analysis/wall/breakdown.h"
#include "counters/metrics/catalog.h"

/* As quantity() takes it; NULL if it is no such name. */
const char *run_figure_unit(const char *name);

/* Of a formula in DIALECT_PLAIN over those names. NaN if one is something else, or was not traced. */
double run_formula_value(const struct breakdown *breakdown, const struct catalog *catalog, const char *formula);
