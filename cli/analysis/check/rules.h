/* A rules file: one rule a line, such as "vecCopy: TCC_WRITE == Grid_Size * 8 / 64". */
#pragma once

#include "cli/analysis/check/verdict.h"
#include "cli/analysis/condition.h"
#include "common/name_filter.h"

enum { RULES_BYTE_LIMIT = 1 << 20, RULE_LIMIT = 10000 };

struct rule {
    char *text;
    size_t line;
    char *pattern;
    struct name_filter *kernels;
    struct condition condition;
};

/* Start from {0}. */
struct rules {
    struct rule *items;
    size_t count;
};

/* Takes `text` apart. Names every bad line, and refuses a file without a rule. */
bool rules_parse(struct rules *rules, char *text, const char *path, struct problems *problems);
void rules_destroy(struct rules *rules);

/* Places among the rules. */
struct rule_list {
    uint32_t *items;
    size_t count;
    bool is_known;
};

/* Finds the rules that are about a kernel, without trying every rule's pattern on its name. */
struct rule_index {
    const struct rules *rules; /* which must outlive it */
    struct trie_node *nodes;
    size_t node_count;
    size_t search;    /* counts them from 1 */
    size_t *tried_in; /* for each rule, the last search that tried it */
    struct rule_list *answers;
    size_t answer_count;
};

struct rule_index rule_index_create(const struct rules *rules);
void rule_index_destroy(struct rule_index *index);
/* Those that take the name, as --kernels would. `kernel_index` is a dispatch's, and the answer is kept for it. */
struct rule_list rule_index_find(struct rule_index *index, const char *kernel, size_t kernel_index);

/* Reads the results to their end, and adds a case for each rule. A rule must hold for every dispatch that has its
 * counters. Where a launch shape has them only in different dispatches, as under --passes rotate, it must hold for
 * their medians. Returns false if the results cannot be read. */
bool check_rules(const struct rules *rules, struct results *results, struct vocabulary *vocabulary,
                 struct verdict *verdict);
