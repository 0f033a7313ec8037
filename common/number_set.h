/* A SET of the command line: "0-3,7,10-" or "0-511/8", with both ends included. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number_range {
    uint64_t first, last, step;
};

/* {0} holds every number. */
struct number_set {
    struct number_range *ranges;
    size_t count;
};

/* Returns NULL, or why `text` is no set; the set then holds every number. NULL `text` gives that set too. */
const char *number_set_parse(struct number_set *set, const char *text);

bool number_set_contains(const struct number_set *set, uint64_t number);

/* How many of its numbers are less than `limit`, which may be negative. Linear in that. */
size_t number_set_count_below(const struct number_set *set, int limit);
void number_set_destroy(struct number_set *set);
