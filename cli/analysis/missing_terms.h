/* Sums of counters, such as the matrix operations of all formats, that a recording may hold only in part. */
#pragma once

#include "cli/results/results.h"

enum { PROOF_INPUT_LIMIT = 9 };

struct missing_term {
    bool is_always_zero;
    /* Counters of the results. The term is zero where the first is the sum of the others. With none, nothing tells. */
    size_t proof[PROOF_INPUT_LIMIT];
    size_t proof_count;
    char *note; /* for where it is not shown to be zero; the caller frees it */
};

/* Whether the results lack that counter and have another term of its sum. `term` may be NULL. */
bool missing_term_find(const struct results *results, const char *arch, const char *counter, struct missing_term *term);
