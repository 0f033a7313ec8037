/* Each alternative of a pattern is filed in a trie under one of its literals, and a name is only tried on the patterns
 * whose literals it has. Blanks do not count, since they do not in a pasted name. */
#include "cli/analysis/check/rules.h"

#include "common/kernel_name.h"
#include "common/memory.h"

#include <ctype.h>

#define UNSURE "\n"

/* The empty text, which every name has. Being nobody's child, it also stands for no node. */
enum { ROOT };

/* The start of some literal. */
struct trie_node {
    uint32_t child, sibling;
    struct rule_list rules;
    char last;
};

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* The pattern with UNSURE for all that a name need not have, and with each '|' kept. However the groups nest, a name
 * that it takes has all the literals between some two of those. The caller frees it. */
static char *sure_text(const char *pattern)
{
    /* Of a name that the report has shortened, only the words are sure to be in the whole. */
    bool may_be_short = strstr(pattern, CUT_MARK) || (!strpbrk(pattern, "^$|") && pattern[strlen(pattern) - 1] != ')');
    /* From the first that opens to the last that closes: bracket expressions, and groups that may repeat. */
    const char *bracket = strchrnul(pattern, '['), *brackets_end = bracket;
    const char *group = strchrnul(pattern, '('), *groups_end = group;
    for (const char *at = pattern; *at; at++) {
        brackets_end = *at == ']' ? at + 1 : brackets_end;
        groups_end = *at == ')' && is_one_of(at[1], "*+?{") ? at : groups_end;
    }
    struct text sure = {0};
    for (const char *at = pattern; *at && strcmp(at, ".kd") != 0; at++) {
        bool is_escaped = *at == '\\' && at[1];
        at += is_escaped;
        bool is_plain = is_escaped ? ispunct((unsigned char)*at) && !strchr("<>`'", *at)
                                   : isascii((unsigned char)*at) && !strchr("^$.()*+?{}", *at);
        bool is_sure = is_plain && !is_one_of(at[1], "*+?{") && (!may_be_short || kernel_name_is_word_character(*at)) &&
                       (at < bracket || at >= brackets_end) && (at < group || at >= groups_end);
        text_append_char(&sure, is_sure || *at == '|' ? *at : *UNSURE);
        /* What follows belongs to a count of repeats, or to ECMAScript's "(?:". */
        at += strspn(at + 1, *at == '{' ? "0123456789," : *at == '?' ? ":" : "");
    }
    return text_release(&sure);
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
        if (isblank((unsigned char)*literal))
            continue;
        if (find_child(index, node, *literal) == ROOT) {
            struct trie_node fresh = {.sibling = index->nodes[node].child, .last = *literal};
            index->nodes[node].child = (uint32_t)index->node_count;
            *APPEND(index->nodes, index->node_count) = fresh;
        }
        node = find_child(index, node, *literal);
    }
    return node;
}

/* Under a literal that is long, and that few others have taken. */
static void file_rule(struct rule_index *index, char *literals, uint32_t rule)
{
    uint32_t best = ROOT;
    double best_merit = 0;
    for (const char *literal; (literal = strsep(&literals, UNSURE));) {
        uint32_t node = add_literal(index, literal);
        double merit = (double)strlen(literal) / (1 + index->nodes[node].rules.count);
        best = merit > best_merit ? node : best;
        best_merit = merit > best_merit ? merit : best_merit;
    }
    *APPEND(index->nodes[best].rules.items, index->nodes[best].rules.count) = rule;
}

struct rule_index rule_index_create(const struct rules *rules)
{
    struct rule_index index = {rules, .tried_in = allocate(rules->count, sizeof *index.tried_in)};
    *APPEND(index.nodes, index.node_count) = (struct trie_node){0};
    for (uint32_t i = 0; i < rules->count; i++) {
        OWNED char *sure = sure_text(rules->items[i].pattern);
        for (char *rest = sure; rest;)
            file_rule(&index, strsep(&rest, "|"), i);
    }
    return index;
}

void rule_index_destroy(struct rule_index *index)
{
    for (size_t i = 0; i < index->node_count; i++)
        free(index->nodes[i].rules.items);
    for (size_t i = 0; i < index->answer_count; i++)
        free(index->answers[i].items);
    free(index->nodes);
    free(index->answers);
    free(index->tried_in);
}

static void try_rules(struct rule_index *index, uint32_t node, const char *kernel, struct rule_list *found)
{
    for (size_t i = 0; i < index->nodes[node].rules.count; i++) {
        uint32_t rule = index->nodes[node].rules.items[i];
        if (index->tried_in[rule] != index->search &&
            name_filter_takes(index->rules->items[rule].kernels, kernel, true))
            *APPEND(found->items, found->count) = rule;
        index->tried_in[rule] = index->search;
    }
}

struct rule_list rule_index_find(struct rule_index *index, const char *kernel, size_t kernel_index)
{
    /* The selection may have passed over kernels, whose answers then stay unknown. */
    while (index->answer_count <= kernel_index)
        *APPEND(index->answers, index->answer_count) = (struct rule_list){0};
    struct rule_list *found = &index->answers[kernel_index];
    if (found->is_known)
        return *found;
    found->is_known = true;
    index->search++;
    try_rules(index, ROOT, kernel, found);
    for (const char *start = kernel; *start; start++) {
        uint32_t node = ROOT;
        for (const char *at = start; (node = find_child(index, node, *at)) != ROOT; at += 1 + strspn(at + 1, " \t"))
            try_rules(index, node, kernel, found);
    }
    return *found;
}
