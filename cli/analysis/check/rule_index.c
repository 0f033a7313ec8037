/* Each alternative of a pattern is filed under one of its literals, the one that the fewest others share. One walk over
 * a name (Aho and Corasick's) finds all the literals in it, and only their patterns are tried. */
#include "cli/analysis/check/rule_index.h"

#include "cli/analysis/check/literals.h"
#include "common/memory.h"
#include "common/string_map.h"

#include <stdlib.h>
#include <string.h>

/* The empty text, which every name has. Being nobody's child, it also stands for no node. */
enum { ROOT };

/* The start of some literal. */
struct node {
    uint32_t child, sibling;
    uint32_t suffix; /* the longest proper one that is a node too */
    uint32_t sharers;
    size_t seen_in; /* the last search that came by */
    struct rule_list rules;
    char last;
};

struct answer {
    bool is_known;
    struct rule_list rules;
};

struct rule_index {
    const struct rules *rules;
    struct node *nodes;
    size_t node_count;
    struct string_map by_pattern; /* to a struct rule_list */
    size_t search;                /* counts them from 1 */
    size_t *tried_in;             /* for each rule, the last search that tried it */
    struct answer *answers;
    size_t answer_count;
};

static uint32_t find_child(const struct rule_index *index, uint32_t node, char letter)
{
    uint32_t child = index->nodes[node].child;
    while (child != ROOT && index->nodes[child].last != letter)
        child = index->nodes[child].sibling;
    return child;
}

static uint32_t add_literal(struct rule_index *index, const char *literal)
{
    uint32_t node = ROOT;
    for (; *literal; literal++) {
        uint32_t child = find_child(index, node, *literal);
        if (child == ROOT) {
            child = (uint32_t)index->node_count;
            struct node fresh = {.sibling = index->nodes[node].child, .last = *literal};
            *APPEND(index->nodes, index->node_count) = fresh;
            index->nodes[node].child = child;
        }
        node = child;
    }
    return node;
}

static void count_sharers(struct rule_index *index, const struct string_list *literals)
{
    for (size_t i = 0; i < literals->count; i++) {
        uint32_t node = add_literal(index, literals->items[i]);
        index->nodes[node].sharers++;
    }
}

static void file_rule(struct rule_index *index, const struct string_list *literals, uint32_t rule)
{
    uint32_t best = ROOT;
    double best_merit = 0;
    for (size_t i = 0; i < literals->count; i++) {
        uint32_t node = add_literal(index, literals->items[i]);
        double merit = (double)strlen(literals->items[i]) / index->nodes[node].sharers;
        if (merit > best_merit) {
            best = node;
            best_merit = merit;
        }
    }
    struct rule_list *list = &index->nodes[best].rules;
    *APPEND(list->items, list->count) = rule;
}

static void enter_patterns(struct rule_index *index, bool only_counts)
{
    for (uint32_t i = 0; i < index->rules->count; i++) {
        for (const char *rest = index->rules->items[i].pattern; rest;) {
            struct string_list literals = {0};
            rest = literals_of_alternative(rest, &literals);
            if (only_counts)
                count_sharers(index, &literals);
            else
                file_rule(index, &literals, i);
            string_list_destroy(&literals);
        }
    }
}

static uint32_t step(const struct rule_index *index, uint32_t node, char letter)
{
    while (node != ROOT && find_child(index, node, letter) == ROOT)
        node = index->nodes[node].suffix;
    return find_child(index, node, letter);
}

static void link_suffixes(struct rule_index *index)
{
    uint32_t *shortest_first = allocate(index->node_count, sizeof *shortest_first);
    for (size_t done = 0, count = 1; done < count; done++) {
        uint32_t parent = shortest_first[done];
        for (uint32_t child = index->nodes[parent].child; child != ROOT; child = index->nodes[child].sibling) {
            if (parent != ROOT)
                index->nodes[child].suffix = step(index, index->nodes[parent].suffix, index->nodes[child].last);
            shortest_first[count++] = child;
        }
    }
    free(shortest_first);
}

struct rule_index *rule_index_create(const struct rules *rules)
{
    struct rule_index *index = allocate(1, sizeof *index);
    index->rules = rules;
    index->tried_in = allocate(rules->count, sizeof *index->tried_in);
    *APPEND(index->nodes, index->node_count) = (struct node){0};
    enter_patterns(index, true);
    enter_patterns(index, false);
    link_suffixes(index);
    for (uint32_t i = 0; i < rules->count; i++) {
        const char *pattern = rules->items[i].pattern;
        struct string_map_entry *entry = string_map_insert(&index->by_pattern, pattern, strlen(pattern), NULL);
        struct rule_list *list = entry->pointer ? entry->pointer : (entry->pointer = allocate(1, sizeof *list));
        *APPEND(list->items, list->count) = i;
    }
    return index;
}

void rule_index_destroy(struct rule_index *index)
{
    for (size_t i = 0; i < index->node_count; i++)
        free(index->nodes[i].rules.items);
    for (size_t i = 0; i < index->answer_count; i++)
        free(index->answers[i].rules.items);
    for (size_t i = 0; i < index->by_pattern.count; i++) {
        struct rule_list *list = index->by_pattern.entries[i].pointer;
        free(list->items);
        free(list);
    }
    string_map_destroy(&index->by_pattern);
    free(index->nodes);
    free(index->answers);
    free(index->tried_in);
    free(index);
}

/* Without a `kernel`, they are known to match. */
static void try_rules(struct rule_index *index, const struct rule_list *rules, const char *kernel,
                      struct rule_list *found)
{
    for (size_t i = 0; i < rules->count; i++) {
        uint32_t rule = rules->items[i];
        if (index->tried_in[rule] != index->search &&
            (!kernel || regexec(index->rules->items[rule].kernels, kernel, 0, NULL, 0) == 0))
            *APPEND(found->items, found->count) = rule;
        index->tried_in[rule] = index->search;
    }
}

static struct rule_list search(struct rule_index *index, const char *kernel)
{
    struct rule_list found = {0};
    index->search++;
    /* A name that was pasted whole has parentheses and stars that are not meant as a pattern. */
    const struct string_map_entry *pasted = string_map_find(&index->by_pattern, kernel, strlen(kernel));
    if (pasted)
        try_rules(index, pasted->pointer, NULL, &found);
    const char *next = kernel;
    for (uint32_t at = ROOT;; at = step(index, at, *next++)) {
        for (struct node *node = &index->nodes[at]; node->seen_in != index->search;
             node = &index->nodes[node->suffix]) {
            node->seen_in = index->search;
            try_rules(index, &node->rules, kernel, &found);
        }
        if (!*next)
            return found;
    }
}

struct rule_list rule_index_find(struct rule_index *index, const char *kernel, size_t kernel_index)
{
    /* The selection may have passed over kernels, whose answers then stay unknown. */
    while (index->answer_count <= kernel_index)
        *APPEND(index->answers, index->answer_count) = (struct answer){0};
    if (!index->answers[kernel_index].is_known)
        index->answers[kernel_index] = (struct answer){true, search(index, kernel)};
    return index->answers[kernel_index].rules;
}
