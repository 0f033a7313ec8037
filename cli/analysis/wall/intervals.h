/* Puts any number of stretches of time in order, in bounded memory: what is too much waits in a temporary file. */
#pragma once

#include "cli/analysis/distribution.h"
#include "record/fields.h"

/* What an interval is, beside the kinds of record. */
enum {
    ROLE_HOST_COPY = RECORD_KIND_COUNT, /* a copy with the times of its call, which may have waited for other things */
    ROLE_COUNTING,                      /* from a counted dispatch's submission on */
    ROLE_READING,                       /* from its end until its counts were read */
    ROLE_COUNT,
};

struct interval {
    uint64_t start_ns, end_ns;
    uint32_t owner;
    uint32_t role;
    uint32_t name;
    uint32_t place; /* its GPU or thread */
};

/* Start from {0}. */
struct intervals {
    /* Those of one role mostly come in order, and then need no sorting. */
    struct interval *fresh[ROLE_COUNT];
    size_t fresh_count[ROLE_COUNT];
    struct interval_batch *batches; /* each is sorted; a heap once they are taken */
    size_t batch_count;
    struct value_store store;
    bool is_taken_from, is_unreadable;
};

void intervals_add(struct intervals *intervals, struct interval interval);
/* By owner and then by start, the longer first. Nothing may be added after it. False at the end, and with
 * `is_unreadable` if the file failed. */
bool intervals_take(struct intervals *intervals, struct interval *interval);
/* Leaves them empty, and ready for more. */
void intervals_destroy(struct intervals *intervals);
