/* What a recording's counters tell of what it lacks, by counters/metrics/data/recordings. */
#pragma once

#include "counters/metrics/formula.h"

/* The names of a bare table's counters tell which formulas go with them, though not the size of the chip. */
void guess_chip(struct provider counters, struct chip *chip);

/* A term of a sum that was recorded only in part, such as the matrix operations of all formats. */
struct missing_term {
    bool is_always_zero;
    /* Places of counters. The term is zero where the first is the sum of the others. With none, nothing tells. */
    size_t *proof;
    size_t proof_count;
    char *note; /* for where it is not shown to be zero */
};

bool is_term_of_a_sum(const char *counter);

/* For a counter that is not among `counters`: whether another term of its sum is. The caller then frees the proof and
 * the note. */
bool missing_term_find(struct provider counters, const char *arch, const char *counter, struct missing_term *term);
