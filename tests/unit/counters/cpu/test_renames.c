#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text_file.h"
#include "counters/cpu/renames.h"

static void check_alternatives(const struct renames *renames, const char *event, const char *expected)
{
    struct string_list others = {0};
    renames_alternatives(renames, event, &others);
    char *joined = string_list_join(&others, " ");
    assert_string_equal(joined, expected);
    free(joined);
    string_list_destroy(&others);
}

static struct renames parsed(const char *text, struct problems *problems)
{
    struct renames renames = {0};
    char *clean = text_file_clean(text, strlen(text), "renames.txt", problems);
    renames_parse(&renames, clean, "renames.txt", problems);
    free(clean);
    return renames;
}

static void a_rename_keeps_the_pmu_and_qualifiers_and_follows_chains(void **state)
{
    (void)state;
    struct renames renames = parsed("A => B\nB => C # since 5.0\nL1:MISS => L1:MISSES\nx::P => x::Q\n", NULL);
    check_alternatives(&renames, "A", "B C");
    check_alternatives(&renames, "c", "B A");
    check_alternatives(&renames, "cpu::A:u=1", "cpu::B:u=1 cpu::C:u=1");
    check_alternatives(&renames, "L1:MISS:k=0", "L1:MISSES:k=0");
    check_alternatives(&renames, "AB", "");
    check_alternatives(&renames, "P", "x::Q");
    check_alternatives(&renames, "y::P", "");
    renames_destroy(&renames);
}

static void files_are_read_however_they_were_saved(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "A => B\nGONE => removed\n",
        "\357\273\277A=>B\r\n\r\n# a remark\r\n\tGONE => Removed",
        "A => B\rGONE => removed\r",
        "Changes in 5.0\nRemoved events:\n- GONE\nAdded events:\n- NEW\nRenamed events:\n- A => B # cpu\n1 removed\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct problems problems = {0};
        struct renames renames = parsed(texts[i], &problems);
        assert_int_equal(problems.count, 0);
        assert_int_equal(renames.count, 2);
        check_alternatives(&renames, "B", "A");
        assert_non_null(renames_find_removal(&renames, "pmu::gone:u=1"));
        renames_destroy(&renames);
    }
}

static void a_bad_line_is_named_and_the_others_count(void **state)
{
    (void)state;
    struct problems problems = {0};
    struct renames renames = parsed("A => B\nC -> D\nE => F\n", &problems);
    assert_int_equal(renames.count, 2);
    assert_int_equal(problems.count, 1);
    assert_contains(problems.items[0].text, "renames.txt:2: ");
    problems_destroy(&problems);
    renames_destroy(&renames);
}

static void any_renames_lead_back_and_end(void **state)
{
    (void)state;
    enum { ROUNDS = 300, LINES = 6, NAMES = 8 };
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        struct renames renames = {0};
        for (int i = 0; i < LINES; i++) {
            char line[] = {(char)('A' + random_below(&seed, NAMES)), '=', '>', (char)('A' + random_below(&seed, NAMES)),
                           '\0'};
            renames_parse(&renames, line, "random", NULL);
        }
        struct string_list others = {0};
        renames_alternatives(&renames, "A", &others);
        for (size_t i = 0; i < others.count; i++) {
            struct string_list back = {0};
            renames_alternatives(&renames, others.items[i], &back);
            assert_true(string_list_find(&back, "A") >= 0);
            string_list_destroy(&back);
        }
        string_list_destroy(&others);
        renames_destroy(&renames);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rename_keeps_the_pmu_and_qualifiers_and_follows_chains),
        cmocka_unit_test(files_are_read_however_they_were_saved),
        cmocka_unit_test(a_bad_line_is_named_and_the_others_count),
        cmocka_unit_test(any_renames_lead_back_and_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
