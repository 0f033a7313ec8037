#include "record/selection.h"
#include "tests/unit/unit.h"

static void a_region_is_taken_by_any_range_around_it(void **state)
{
    (void)state;
    struct selection selection;
    struct selection_spec spec = {.kernels = "copy", .exclude_kernels = "<float>", .regions = "^solve$|setup/io"};
    assert_true(selection_create(&selection, &spec, NULL));
    assert_true(selection_takes_region(&selection, "step/solve/halo"));
    assert_true(selection_takes_region(&selection, "setup/io"));
    assert_false(selection_takes_region(&selection, "resolve"));
    assert_false(selection_takes_region(&selection, NULL));
    assert_true(selection_takes_kernel(&selection, "void copy<double>()"));
    assert_false(selection_takes_kernel(&selection, "void copy<float>()"));
    selection_destroy(&selection);
}

static void iterations_count_only_in_the_selected_regions_and_gpus(void **state)
{
    (void)state;
    struct selection selection;
    assert_true(
        selection_create(&selection, &(struct selection_spec){.regions = "a", .gpus = "1", .iterations = "2"}, NULL));
    static const struct {
        bool is_in_region;
        uint64_t gpu;
        enum selection_verdict verdict;
    } runs[] = {{true, 1, SELECTION_LEAVES},
                {true, 0, SELECTION_LEAVES},
                {false, 1, SELECTION_LEAVES},
                {true, 1, SELECTION_TAKES},
                {true, 1, SELECTION_IS_OVER}};
    uint64_t count = 0;
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        struct selection_candidate candidate = {runs[i].is_in_region, count_cell(i), count_cell(runs[i].gpu)};
        assert_int_equal(selection_judge(&selection, &candidate, &count), runs[i].verdict);
    }
    selection_destroy(&selection);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iterations_count_only_in_the_selected_regions_and_gpus),
        cmocka_unit_test(a_region_is_taken_by_any_range_around_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
