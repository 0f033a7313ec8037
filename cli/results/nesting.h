/* Works out the Region of one process's records from another tool's ranges and host calls. A call lies in the ranges
 * that its thread had open, and a kernel or copy in those of the call that caused it. What cannot be traced back so
 * lies in none. */
#pragma once

#include "common/string_map.h"
#include "record/record.h"

/* Start from {0}. */
struct nesting {
    struct nested_range *ranges;
    size_t range_count;
    struct nested_cause *causes;
    size_t cause_count;
    struct string_map paths;
    size_t path_bytes;
};

/* Takes ranges and host calls in any order. Their names must outlive it. */
void nesting_add(struct nesting *nesting, const struct record *record);
/* After the last of them. */
void nesting_arrange(struct nesting *nesting);
/* Leaves it as new. */
void nesting_destroy(struct nesting *nesting);

/* Of a record of any kind; "" for none. It lives until the nesting is destroyed. */
const char *nesting_find_region(const struct nesting *nesting, const struct record *record);
