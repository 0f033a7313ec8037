/* Puts groups of counters into as few passes as the slots allow.
 *
 * This is bin packing with shared items, which no quick method solves in general. So a search starts at a lower
 * bound, the busiest block's counters divided by its slots, and adds a pass whenever it finds no way, or tires. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "counters/metrics/formula.h"

/* Counters that must share a pass. */
struct counter_group {
    struct needs needs;
    size_t pass;
};

/* NULL if the needs fit one pass. Otherwise the reason, for the caller to free: "5 TCC counters, where a pass has 4".
 */
char *packing_explain_overflow(const struct formula_set *set, const struct needs *needs);

/* Sets the pass of each group, all of which must fit one, and returns the number of passes, at least 1. `*is_fewest`
 * says whether fewer are proven impossible. */
size_t packing_assign(const struct formula_set *set, struct counter_group *groups, size_t count, bool *is_fewest);
