/* Quantiles of any number of values, in bounded memory and whatever their order. They are exact for up to
 * DISTRIBUTION_BIN_LIMIT distinct values. Beyond that, neighbours share a bin, and quantiles are interpolated within
 * it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DISTRIBUTION_BIN_LIMIT = 512 };

/* Zeroed, it is empty. Values are long doubles, which hold any 64-bit count exactly. */
struct distribution {
    struct distribution_bin *bins;
    uint16_t bin_count, capacity;
    uint16_t dropped_bits;
    bool is_coarse; /* bins were shared for want of memory, so only the least and the greatest value can be trusted */
    uint64_t count;
};

/* Returns the bytes that this allocated. Without `may_grow`, bins are shared rather than added, once there are a few.
 */
size_t distribution_add(struct distribution *distribution, long double value, bool may_grow);
void distribution_add_all(struct distribution *distribution, const struct distribution *more);
/* `fraction` is 0 for the least value, 0.5 for the median and 1 for the greatest. Not for an empty distribution. */
long double distribution_quantile(const struct distribution *distribution, double fraction);
void distribution_destroy(struct distribution *distribution);
