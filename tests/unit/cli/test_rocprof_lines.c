#include "cli/formats/rocprof_lines.h"
#include "common/memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static struct cell count_of(uint64_t count)
{
    return (struct cell){.kind = CELL_COUNT, .count = count};
}

static void assert_row(enum rocprof_form form, const char *expected)
{
    struct cell index = count_of(0);
    struct cell properties[ROCPROF_PROPERTY_COUNT];
    for (size_t i = 0; i < ROCPROF_PROPERTY_COUNT; i++)
        properties[i] = count_of(i + 1);
    const struct cell counters[] = {count_of(UINT64_MAX),
                                    {.kind = CELL_REAL, .real = 7},
                                    {.kind = CELL_REAL, .real = 2.0 / 3},
                                    {.kind = CELL_REAL, .real = -1},
                                    {.kind = CELL_EMPTY}};
    const struct cell times[] = {count_of(100), count_of(110), count_of(135), count_of(140)};
    struct text text = {0};
    rocprof_append_row(&text, form, &(struct rocprof_row){&index, "k.kd", properties, counters, 5, times});
    assert_string_equal(text_string(&text), expected);
    text_destroy(&text);
}

static void rows_have_rocprofs_quotes_and_decimals(void **state)
{
    (void)state;
#define START "0,\"k.kd\",1,2,3,4,5,6,7,8,9,10,11,12,13,"
#define PADDED "0xe,0xf,18446744073709551615,7.0000000000,0.6666666667,None,None"
    assert_row(ROCPROF_PLAIN, START PADDED "\n");
    assert_row(ROCPROF_WITH_TIMES, START PADDED ",100,110,135,140\n");
    assert_row(ROCPROF_WITH_STATS,
               START "\"0xe\",\"0xf\",18446744073709551615,7,0.6666666667,None,None,100,110,135,140,25\n");
}

static void names_are_spelt_as_rocprof_does(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"copy(double*, int)", "copy(double*, int) [clone .kd]", "copy"},
        {"void a::b<c<(d)1>, e>(f (*)(int))", "void a::b<c<(d)1>, e>(f (*)(int)) [clone .kd]", "b"},
        {"(anonymous namespace)::k()", "(anonymous namespace)::k() [clone .kd]", "k"},
        {"__amd_rocclr_copyBuffer", "__amd_rocclr_copyBuffer.kd", "__amd_rocclr_copyBuffer.kd"},
        {"(>", "(> [clone .kd]", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t basenames = 0; basenames < 2; basenames++) {
            char *name = rocprof_kernel_name(cases[i][0], basenames);
            assert_string_equal(name, cases[i][1 + basenames]);
            free(name);
        }
    }
}

static void stats_are_sorted_by_total_with_truncated_averages(void **state)
{
    (void)state;
    struct rocprof_total totals[] = {{"short", 1, 10}, {"long(int, int)", 2, 23}};
    struct text text = {0};
    rocprof_append_stats(&text, totals, COUNT_OF(totals));
    assert_string_equal(text_string(&text), "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\",\"Percentage\"\n"
                                            "\"long(int, int)\",2,23,11,69.6969696969697\n"
                                            "\"short\",1,10,10,30.303030303030305\n");
    text_destroy(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_have_rocprofs_quotes_and_decimals),
        cmocka_unit_test(names_are_spelt_as_rocprof_does),
        cmocka_unit_test(stats_are_sorted_by_total_with_truncated_averages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
