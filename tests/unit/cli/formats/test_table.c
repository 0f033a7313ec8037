#include "tests/unit/unit.h"

#include "cli/formats/csv/table.h"
#include "common/files.h"
#include "common/memory.h"
#include "writers/csv.h"

#include <stdlib.h>
#include <unistd.h>

static bool starts_with_a(const struct slice *cells, size_t count)
{
    return count > 1 && slice_is(cells[0], "a");
}

/* The table as "name|name/cell|cell/", then "!" if it fails and "~" if it is torn. */
static char *flatten(struct table *table)
{
    struct text flat = {0};
    enum table_status status = TABLE_FAILED;
    for (size_t i = 0, count = table ? table_column_count(table) : 0; i < count; i++)
        text_format(&flat, "%s%c", table_column_name(table, i), i + 1 < count ? '|' : '/');
    while (table && (status = table_next(table)) == TABLE_ROW) {
        for (size_t i = 0, count = table_column_count(table); i < count; i++) {
            text_append_bytes(&flat, table_row(table)[i].text, table_row(table)[i].length);
            text_append_char(&flat, i + 1 < count ? '|' : '/');
        }
    }
    text_append(&flat, status == TABLE_FAILED ? "!" : table_was_torn(table) ? "~" : "");
    table_close(table);
    return text_release(&flat);
}

static void check_table(const char *input, const struct table_options *options, const char *expected)
{
    char *flat = flatten(table_open_bytes("t", input, strlen(input), options, NULL));
    assert_string_equal(flat, expected);
    free(flat);
}

static void a_table_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "a,b\n1,x y\n",
        "a,b\n1,x y",
        "\357\273\277a,b\r\n1,x y\r\n",
        "a,b\r1,x y\r",
        "\"a\",\"b\"\r\n\"1\",\"x y\"\r\n",
        "a\tb\n1\tx y\n",
        "a,  b\n 1, x y\n",
        "sep=;\na;b\n1;x y\n",
        "Results\n\na,b\n\n,\n1,x y\n\n",
        "\"Results\nof Monday\",,\na,b,\n1,x y,\n",
        " a , b \n1, \"x y\" \n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        check_table(forms[i], NULL, "a|b/1|x y/");
        check_table(forms[i], &(struct table_options){.is_header = starts_with_a}, "a|b/1|x y/");
    }
}

static void line_numbers_from_a_web_page_are_no_cells(void **state)
{
    (void)state;
    static const char *const forms[] = {"title\n1\ta\tb\n2\t7\tx\n3\t8\ty\n", "1\na\tb\n2\n7\tx\n3\n8\ty\nFooter",
                                        "a\tb\n2\t7\tx\n3\t8\ty\n", "a\tb\n2\n7\tx\n3\n8\ty",
                                        "  1  a,b\n  2  7,x\n  3  8,y\n"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        check_table(forms[i], &(struct table_options){.is_header = starts_with_a}, "a|b/7|x/8|y/");
}

static void quotes_and_endings(void **state)
{
    (void)state;
    static const struct {
        const char *input;
        bool is_own;
        const char *expected;
    } cases[] = {
        {"a,b\n\"x\"\"\",\"1,\n2\"\n", false, "a|b/x\"|1,\n2/"},
        {"a,b\n\"f<\"x\">\",5\" disk\n", false, "a|b/f<\"x\">|5\" disk/"},
        {"a,b\n1,22\n3,4", false, "a|b/1|22/3|4/"},
        {"a,b\n1,22\n3,44", true, "a|b/1|22/~"},
        {"a,b\n1,22\nx", false, "a|b/1|22/~"},
        {"a,b\n1,22\n3,\"x", false, "a|b/1|22/~"},
        {"a,b\n1,22\n3\n4,5\n", false, "a|b/1|22/!"},
        {"title\na,b\n1,22\n", true, "!"},
        {"\"a,b\n1,22\n", true, "!"},
        {"a,b,\"c\n1,22\n", true, "!"},
        {"a,b\n1,22\n```\n", true, "a|b/1|22/!"},
        {"a,b\n1,22\n```\n", false, "a|b/1|22/"},
        {"a\n1\n2\n", false, "a/1/2/"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_table(cases[i].input,
                    &(struct table_options){.is_header = cases[i].is_own ? starts_with_a : NULL,
                                            .is_own = cases[i].is_own,
                                            .is_strict = cases[i].is_own},
                    cases[i].expected);
}

/* Rows from a few bytes to several buffers long, so that every kind of character meets a buffer's end. */
static void random_cells_come_back_from_a_file(void **state)
{
    (void)state;
    static const char alphabet[] = "xx11,\"\n ;";
    uint64_t seed = 1;
    struct text file = {0}, expected = {0}, cell = {0};
    text_append(&file, "a,b,c\n");
    text_append(&expected, "a|b|c/");
    for (int i = 0; i < 3 * 40000; i++) {
        cell.length = 0;
        text_append(&cell, i % 3 == 0 ? "x" : "");
        for (uint64_t length = random_below(&seed, i % 20000 == 0 ? 300000 : 12); length > 0; length--)
            text_append_char(&cell, alphabet[random_below(&seed, strlen(alphabet))]);
        csv_append_text(&file, text_string(&cell));
        text_append(&file, i % 3 < 2 ? "," : i % 2 ? "\r\n" : "\n");
        text_format(&expected, "%s%c", text_string(&cell), i % 3 < 2 ? '|' : '/');
    }
    char path[] = "/tmp/pmctap-table-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write_all(descriptor, file.bytes, file.length), file.length);
    close(descriptor);
    char *flat = flatten(table_open(path, &(struct table_options){.is_header = starts_with_a}, NULL));
    unlink(path);
    assert_true(strcmp(flat, text_string(&expected)) == 0);
    free(flat);
    text_destroy(&file);
    text_destroy(&expected);
    text_destroy(&cell);
}

static void numbers(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        struct cell expected;
    } good[] = {
        {"18446744073709551615", {CELL_COUNT, .count = UINT64_MAX}},
        {"9007199254740993.000000", {CELL_COUNT, .count = 9007199254740993}},
        {" 0x7fF ", {CELL_COUNT, .count = 0x7ff}},
        {"131072.0", {CELL_REAL, .real = 131072}},
        {"-1.5e-1", {CELL_REAL, .real = -0.15}},
        {"0,125", {CELL_REAL, .real = 0.125}},
        {"1024,125", {CELL_REAL, .real = 1024.125}},
        {"None", {CELL_EMPTY, {0}}},
        {"", {CELL_EMPTY, {0}}},
    };
    static const char *const bad[] = {"18446744073709551616",
                                      "0x10000000000000000",
                                      "1e400",
                                      "infinite",
                                      "12a",
                                      "1,024",
                                      "1 024",
                                      "1.024.000",
                                      "--1",
                                      "0x",
                                      "e"};
    struct cell cell;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_null(slice_number(slice_of(good[i].text), DECIMAL_POINT_FIRST, &cell));
        assert_int_equal(cell.kind, good[i].expected.kind);
        assert_int_equal(cell.count, good[i].expected.count);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_non_null(slice_number(slice_of(bad[i]), DECIMAL_POINT_FIRST, &cell));
    assert_non_null(slice_number(slice_of("0,5"), DECIMAL_POINT, &cell));
}

static void other_numbers_show_whether_a_mark_sets_off_thousands(void **state)
{
    (void)state;
    static const struct {
        const char *input;
        double expected; /* 0 if it is refused */
    } tables[] = {
        {"a,b\n1.250,1\n", 1.25},
        {"a\tb\n1.250\t1\n", 1.25},
        {"a\tb\n1,250\t1\n", 0},
        {"a;b\n1.250;1\n", 0},
        {"a;b\n1,250;1\n", 0},
        {"a;b\n1.250;1\n2;0.5", 1.25},
        {"a;b\n1,250;1\n2;0.5\n", 0},
        {"a;b\n-1,250;0,5\n", -1.25},
        {"a\tb\n1.250\t\"0,5\"\n", 0},
        {"a;b\n-0,250;1\n", -0.25},
        {"a;b;c;d\n1,250;5.2;0,5;7,25\n", 1.25},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct table *table = table_open_bytes("t", tables[i].input, strlen(tables[i].input), NULL, NULL);
        struct cell cell;
        assert_int_equal(table_next(table), TABLE_ROW);
        assert_int_equal(table_number(table, 0, &cell), tables[i].expected != 0);
        assert_true(tables[i].expected == 0 || cell_value(&cell) == tables[i].expected);
        table_close(table);
    }
}

static void a_count_may_be_spelt_as_any_whole_number(void **state)
{
    (void)state;
    static const char input[] = "a,b,c,d,e\n104,104.0,1.04E+02,104.5,\n";
    struct table *table = table_open_bytes("t", input, strlen(input), NULL, NULL);
    struct cell cell;
    assert_int_equal(table_next(table), TABLE_ROW);
    for (size_t i = 0; i < 3; i++) {
        assert_true(table_count(table, i, &cell) && cell.kind == CELL_COUNT && cell.count == 104);
        assert_int_equal(slice_count(table_cell(table, i), 0), 104);
    }
    assert_false(table_count(table, 3, &cell));
    assert_true(table_count(table, 4, &cell) && cell.kind == CELL_EMPTY);
    assert_true(table_count(table, TABLE_NO_COLUMN, &cell) && cell.kind == CELL_EMPTY);
    table_close(table);
}

static void the_quick_conversion_agrees_with_the_thorough_one(void **state)
{
    (void)state;
    static const char alphabet[] = "0123456789012345678901234567890123456789/:. x\xb0\xff";
    uint64_t seed = 2;
    for (int round = 0; round < 200000; round++) {
        char text[2 * SLICE_WORD];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = alphabet[random_below(&seed, strlen(alphabet))];
        struct slice field = {text, random_below(&seed, SLICE_WORD + 3)};
        struct cell quick, thorough;
        assert_ptr_equal(padded_slice_number(field, DECIMAL_POINT, &quick),
                         slice_parse_number(field, DECIMAL_POINT, &thorough));
        assert_true(quick.kind == thorough.kind && quick.count == thorough.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(line_numbers_from_a_web_page_are_no_cells),
        cmocka_unit_test(quotes_and_endings),
        cmocka_unit_test(random_cells_come_back_from_a_file),
        cmocka_unit_test(numbers),
        cmocka_unit_test(other_numbers_show_whether_a_mark_sets_off_thousands),
        cmocka_unit_test(a_count_may_be_spelt_as_any_whole_number),
        cmocka_unit_test(the_quick_conversion_agrees_with_the_thorough_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
