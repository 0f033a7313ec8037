/* Each alternative of a pattern is filed under one of its literals, the one that the fewest others share. One walk over
 * a name (Aho and Corasick's) finds all the literals in it, and only their patterns are tried. */
#include "cli/analysis/check/rule_index.h"

#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The empty text, which every name has. Being nobody's child, it also stands for no node. */
enum { ROOT };

/* The start of some literal. */
struct trie_node {
    uint32_t child, sibling;
    uint32_t suffix; /* the longest proper one that is a node too */
    uint32_t sharers;
    size_t seen_in; /* the last search that came by */
    struct rule_list rules;
    char last;
};

struct kept_answer {
    bool is_known;
    struct rule_list rules;
};

struct rule_index {
    const struct rules *rules;
    struct trie_node *nodes;
    size_t node_count;
    size_t search;    /* counts them from 1 */
    size_t *tried_in; /* for each rule, the last search that tried it */
    struct kept_answer *answers;
    size_t answer_count;
};

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* Past one character, escape, bracket expression or count of repeats. */
static const char *skip_token(const char *at)
{
    if (*at == '\\' && at[1])
        return at + 2;
    if (*at == '{')
        return strchrnul(at, '}');
    if (*at++ != '[')
        return at;
    at += *at == '^';
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char closing[] = {at[1], ']', '\0'};
        const char *end = *at == '[' && is_one_of(at[1], ":.=") ? strstr(at + 2, closing) : NULL;
        at = end ? end + 1 : at;
    }
    return at + (*at == ']');
}

static bool is_repeat(const char *at)
{
    return is_one_of(*at, "*+?{");
}

/* Into a group if every match goes through all of it, or else past it. */
static const char *enter_group(const char *open)
{
    const char *at = open + 1;
    bool has_choice = false;
    for (int depth = 1; *at && depth > 0; at = skip_token(at)) {
        has_choice |= depth == 1 && *at == '|';
        depth += (*at == '(') - (*at == ')');
    }
    return has_choice || is_repeat(at) ? at : open + 1;
}

/* The character that the token stands for, or '\0' if it may be anything else. */
static char plain_character(const char *at)
{
    if (*at == '\\')
        return ispunct((unsigned char)at[1]) && !is_one_of(at[1], "<>`'") ? at[1] : '\0';
    return isascii((unsigned char)*at) && !is_one_of(*at, "^$.[()|*+?{}") ? *at : '\0';
}

/* Adds texts of which each is in every name that the first alternative of `pattern` matches. It may overlook some.
 * Returns the next alternative, or NULL after the last. */
static const char *literals_of_alternative(const char *pattern, bool only_words, struct string_list *literals)
{
    struct text literal = {0};
    for (const char *at = pattern, *next;; at = next) {
        bool is_end = !*at || *at == '|';
        next = is_end ? at : *at == '(' ? enter_group(at) : skip_token(at);
        char plain = plain_character(at);
        if (plain && !is_repeat(next) && (!only_words || kernel_name_is_word_character(plain))) {
            text_append_char(&literal, plain);
        } else if (literal.length > 0) {
            string_list_add(literals, text_string(&literal));
            literal.length = 0;
        }
        if (is_end) {
            text_destroy(&literal);
            return *at ? at + 1 : NULL;
        }
    }
}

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
            struct trie_node fresh = {.sibling = index->nodes[node].child, .last = *literal};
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
        const char *pattern = index->rules->items[i].pattern;
        /* Of a name that the report has shortened, only the words are sure to be in the whole. */
        bool may_be_short =
            strstr(pattern, CUT_MARK) || (!strpbrk(pattern, "^$|") && pattern[strlen(pattern) - 1] != ')');
        for (const char *rest = pattern; rest;) {
            struct string_list literals = {0};
            rest = literals_of_alternative(rest, may_be_short, &literals);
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
    *APPEND(index->nodes, index->node_count) = (struct trie_node){0};
    enter_patterns(index, true);
    enter_patterns(index, false);
    link_suffixes(index);
    return index;
}

void rule_index_destroy(struct rule_index *index)
{
    for (size_t i = 0; i < index->node_count; i++)
        free(index->nodes[i].rules.items);
    for (size_t i = 0; i < index->answer_count; i++)
        free(index->answers[i].rules.items);
    free(index->nodes);
    free(index->answers);
    free(index->tried_in);
    free(index);
}

static void try_rules(struct rule_index *index, const struct rule_list *rules, const char *kernel,
                      struct rule_list *found)
{
    for (size_t i = 0; i < rules->count; i++) {
        uint32_t rule = rules->items[i];
        if (index->tried_in[rule] != index->search &&
            name_filter_takes(index->rules->items[rule].kernels, kernel, true))
            *APPEND(found->items, found->count) = rule;
        index->tried_in[rule] = index->search;
    }
}

static struct rule_list search(struct rule_index *index, const char *kernel)
{
    struct rule_list found = {0};
    index->search++;
    const char *next = kernel;
    for (uint32_t at = ROOT;; at = step(index, at, *next++)) {
        for (struct trie_node *node = &index->nodes[at]; node->seen_in != index->search;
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
        *APPEND(index->answers, index->answer_count) = (struct kept_answer){0};
    if (!index->answers[kernel_index].is_known)
        index->answers[kernel_index] = (struct kept_answer){true, search(index, kernel)};
    return index->answers[kernel_index].rules;
}
