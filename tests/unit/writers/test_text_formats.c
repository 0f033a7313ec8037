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
    struct kernel kernel = {.name = "k(int, int)"};
    struct measurement record = {
        .dispatch = {.id = 1,
                     .kernel = &kernel,
                     .gpu_id = 2,
                     .queue_id = 3,
                     .queue_index = 4,
                     .tid = 6,
                     .grid_size = 7,
                     .workgroup_size = 8,
                     .lds_bytes = 9,
                     .scratch_bytes = 10,
                     .object = 255,
                     .dispatch_ns = 11,
                     .flags = FLAG_OVERLAPPED | FLAG_SHARED_GPU},
        .complete_ns = 12,
    };
    const struct cell cells[] = {{CELL_REAL, .real = 0.5}, {.kind = CELL_EMPTY}, {CELL_COUNT, .count = 0}};
    struct text text = {0};
    pmc_perf_append_row(
        &text, &(struct pmc_perf_row){&record, 5, cells, (const size_t[]){2, 1, 0}, 3, OWN_REGION | OWN_FLAGS});
    expect(&text, "1,\"k(int, int)\",2,3,4,5,6,7,8,9,10,,,,,0x0,0xff,0,,0.5,11,,,12,,overlapped|shared-gpu\n");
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
