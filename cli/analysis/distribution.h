/* Exact quantiles of any number of values, in bounded memory. A value takes 8 bytes, or none while all are equal: in
 * memory while they are few and the store's budget lasts, and else in a temporary file. */
#pragma once

#include "cli/workers/wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* Shared by many distributions, which it must outlive. Start from {.budget = BYTES}. */
struct value_store {
    size_t budget, bytes;
    bool has_file, lacks_room; /* without room in the file, values stay in memory */
    int file;
    uint64_t file_size;
};

void value_store_destroy(struct value_store *store);
/* Appends to its file, at `file_size`. False for good once there is no room. */
bool value_store_write(struct value_store *store, const struct iovec *pieces, int count);

/* Zeroed, it is empty. Values are long doubles, which hold any 64-bit count exactly. */
struct distribution {
    long double least, greatest;
    uint64_t count;
    struct kept_values *kept; /* NULL while all are equal */
};

void distribution_add(struct distribution *distribution, long double value, struct value_store *store);
/* Takes in the values of `part` without copying them, so `part` must stay where and as it is. A distribution is filled
 * either by this or by distribution_add(). */
void distribution_include(struct distribution *whole, const struct distribution *part);
/* For one that distribution_add() filled: calls `send` for each of several parts, which that is to pass to
 * distribution_send_part(). False if the temporary file cannot be read. */
struct values_part;
bool distribution_in_parts(const struct distribution *distribution,
                           void (*send)(void *context, const struct values_part *part), void *context);
void distribution_send_part(const struct values_part *part, struct wire *wire);
/* As distribution_add() for each of its values. */
void distribution_take_part(struct distribution *distribution, struct wire *wire, struct value_store *store);

/* `fraction` is 0 for the least value, 0.5 for the median and 1 for the greatest. Not for an empty distribution. NaN if
 * the temporary file cannot be read. */
long double distribution_quantile(const struct distribution *distribution, double fraction);
void distribution_destroy(struct distribution *distribution);
