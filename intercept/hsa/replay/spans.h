/* The very words that a kernel's first run has changed. Only those are restored, since their neighbours may be another
 * buffer of a pool, which a CPU or a network card writes to. */
#pragma once

#include "intercept/hsa/replay/stash_copies.h"

struct word_span {
    size_t first, end; /* Bytes from the extent's start. */
    size_t kept_at;    /* Where the first of them is in the copy of the result. */
};

/* Each is a copy of its own, so where there would be too many, the closest are joined. Start from {0}. */
struct spans {
    struct word_span *items;
    size_t count, joined_gap;
};

/* Adds the parts of `within`, which comes after all others and starts at a whole word, in which the two copies differ.
 * False if they cannot be read. */
bool spans_find(struct spans *spans, struct word_span within, struct placed saved, struct placed result);

/* What a later run has made of them, if not the same as the first. */
struct repetition {
    bool has_left_some, has_changed_some;
};

bool spans_judge(const struct spans *spans, const struct memory_extent *extent, struct placed saved,
                 struct placed result, struct repetition *found);
