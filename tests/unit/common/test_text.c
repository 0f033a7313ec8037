#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/string_list.h"
#include "common/string_map.h"
#include "common/text.h"
#include "tests/unit/unit.h"

static void expect(struct text *text, const char *expected)
{
    assert_string_equal(text_string(text), expected);
    text_destroy(text);
}

static void numbers_are_written_as_printf_writes_them(void **state)
{
    (void)state;
    uint64_t seed = 1;
    uint64_t power = 1;
    for (int round = 0; round < 20000; round++) {
        /* First each side of every power of ten, then numbers of every length. */
        uint64_t number = round < 40 ? power - round % 2 : random_next(&seed) >> random_below(&seed, 64);
        power *= round < 38 && round % 2 ? 10 : 1;
        char expected[64];
        struct text text = {0};
        snprintf(expected, sizeof expected, "%" PRIu64 " 0x%" PRIx64, number, number);
        text_append_decimal(&text, number);
        uint64_t back = 0;
        assert_true(parse_decimal(text_string(&text), &back) && back == number);
        text_append_char(&text, ' ');
        text_append_hex(&text, number);
        expect(&text, expected);
    }
}

static void only_whole_numbers_of_64_bits_parse(void **state)
{
    (void)state;
    uint64_t number = 0;
    const char *const bad[] = {"", "-1", "+1", "1 ", "1.0", "0x1", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_decimal(bad[i], &number));
    assert_true(parse_decimal("18446744073709551615", &number) && number == UINT64_MAX);
}

static void reals_are_written_as_python_writes_them(void **state)
{
    (void)state;
    const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0.0"},   {131072, "131072.0"}, {0.1, "0.1"},    {2300.0 / 33, "69.6969696969697"},
                 {-3, "-3.0"}, {1e20, "1e+20"},      {1e-5, "1e-05"}, {0.1 + 0.2, "0.30000000000000004"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = {0};
        text_append_real(&text, cases[i].value);
        expect(&text, cases[i].text);
    }
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        double value = ldexp((double)random_next(&seed), (int)random_below(&seed, 200) - 150);
        struct text text = {0};
        text_append_real(&text, value);
        assert_true(strtod(text_string(&text), NULL) == value);
        text_destroy(&text);
    }
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    struct text text = {0};
    text_append_printable(&text, "\033[2J\n\xc2\x9b caf\xc3\xa9 \xff \xed\xa0\x80");
    expect(&text, "\\x1b[2J\\x0a\\xc2\\x9b caf\xc3\xa9 \\xff \\xed\\xa0\\x80");
}

static void a_map_keeps_every_key_in_order(void **state)
{
    (void)state;
    struct string_map map = {0};
    for (uint64_t key = 0; key < 5000; key++) {
        bool added = false;
        string_map_insert(&map, &key, sizeof key, &added)->number = key * 3;
        assert_true(added);
    }
    for (uint64_t key = 0; key < 5000; key++) {
        assert_ptr_equal(string_map_find(&map, &key, sizeof key), &map.entries[key]);
        assert_int_equal(map.entries[key].number, key * 3);
        assert_null(string_map_find(&map, &key, sizeof key - 1));
    }
    string_map_destroy(&map);
}

static void a_list_splits_joins_and_ends_like_argv(void **state)
{
    (void)state;
    struct string_list list = {0};
    string_list_split(&list, ", a,,b c ,d,e", ", ");
    assert_false(string_list_add_once(&list, "b"));
    assert_null(list.items[list.count]);
    char *joined = string_list_join(&list, "|");
    assert_string_equal(joined, "a|b|c|d|e");
    free(joined);
    string_list_destroy(&list);
}

static void spelling_counts_slips_of_the_hand(void **state)
{
    (void)state;
    assert_int_equal(spelling_distance("TCC_WRITE", "tcc_write"), 0);
    assert_int_equal(spelling_distance("TCC_WRITE", "TCC_WIRTE"), 1);
    assert_int_equal(spelling_distance("kitten", "sitting"), 3);
    assert_int_equal(spelling_distance("", "abc"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_printf_writes_them),
        cmocka_unit_test(only_whole_numbers_of_64_bits_parse),
        cmocka_unit_test(reals_are_written_as_python_writes_them),
        cmocka_unit_test(printable_text_cannot_steer_a_terminal),
        cmocka_unit_test(a_map_keeps_every_key_in_order),
        cmocka_unit_test(a_list_splits_joins_and_ends_like_argv),
        cmocka_unit_test(spelling_counts_slips_of_the_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
