/* Finds the rules that are about a kernel, without trying every rule's pattern on its name. */
#pragma once

#include "cli/analysis/check/rules.h"

#include <stdint.h>

/* Places among the rules. */
struct rule_list {
    uint32_t *items;
    size_t count;
};

struct rule_index;

/* `rules` must outlive it. */
struct rule_index *rule_index_create(const struct rules *rules);
void rule_index_destroy(struct rule_index *index);

/* Those that take the name, as --kernels would. `kernel_index` is a dispatch's, and the answer is kept for it. */
struct rule_list rule_index_find(struct rule_index *index, const char *kernel, size_t kernel_index);
