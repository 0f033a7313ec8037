/* The self-test's tolerances against real cards, and its judges against rows that are wrong in one way each. */
#include "cli/doctor/self_test/checks.h"
#include "cli/files/scratch.h"
#include "cli/results/results.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { VCOPY_BYTES = 8 << 20, MIXBENCH_FILL_BYTES = 256 << 20 };

static struct results *results;
static const struct record *dispatch;

static void open_recording(const char *name)
{
    static struct problems problems;
    const char *data = getenv("PMCTAP_REFERENCE_DATA");
    if (!data) {
        print_message("PMCTAP_REFERENCE_DATA does not name the folder of results from real hardware\n");
        skip();
    }
    char *path = path_join(data, name);
    results = results_open(path, NULL, &problems);
    assert_non_null(results);
    free(path);
}

static bool next_dispatch(void)
{
    if (results_next(results, &dispatch) == RESULTS_RECORD)
        return true;
    results_close(results);
    return false;
}

/* 0 where the chip has no such counter. */
static double count(const char *name)
{
    size_t place = results_find_counter(results, name);
    return place == RESULTS_NONE ? 0 : (double)cell_value(&dispatch->counters[place]);
}

static double written_kib(void)
{
    double all = count("TCC_EA_WRREQ") + count("TCC_EA0_WRREQ");
    return 32 * (all + count("TCC_EA_WRREQ_64B") + count("TCC_EA0_WRREQ_64B")) / 1024;
}

static void assert_within(double value, struct bounds range)
{
    if (value < range.low || value > range.high || (value / 2 >= range.low) || value * 2 <= range.high)
        fail_msg("%g must be within %g to %g, and neither its half nor its double", value, range.low, range.high);
}

/* None of these made a read of 32 bytes, and the MI350's are all of 128. */
static void real_copies_are_within_the_tolerances(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        unsigned read_bytes;
    } cards[] = {{"vcopy/MI100", 64},
                 {"vcopy/MI100-per-pass/pmc_perf.csv", 64},
                 {"vcopy/MI200", 64},
                 {"vcopy/MI300X", 64},
                 {"cards/mi350-vcopy", 128}};
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        size_t dispatches = 0;
        for (open_recording(cards[i].name); next_dispatch(); dispatches++) {
            double reads = count("TCC_EA_RDREQ") + count("TCC_EA0_RDREQ") + count("TCC_BUBBLE");
            assert_within(reads * cards[i].read_bytes / 1024, expected_fetch_size(VCOPY_BYTES));
            assert_within(written_kib(), expected_write_size(VCOPY_BYTES));
            assert_within(count("TCC_WRITE"), expected_l2_writes(VCOPY_BYTES));
        }
        assert_int_equal(dispatches, 3);
    }
}

/* The first dispatch fills 256 MiB, and the last keeps all 32 slots of each of 104 compute units busy for 3 ms. */
static void a_real_fill_and_a_real_long_kernel_are_within_the_tolerances(void **state)
{
    (void)state;
    open_recording("cards/mi200-mixbench");
    assert_true(next_dispatch());
    assert_within(written_kib(), expected_write_size(MIXBENCH_FILL_BYTES));
    assert_within(count("TCC_WRITE"), expected_l2_writes(MIXBENCH_FILL_BYTES));
    double waves_per_cu = 0;
    while (next_dispatch())
        waves_per_cu = 4 * count("SQ_WAVE_CYCLES") / count("GRBM_GUI_ACTIVE") / 104;
    assert_within(waves_per_cu, expected_waves_per_cu(32));
}

/* Both kernels read one float for each of their work-items. */
static void real_reads_on_rdna_are_within_the_tolerance(void **state)
{
    (void)state;
    size_t dispatches = 0;
    for (open_recording("cards/rdna-llama/decode_fetch_counter_collection.csv"); next_dispatch();) {
        uint64_t items = dispatch->numbers[FIELD_GRID_SIZE].count;
        if (items == 524288 && (strstr(dispatch->kernel, "scale_f32") || strstr(dispatch->kernel, "k_get_rows"))) {
            assert_within(count("FETCH_SIZE"), expected_fetch_size(items * sizeof(float)));
            dispatches++;
        }
    }
    assert_int_equal(dispatches, 2);
}

#define HEADER "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,%s,DispatchNs,Start_Timestamp,End_Timestamp,CompleteNs,Flags\n"
#define TIMES ",1000000100,1000000200,1990000000,1990000100,"
#define ROW(id, gpu, grid, value) #id ",self_test_nap," #gpu "," #grid "," value TIMES "\n"

/* Launches of one, two and three waves, the second on another GPU, in the clock's second second. Gives the quantities
 * that did not pass. */
static char *judge(const char *name, const char *rows)
{
    const struct gpu_check *check = checks;
    while (strcmp(check->name, name) != 0)
        check++;
    char *folder = scratch_folder_create(scratch_place(), "pmctap-test-"), *path = path_join(folder, "pmc_perf.csv");
    char *table = format_string(HEADER "%s", check->counters[0], rows);
    struct test_launch launches[3];
    for (unsigned i = 0; i < COUNT_OF(launches); i++)
        launches[i] = (struct test_launch){"self_test_nap", .device = i == 1,    .work_items = 64 * (i + 1),
                                           .waves = i + 1,  .before_ns = SECOND, .after_ns = 2 * SECOND};
    assert_true(replace_file(path, table, strlen(table)));
    assert_true(exchange_write(folder, LAUNCHES_FILE, launches, COUNT_OF(launches), sizeof *launches));

    struct test_trial trial = {.run.is_clean = true};
    struct diagnoses outcomes = {0};
    trial_take_launches(&trial, folder);
    trial_read_rows(&trial, path, check->counters);
    check_judge(check, &trial, (struct excuse[JUDGED_COUNTER_LIMIT]){0}, &outcomes);
    struct text others = {0};
    for (size_t i = 0; i < outcomes.count; i++)
        if (outcomes.items[i].grade != GRADE_OK)
            text_format(&others, "%s %s;", outcomes.items[i].quantity, grade_name(outcomes.items[i].grade));
    diagnoses_destroy(&outcomes);
    test_trial_destroy(&trial);
    scratch_folder_remove(folder);
    free(table);
    free(path);
    free(folder);
    return text_release(&others);
}

static void each_fault_fails_its_own_line(void **state)
{
    (void)state;
#define TWO_RIGHT ROW(0, 4, 64, "1") ROW(1, 5, 128, "2")
#define TWO_NAPS ROW(0, 4, 64, "0.1") ROW(1, 4, 128, "3.9")
    static const struct {
        const char *check, *rows, *faults;
    } cases[] = {
        {"two-gpus", TWO_RIGHT ROW(2, 4, 192, "3"), ""},
        {"two-gpus", TWO_RIGHT ROW(2, 5, 192, "3"), "right GPU_IDs FAILED;"},
        {"two-gpus", ROW(0, 4, 64, "1") ROW(1, 4, 128, "2") ROW(2, 4, 192, "3"), "right GPU_IDs FAILED;"},
        {"streams", ROW(0, 4, 64, "1") ROW(1, 4, 128, "3") ROW(2, 4, 192, "2"), "SQ_WAVES FAILED;"},
        {"streams", TWO_RIGHT ROW(2, 4, 192, ""), "SQ_WAVES FAILED;"},
        {"streams", TWO_RIGHT, "SQ_WAVES FAILED;rows FAILED;ordered times FAILED;"},
        {"streams", TWO_RIGHT ROW(2, 4, 192, "3") ROW(3, 4, 192, "3"), "rows FAILED;"},
        {"streams", TWO_RIGHT "2,self_test_nap,4,192,3,1000000100,900000000,1990000000,1990000100,\n",
         "ordered times FAILED;"},
        {"streams", TWO_RIGHT "2,self_test_nap,4,192,3,1000000100,1000000200,2990000000,2990000100,\n",
         "ordered times FAILED;"},
        {"scratch", TWO_RIGHT ROW(2, 4, 192, "3"), "scratch bytes FAILED;"},
        {"occupancy", TWO_NAPS ROW(2, 4, 192, "3.99"), ""},
        {"occupancy", TWO_NAPS ROW(2, 4, 192, "0.3"), "WAVES_PER_CU, long FAILED;"},
        {"occupancy", TWO_NAPS ROW(2, 4, 192, ""), "WAVES_PER_CU, long FAILED;"},
        {"occupancy", TWO_NAPS "2,self_test_nap,4,192," TIMES "overflow\n", "WAVES_PER_CU, long n/a;"},
        {"occupancy", TWO_NAPS "2,self_test_nap,4,192,4,1000000100,1990000000,1990000000,1990000100,\n",
         "milliseconds, long FAILED;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *faults = judge(cases[i].check, cases[i].rows);
        assert_string_equal(faults, cases[i].faults);
        free(faults);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_copies_are_within_the_tolerances),
        cmocka_unit_test(a_real_fill_and_a_real_long_kernel_are_within_the_tolerances),
        cmocka_unit_test(real_reads_on_rdna_are_within_the_tolerance),
        cmocka_unit_test(each_fault_fails_its_own_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
