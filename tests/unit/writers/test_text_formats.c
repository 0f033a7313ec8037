#include <math.h>

#include "common/memory.h"
#include "tests/unit/unit.h"
#include "writers/csv.h"
#include "writers/json.h"
#include "writers/pmc_perf.h"

static void expect(struct text *text, const char *expected)
{
    assert_string_equal(text_string(text), expected);
    text_destroy(text);
}

static void csv_text_is_quoted_only_where_needed_and_never_a_formula(void **state)
{
    (void)state;
    const struct {
        const char *text, *field;
        size_t guard;
    } cases[] = {
        {"plain name", "plain name", 0},
        {"f(a, b)", "\"f(a, b)\"", 0},
        {"say \"x\"", "\"say \"\"x\"\"\"", 0},
        {"two\nlines", "\"two\nlines\"", 0},
        {"=1+1", "'=1+1", 1},
        {"'=1", "''=1", 1},
        {"'quoted'", "'quoted'", 0},
        {"@x", "'@x", 1},
        {"", "", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = {0};
        csv_append_text(&text, cases[i].text);
        assert_int_equal(csv_guard_length(text.bytes, text.length), cases[i].guard);
        expect(&text, cases[i].field);
    }
}

static void json_is_valid_whatever_the_text(void **state)
{
    (void)state;
    struct text text = {0};
    struct json_writer json = {.out = &text, .indented_levels = 1};
    json_put_object(&json, NULL);
    json_put_string(&json, "name", "a\"\\\n</script>\xff\xc3\xa9");
    json_put_array(&json, "values");
    json_put_count(&json, NULL, UINT64_MAX);
    json_put_real(&json, NULL, NAN);
    json_put_optional(&json, NULL, -1);
    json_put_end(&json);
    json_put_end(&json);
    expect(&text, "{\n  \"name\": \"a\\\"\\\\\\u000a\\u003c/script>\\ufffd\xc3\xa9\",\n"
                  "  \"values\": [18446744073709551615, null, null]\n}\n");
}

static void a_row_leaves_empty_what_was_not_measured(void **state)
{
    (void)state;
    const struct cell cells[] = {count_cell(0), {.kind = CELL_EMPTY}, {CELL_REAL, .real = 0.5}};
    struct record record = {.kernel = "k(int, int)", .region = "", .flags = "overlapped", .columns = cells};
    for (enum field field = 0; field <= FIELD_SCRATCH; field++)
        record.numbers[field] = count_cell(field + 1);
    record.numbers[FIELD_OBJECT] = count_cell(255);
    record.numbers[FIELD_COMPLETE_NS] = count_cell(12);
    struct column_header header = header_of_layout(&pmc_perf_header, RECORD_KERNEL,
                                                   (bool[FIELD_COUNT]){[FIELD_REGION] = true, [FIELD_FLAGS] = true});
    struct text text = {0};
    pmc_perf_append_row(&text, &header, &record, COUNT_OF(cells));
    expect(&text, "1,\"k(int, int)\",2,3,4,5,6,7,8,9,10,,,,,,0xff,0,,0.5,,,,12,,overlapped\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_text_is_quoted_only_where_needed_and_never_a_formula),
        cmocka_unit_test(json_is_valid_whatever_the_text),
        cmocka_unit_test(a_row_leaves_empty_what_was_not_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
