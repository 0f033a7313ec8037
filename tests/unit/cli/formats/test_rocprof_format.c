#include "cli/formats/rocprof.h"
#include "cli/results/results.h"
#include "common/memory.h"
#include "tests/unit/results_in_memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void assert_written(const char *table, const struct format *format, const struct rocprof_style *style,
                           const bool *was_counted, const char *expected)
{
    struct results *results = results_in_memory(table, strlen(table), NULL);
    struct text text = {0};
    struct record_sink sink = {.description = results_describe(results), .style = style, .out = &text};
    void *writer = format->begin(&sink);
    for (const struct record *read; results_next(results, &read) == RESULTS_RECORD;) {
        struct record record = *read;
        record.was_counted = was_counted;
        format->put(writer, &record);
    }
    assert_true(format->end(writer, true));
    assert_string_equal(strchr(text_string(&text), '\n') + 1, expected);
    text_destroy(&text);
    results_close(results);
}

static void rows_have_rocprofs_quotes_decimals_and_zeros(void **state)
{
    (void)state;
    static const char table[] =
        "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,wave_size,sig,"
        "obj,A,B,C,D,E,F,DispatchNs,BeginNs,EndNs,CompleteNs\n"
        "0,k,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18446744073709551615,7.0,0.666666666666667,-1,,,100,110,135,140\n";
    static const bool counted[] = {true, true, true, true, true, false};
#define START "0,\"k.kd\",1,2,3,4,5,6,7,8,9,10,11,12,13,"
#define PADDED "0xe,0xf,18446744073709551615,7.0000000000,0.6666666667,None,"
    assert_written(table, &rocprof_format, NULL, counted, START PADDED "None,None,100,110,135,140\n");
    assert_written(table, &rocprof_format, &(struct rocprof_style){0}, counted, START PADDED "0.0000000000,None\n");
    assert_written(table, &rocprof_format, &(struct rocprof_style){.stats = true}, counted,
                   START "\"0xe\",\"0xf\",18446744073709551615,7,0.6666666667,None,0,None,100,110,135,140,25\n");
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
    assert_written("KernelName,BeginNs,EndNs\nshort,1,11\nlong(int),20,31\nlong(int),40,52\n", &rocprof_stats_format,
                   NULL, NULL,
                   "\"long(int) [clone .kd]\",2,23,11,69.6969696969697\n"
                   "\"short.kd\",1,10,10,30.303030303030305\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_have_rocprofs_quotes_decimals_and_zeros),
        cmocka_unit_test(names_are_spelt_as_rocprof_does),
        cmocka_unit_test(stats_are_sorted_by_total_with_truncated_averages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
