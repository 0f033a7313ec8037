#include "tests/unit/unit.h"

#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

#define KOKKOS(functor)                                                                                                \
    "void Kokkos::Impl::hip_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<" functor                           \
    ", Kokkos::RangePolicy<Kokkos::HIP>, Kokkos::HIP>, 1024u, 1u>(int const*)"

static void kernel_names_keep_what_tells_most(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t width;
        const char *expected;
    } cases[] = {
        {"vecCopy(double*, double*, double*, int, int)", 30, "vecCopy"},
        {"__amd_rocclr_copyBuffer", 30, "__amd_rocclr_copyBuffer"},
        {"void app::(anonymous namespace)::axpy<float, 4>(float*, void (*)(int))", 30, "app::axpy<float, 4>"},
        {"void app::solver::axpy<std::complex<double> >(int)", 24, "axpy<complex<double>>"},
        {KOKKOS("physics::Flux<3>"), 48, "hip_parallel_launch_local_memory<..Flux..>"},
        {KOKKOS("physics::Flux<3>"), 24, "hip_pa..memory<..Flux..>"},
        {"void forall<RAJA::seq, solve(int)::{lambda(int)#1}>(int)", 20, "forall<..solve..>"},
        {"Cijk_Ailk_Bljk_SB_MT128x128x16_WGM8", 20, "Cijk_Ailk..8x16_WGM8"},
        {"Solver::step(int) const", 20, "Solver::step"},
        {"my kernel", 20, "my kernel"},
        {"a\033[2J", 20, "a\\x1b[2J"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = short_kernel_name(cases[i].name, cases[i].width);
        assert_string_equal(name, cases[i].expected);
        free(name);
    }
}

static void a_site_is_its_file_line_and_function(void **state)
{
    (void)state;
    char *name = short_site_name("solve(int)::{lambda()#1}::operator()() const at /src/solver.hip:42", 40);
    assert_string_equal(name, "solver.hip:42 solve");
    free(name);
}

static void names_that_would_look_alike_show_where_they_differ(void **state)
{
    (void)state;
    const char *names[] = {KOKKOS("Pair<TagForce>"), KOKKOS("Pair<TagEnergy>"), "fill(float*)", "fill(double*)"};
    const char *parts[] = {"<..TagForce..>", "<..TagEnergy..>", "fill(..float..)", "fill(..double..)"};
    char *shortened[COUNT_OF(names)];
    short_kernel_names(names, COUNT_OF(names), 32, shortened);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_contains(shortened[i], parts[i]);
        free(shortened[i]);
    }
}

static void names_show_every_word_that_it_takes_to_tell_them_apart(void **state)
{
    (void)state;
    const char *names[] = {
        "void benchmark<double, 256, 8u, 256u, true>(double*)", "void benchmark<double, 256, 8u, 512u, true>(double*)",
        "void benchmark<float, 256, 8u, 256u, true>(float*)",   "void benchmark<float, 256, 8u, 512u, true>(float*)",
        "Cijk_Ailk_Bljk_SB_MT128x128_SN_1LDSB0_APM1_WGM8",      "Cijk_Ailk_Bljk_SB_MT64x64_SN_1LDSB0_APM1_WGM8"};
    const char *expected[] = {"benchmark<..double,256u..>",   "benchmark<..double,512u..>",
                              "benchmark<..float,256u..>",    "benchmark<..float,512u..>",
                              "Cijk_Ailk_Bljk_..MT128x128..", "Cijk_Ailk_Bljk_SB..MT64x64.."};
    char *shortened[COUNT_OF(names)];
    short_kernel_names(names, COUNT_OF(names), 28, shortened);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(shortened[i], expected[i]);
        for (size_t j = 0; j < COUNT_OF(names); j++)
            assert_int_equal(kernel_name_is_shown_as(names[j], shortened[i]), i == j);
        free(shortened[i]);
    }
}

static void any_name_fits_its_width(void **state)
{
    (void)state;
    static const char *const pieces[] = {"<",     ">",    "(",          ")",    "::", " ",  ",",
                                         "void ", "a",    "LongerWord", "std",  "7",  "{",  "}",
                                         "宽",    "\xff", "\n",         " at ", "/",  "()", "(anonymous namespace)::"};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct text texts[2] = {{0}};
        for (uint64_t i = random_below(&seed, 60); i > 0; i--)
            text_append(&texts[i % 2], pieces[random_below(&seed, COUNT_OF(pieces))]);
        const char *names[] = {text_string(&texts[0]), text_string(&texts[1]), text_string(&texts[0])};
        size_t width = 8 + random_below(&seed, 40);
        char *shortened[COUNT_OF(names) + 1];
        short_kernel_names(names, COUNT_OF(names), width, shortened);
        shortened[COUNT_OF(names)] = short_site_name(names[0], width);
        for (size_t i = 0; i < COUNT_OF(shortened); i++) {
            assert_true(text_width(shortened[i]) <= width);
            assert_null(strpbrk(shortened[i], "\n\xff"));
            free(shortened[i]);
        }
        text_destroy(&texts[0]);
        text_destroy(&texts[1]);
    }
}

static void quantities_have_three_digits_or_all_of_a_count(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *unit, *expected;
    } cases[] = {
        {131072, "", "131,072"},       {-1234, "", "-1,234"},    {16, "", "16"},           {18.24, "", "18.2"},
        {9.999, "", "10.0"},           {2.5e12, "", "2.50e+12"}, {0, "bytes", "0"},        {8192, "KiB", "8.00 MiB"},
        {1023.9, "bytes", "1.00 KiB"}, {999.7, "ns", "1.00 us"}, {20853, "ns", "20.9 us"}, {7200, "s", "7,200 s"},
        {1228.8, "GB/s", "1.23 TB/s"}, {0.04, "%", "<0.1%"},     {99.99, "%", "100%"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(quantity(cases[i].value, cases[i].unit).text, cases[i].expected);
    assert_string_equal(quantity_change(200, 150).text, "-25.0%");
    assert_string_equal(quantity_change(2, 25).text, "x12.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernel_names_keep_what_tells_most),
        cmocka_unit_test(a_site_is_its_file_line_and_function),
        cmocka_unit_test(names_that_would_look_alike_show_where_they_differ),
        cmocka_unit_test(names_show_every_word_that_it_takes_to_tell_them_apart),
        cmocka_unit_test(any_name_fits_its_width),
        cmocka_unit_test(quantities_have_three_digits_or_all_of_a_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
