/* A comparison of formulas, such as "memory_read < 70000", as rules and findings state it. */
#pragma once

#include "cli/analysis/vocabulary.h"

enum { CONDITION_TERM_LIMIT = 3 };

struct relation {
    const char *sign;
    bool takes_less, takes_equal, takes_greater;
};

/* Two terms, or three as in 0.5 < x < 0.7. Start from {0}. */
struct condition {
    struct string_list terms; /* in DIALECT_PLAIN */
    struct string_list names; /* those of each term in turn */
    const struct relation *relations[CONDITION_TERM_LIMIT - 1];
};

/* Returns NULL, or the fault for the caller to free. */
char *condition_parse(struct condition *condition, const char *text);
void condition_destroy(struct condition *condition);

/* For these values of its terms. Whole numbers compare exactly; others are equal if they agree to nine digits. */
bool condition_holds(const struct condition *condition, const double *values);
