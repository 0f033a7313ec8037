#include "tests/unit/unit.h"

#include "cli/analysis/check/rules.h"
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
        "a",   "b",     "ab", "ba", "<",   ",",      "(",   ")",   "(ab)", "(a|b)", "|",    "*",    "+",
        "?",   "{0,2}", ".",  "^",  "$",   "\\(",    "\\|", "\\w", "\\<",  "[|(]",  "[]a]", "[^b]", "[[:alpha:]|]",
        "\\*", "}",     "]",  " ",  "\\b", "(a|b)?", "(?:", "\\d"};
    static const char *const letters[] = {"a", "b", "ab", "ba", "<", ",", "(", ")", "|", "*", "}", "]", " "};
    struct rules rules = {0};
    for (uint64_t seed = 0; seed < 1500; seed++) {
        char *pattern = random_text(seed, tokens, COUNT_OF(tokens));
        struct name_filter *filter = name_filter_create("expect", pattern, NULL);
        if (filter)
            *APPEND(rules.items, rules.count) = (struct rule){.pattern = copy_string(pattern), .kernels = filter};
        free(pattern);
    }
    assert_true(rules.count > 500);

    SCOPED(rule_index) index = rule_index_create(&rules);
    for (size_t seed = 0; seed < 300; seed++) {
        /* A name may be pasted as the pattern, and has no backslash. */
        bool is_pasted = seed % 3 == 0 && !strchr(rules.items[seed].pattern, '\\');
        char *name =
            !is_pasted ? random_text(seed, letters, COUNT_OF(letters)) : copy_string(rules.items[seed].pattern);
        struct rule_list found = rule_index_find(&index, name, 2 * seed);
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
    rules_destroy(&rules);
}

static void a_pasted_name_is_found_without_its_blanks_and_with_rocprofs_ending(void **state)
{
    (void)state;
    char text[] = "k<a<b>>(int,float): 1 < 2\nk.kd: 1 < 2\n";
    SCOPED(rules) rules = {0};
    assert_true(rules_parse(&rules, text, "rules", NULL));
    SCOPED(rule_index) index = rule_index_create(&rules);
    assert_int_equal(rule_index_find(&index, "k<a<b> >(int, float)", 0).count, 1);
    assert_int_equal(rule_index_find(&index, "k", 1).count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_finds_what_trying_every_rule_finds),
        cmocka_unit_test(a_pasted_name_is_found_without_its_blanks_and_with_rocprofs_ending)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
