/* Which way is better for a counter or metric, by counters/metrics/data/better and the user's definitions. */
#pragma once

#include "counters/metrics/catalog.h"

enum better_way { BETTER_NEITHER, BETTER_LOWER, BETTER_HIGHER };

/* For any column's or metric's name. `more` may be NULL. */
enum better_way better_way_of(const struct catalog *catalog, const struct definitions *more, const char *name);

/* The counter of misses that goes with a counter of hits, or NULL. */
const char *misses_beside(const char *hits);
