/* Folders of results, made by hand. */
#include "cli/files/scratch.h"
#include "cli/formats/rocprof.h"
#include "cli/results/results.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "tests/unit/unit.h"

static int make_folder(void **state)
{
    *state = scratch_folder_create(scratch_place(), "own-results-");
    return *state == NULL;
}

static int remove_folder(void **state)
{
    scratch_folder_remove(*state);
    free(*state);
    return 0;
}

static void put_file(const char *folder, const char *name, const char *text)
{
    OWNED char *path = path_join(folder, name);
    assert_true(replace_file(path, text, strlen(text)));
}

static void put_process(const char *folder, const char *rows)
{
    put_file(folder, "process.json",
             "{\"format_version\": 1, \"finished\": true, \"counted\": [\"SQ_WAVES\", \"TCC_HIT\"], \"devices\": ["
             "{\"gpu_id\": 1, \"arch\": \"gfx908\"}, {\"gpu_id\": 2, \"arch\": \"gfx90a\", \"used\": false}]}");
    put_file(folder, "pmc_perf_0.csv", rows);
}

static void a_gpu_counts_as_used_unless_that_is_denied(void **state)
{
    put_process(*state, "Dispatch_ID,Kernel_Name,GPU_ID,SQ_WAVES,TCC_HIT\n0,k,1,64,5\n");
    struct results *results = results_open(*state, NULL, NULL);
    assert_int_equal(results_describe(results)->device_count, 1);
    assert_string_equal(results_describe(results)->devices->arch, "gfx908");
    results_close(results);
}

static void assert_rocprof_writes(const char *folder, const struct rocprof_style *style, const char *header_end,
                                  const char *row_end)
{
    struct results *results = results_open(folder, NULL, NULL);
    SCOPED(text) text = {0};
    struct record_sink sink = {.description = results_describe(results), .style = style, .out = &text};
    void *writer = rocprof_format.begin(&sink);
    for (const struct record *record; results_next(results, &record) == RESULTS_RECORD;)
        rocprof_format.put(writer, record);
    assert_true(rocprof_format.end(writer, true));
    assert_contains(text_string(&text), header_end);
    assert_contains(text_string(&text), row_end);
    results_close(results);
}

/* Scripts find rocprof's columns by their input file, so the stand-in keeps each. An export has no such duty. */
static void a_count_withheld_in_every_row_is_none_and_never_zero(void **state)
{
    put_process(*state, "Dispatch_ID,Kernel_Name,SQ_WAVES,TCC_HIT,Flags\n0,k,64,,overflow\n");
    assert_rocprof_writes(*state, &(struct rocprof_style){0}, ",obj,SQ_WAVES,TCC_HIT\n", ",64,None\n");
    assert_rocprof_writes(*state, NULL, ",obj,SQ_WAVES\n", ",64\n");
}

static void a_joined_table_may_be_saved_again_by_a_spreadsheet(void **state)
{
    static const char *const tables[] = {
        "\xef\xbb\xbf"
        "Dispatch_ID;Kernel_Name;RATE\r\n;;\r\n0;f(a, b);1,5\r\n1;f(a, b);2\r\n;;\r\n",
        "Run of Monday,,\n\nDispatch_ID,Kernel_Name,RATE\n0,\"f(a, b)\",1.5\n1,\"f(a, b)\",2\n",
        "Dispatch_ID,Kernel_Name,RATE\n0,\"f(a, b)\",1.5\n1,\"f(a, b)\",2\n,,3.5\n",
        "Dispatch_ID,Kernel_Name,RATE,Remarks\n0,\"f(a, b)\",1.5,slow\n1,\"f(a,\xc2\xa0"
        "b)\",2,\n",
    };
    put_file(*state, "sysinfo.csv", "gpu_arch,pmctap_version,pmctap_rows\ngfx908,0.1.0,2\n");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        put_file(*state, "pmc_perf.csv", tables[i]);
        struct results *results = results_open(*state, NULL, NULL);
        assert_non_null(results);
        double sum = 0;
        for (const struct record *record; results_next(results, &record) == RESULTS_RECORD;) {
            assert_string_equal(record->kernel, "f(a, b)");
            sum += (double)cell_value(&record->columns[0]);
        }
        assert_true(sum == 3.5);
        assert_int_equal(results_describe(results)->missing.count, 0);
        results_close(results);
    }
}

static void the_list_of_agents_may_have_a_title(void **state)
{
    put_file(*state, "agent_info.csv", "Machine,node01\nDate,Monday\nNode_Id,Agent_Type,Name\n1,GPU,gfx942\n");
    put_file(*state, "kernel_trace.csv", "Agent_Id,Kernel_Name\n1,k\n");
    struct results *results = results_open(*state, NULL, NULL);
    assert_int_equal(results_describe(results)->device_count, 1);
    assert_string_equal(results_describe(results)->devices->arch, "gfx942");
    results_close(results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_gpu_counts_as_used_unless_that_is_denied, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_count_withheld_in_every_row_is_none_and_never_zero, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_joined_table_may_be_saved_again_by_a_spreadsheet, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_list_of_agents_may_have_a_title, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
