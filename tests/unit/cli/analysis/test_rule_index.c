#include "tests/unit/unit.h"

#include "cli/analysis/check/rule_index.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

#include <stdlib.h>

static char *random_text(uint64_t seed, const char *const *pieces, size_t piece_count)
{
    struct text text = {0};
    for (uint64_t i = 0; i <= seed % 7; i++)
        text_append(&text, pieces[hash_bytes((uint64_t[]){seed, i}, sizeof(uint64_t[2])) % piece_count]);
    return text_release(&text);
}

static void the_index_finds_what_trying_every_rule_finds(void **state)
{
    (void)state;
    static const char *const tokens[] = {
        "a",    "b",    "ab",   "ba",           "<",   ",", "(", ")",   "(ab)", "(a|b)", "|",
        "*",    "+",    "?",    "{0,2}",        ".",   "^", "$", "\\(", "\\|",  "\\w",   "\\<",
        "[|(]", "[]a]", "[^b]", "[[:alpha:]|]", "\\*", "}", "]"};
    static const char *const letters[] = {"a", "b", "ab", "ba", "<", ",", "(", ")", "|", "*", "}", "]"};
    struct rules rules = {0};
    for (uint64_t seed = 0; seed < 1500; seed++) {
        char *pattern = random_text(seed, tokens, COUNT_OF(tokens));
        struct name_filter *filter = name_filter_create("expect", pattern, NULL);
        if (filter)
            *APPEND(rules.items, rules.count) = (struct rule){.pattern = copy_string(pattern), .kernels = filter};
        free(pattern);
    }
    assert_true(rules.count > 500);

    struct rule_index *index = rule_index_create(&rules);
    for (size_t seed = 0; seed < 300; seed++) {
        /* A name may be pasted as the pattern, and has no backslash. */
        bool is_pasted = seed % 3 == 0 && !strchr(rules.items[seed].pattern, '\\');
        char *name =
            !is_pasted ? random_text(seed, letters, COUNT_OF(letters)) : copy_string(rules.items[seed].pattern);
        struct rule_list found = rule_index_find(index, name, 2 * seed);
        int *times_found = allocate(rules.count, sizeof *times_found);
        for (size_t i = 0; i < found.count; i++)
            times_found[found.items[i]]++;
        for (size_t i = 0; i < rules.count; i++) {
            const struct rule *rule = &rules.items[i];
            if (times_found[i] != name_filter_takes(rule->kernels, name, false))
                fail_msg("%s was found %d times for %s", rule->pattern, times_found[i], name);
        }
        free(times_found);
        free(name);
    }
    rule_index_destroy(index);
    rules_destroy(&rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_index_finds_what_trying_every_rule_finds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
