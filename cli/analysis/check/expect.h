/* The check of a result against rules. */
#pragma once

#include "cli/analysis/check/rules.h"
#include "cli/analysis/check/verdict.h"
#include "cli/results/results.h"

/* Reads the results to their end, and adds a case for each rule. A rule must hold for every dispatch that has its
 * counters. Where a launch shape has them only in different dispatches, as under --passes rotate, it must hold for
 * their medians. Returns false if the results cannot be read. */
bool check_rules(const struct rules *rules, struct results *results, struct vocabulary *vocabulary,
                 struct verdict *verdict);
