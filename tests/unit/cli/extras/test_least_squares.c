#include "tests/unit/unit.h"

#include "cli/extras/power/counter_search.h"

#include <math.h>

enum { RUN_COUNT = 60, COUNTER_COUNT = 8, TRIALS = 100 };

static const struct model_form plain = {.name = "plain", .base_count = 1, .scale_count = 1};

struct sample {
    double counts[RUN_COUNT][COUNTER_COUNT];
    struct model_run runs[RUN_COUNT];
    struct folds folds;
};

static double uniform(uint64_t *seed)
{
    return (double)random_below(seed, 1000000) / 1e6;
}

/* Slopes of either sign, and among the counters one of zeros and one that is the sum of two others. */
static void draw(struct sample *sample, uint64_t *seed)
{
    double slopes[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        slopes[i] = 2 * uniform(seed) - 1;
    for (size_t run = 0; run < RUN_COUNT; run++) {
        double *counts = sample->counts[run], target = 10 + uniform(seed);
        for (size_t i = 0; i < COUNTER_COUNT; i++) {
            counts[i] = i == 2 ? counts[0] + counts[1] : i == 3 ? 0 : uniform(seed);
            target += slopes[i] * counts[i];
        }
        sample->runs[run] = (struct model_run){.target = target, .group = run, .counts = counts};
    }
    sample->folds =
        folds_create(&(struct dataset){.runs = sample->runs, .run_count = RUN_COUNT, .group_count = RUN_COUNT});
}

/* The Karush-Kuhn-Tucker conditions, which only the optimum meets. */
static void test_no_allowed_change_of_a_coefficient_lowers_the_error(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 1; trial < TRIALS; trial++) {
        struct sample sample;
        draw(&sample, &seed);
        struct least_squares *problem = least_squares_create(&plain, &sample.folds, COUNTER_COUNT);
        struct fit fit = {.counters = {0, 1, 2, 3, 4, 5, 6, 7}, .counter_count = COUNTER_COUNT};
        least_squares_solve(problem, ~0U, &fit);
        double slopes[1 + COUNTER_COUNT] = {0}, squares = 0;
        for (const struct model_run *run = sample.runs; run < sample.runs + RUN_COUNT; run++) {
            double residual = 1 - fit.coefficients[0] / run->target;
            for (size_t i = 0; i < COUNTER_COUNT; i++)
                residual -= fit.coefficients[1 + i] * run->counts[i] / run->target;
            for (size_t i = 0; i <= COUNTER_COUNT; i++)
                slopes[i] += residual * (i == 0 ? 1 : run->counts[i - 1]) / run->target;
            squares += residual * residual;
        }
        assert_true(fabs(squares - fit.squares) < 1e-9);
        for (size_t i = 0; i <= COUNTER_COUNT; i++) {
            assert_true(i == 0 || fit.coefficients[i] >= 0);
            assert_true((fit.coefficients[i] == 0 ? slopes[i] : fabs(slopes[i])) < 1e-8);
        }
        least_squares_destroy(problem);
        folds_destroy(&sample.folds);
    }
}

static void find_path_without_first_fold(const struct sample *sample, struct selection_path *path)
{
    struct least_squares *problem = least_squares_create(&plain, &sample->folds, COUNTER_COUNT);
    struct selector *selector = selector_create(problem, &plain, &sample->folds, COUNTER_COUNT);
    selector_find_path(selector, ~1U, path);
    selector_destroy(selector);
    least_squares_destroy(problem);
}

static void test_a_held_out_fold_has_no_say_in_the_selection(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 2; trial < TRIALS; trial++) {
        struct sample sample;
        struct selection_path before, after;
        draw(&sample, &seed);
        find_path_without_first_fold(&sample, &before);
        for (size_t row = 0; row < sample.folds.starts[1]; row++) {
            struct model_run *run = &sample.runs[sample.folds.runs[row] - sample.runs];
            run->target = run->counts[random_below(&seed, COUNTER_COUNT)] = 1 + 1000 * uniform(&seed);
        }
        find_path_without_first_fold(&sample, &after);
        assert_memory_equal(&before, &after, sizeof before);
        folds_destroy(&sample.folds);
    }
}

static int load_lapack(void **state)
{
    (void)state;
    return lapack_load(NULL) ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_allowed_change_of_a_coefficient_lowers_the_error),
        cmocka_unit_test(test_a_held_out_fold_has_no_say_in_the_selection),
    };
    return cmocka_run_group_tests(tests, load_lapack, NULL);
}
