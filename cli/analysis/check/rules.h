/* A rules file: one rule a line, such as "vecCopy: TCC_WRITE == Grid_Size * 8 / 64". */
#pragma once

#include "common/problems.h"
#include "counters/metrics/expression.h"

#include <regex.h>

enum { RULES_BYTE_LIMIT = 1 << 20, RULE_LIMIT = 10000, RULE_TERM_LIMIT = 3 };

struct relation {
    const char *sign;
    bool takes_less, takes_equal, takes_greater;
};

/* Two terms, or three as in 0.5 < x < 0.7. */
struct rule {
    char *text;
    size_t line;
    char *pattern;
    regex_t *kernels;
    struct expression *terms[RULE_TERM_LIMIT];
    const struct relation *relations[RULE_TERM_LIMIT - 1];
    size_t term_count;
};

/* Start from {0}. */
struct rules {
    struct rule *items;
    size_t count;
};

/* Both name every bad line, and refuse a file without a rule. */
bool rules_parse(struct rules *rules, const char *bytes, size_t length, const char *path, struct problems *problems);
bool rules_read(struct rules *rules, const char *path, struct problems *problems);
void rules_release(struct rules *rules);

/* Whole numbers compare exactly; others are equal if they agree to nine digits. */
bool relation_holds(const struct relation *relation, double left, double right);
