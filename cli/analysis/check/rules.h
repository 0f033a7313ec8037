/* A rules file: one rule a line, such as "vecCopy: TCC_WRITE == Grid_Size * 8 / 64". */
#pragma once

#include "cli/analysis/check/verdict.h"
#include "cli/analysis/condition.h"
#include "common/name_filter.h"

enum { RULES_BYTE_LIMIT = 1 << 20, RULE_LIMIT = 10000 };

struct rule {
    char *text;
    size_t line;
    char *pattern;
    struct name_filter *kernels;
    struct condition condition;
};

/* Start from {0}. */
struct rules {
    struct rule *items;
    size_t count;
};

/* Both name every bad line, and refuse a file without a rule. */
bool rules_parse(struct rules *rules, const char *bytes, size_t length, const char *path, struct problems *problems);
bool rules_read(struct rules *rules, const char *path, struct problems *problems);
void rules_destroy(struct rules *rules);

/* Reads the results to their end, and adds a case for each rule. A rule must hold for every dispatch that has its
 * counters. Where a launch shape has them only in different dispatches, as under --passes rotate, it must hold for
 * their medians. Returns false if the results cannot be read. */
bool check_rules(const struct rules *rules, struct results *results, struct vocabulary *vocabulary,
                 struct verdict *verdict);
