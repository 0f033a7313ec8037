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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_region_is_taken_by_any_range_around_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
