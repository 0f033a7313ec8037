#include "tests/unit/unit.h"

#include "common/memory.h"
#include "common/name_filter.h"

#define FLUX "void Kokkos::Impl::launch<Kokkos::Impl::For<app::Flux, 3> >(Kokkos::Impl::For<app::Flux, 3> const*)"
#define FLUX_LIMIT "void Kokkos::Impl::launch<Kokkos::Impl::For<app::FluxLimit, 3> >(int)"
#define LAMBDA(n) "void run<main::{lambda(int)#" #n "}>(main::{lambda(int)#" #n "})"

static void each_way_to_name_a_kernel_takes_it_and_not_its_neighbour(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"step(float*)", "step(float*)", "step(double*)"},
        {"step(float *,int)", "step(float*, int)", "step(float*, long)"},
        {"step(float*) [clone .kd]", "step(float*)", "warm(float*)"},
        {"step()", "step()", "step_back()"},
        {FLUX, FLUX, FLUX_LIMIT},
        {LAMBDA(1), LAMBDA(1), LAMBDA(2)},
        {"Kokkos::Impl::launch<Kokkos::Impl::For<app::Flux, 3>>", FLUX, FLUX_LIMIT},
        {"launch<For<Flux,3>>", FLUX, FLUX_LIMIT},
        {"launch<..Flux..>", FLUX, FLUX_LIMIT},
        {"la..ch<..Flu..mit..>", FLUX_LIMIT, FLUX},
        {"..Fl..it", FLUX_LIMIT, FLUX},
        {"launch<..>", FLUX, "launch(int)"},
        {"step(..double..)", "step(double*)", "void step<double>(float*)"},
        {"a_very_lo..l_name", "a_very_long_kernel_name(int)", "a_very_long_kernel_too(int)"},
        {"a::k<int>", "void a::(anonymous namespace)::k<int>()", "void b::k<int>()"},
        {"^k\\d+$", "k12", "kd"},
        {"^[\\w]+$", "k_1", "k-1"},
        {"copy,scale", "scale(int)", "fill(int)"},
        {"^copy\nscale(int*)", "scale(int*)", "recopy(int)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct name_filter *filter = name_filter_create("kernels", cases[i][0], NULL);
        if (!filter || !name_filter_takes(filter, cases[i][1], false) || name_filter_takes(filter, cases[i][2], false))
            fail_msg("%s", cases[i][0]);
        name_filter_destroy(filter);
    }
}

static void an_expression_with_a_slip_is_not_taken_for_a_name(void **state)
{
    (void)state;
    static const char *const slips[] = {"(", "copy(", "*gemm*", "gemm<(float|half", "k[0-9", "copy\nscale("};
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        struct problems problems = {0};
        assert_null(name_filter_create("kernels", slips[i], &problems));
        assert_true(problems_any(&problems, PROBLEM_MISTAKE));
        problems_destroy(&problems);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_to_name_a_kernel_takes_it_and_not_its_neighbour),
        cmocka_unit_test(an_expression_with_a_slip_is_not_taken_for_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
