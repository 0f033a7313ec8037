#include "tests/unit/unit.h"

#include "cli/analysis/aggregate.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/unit/results_in_memory.h"

#include <math.h>

struct summed {
    struct results *results;
    struct aggregate *aggregate;
    struct group *const *groups;
    size_t count;
    struct problems problems;
};

static void sum_up(struct summed *summed, const char *table, struct aggregate_options options)
{
    *summed = (struct summed){0};
    summed->results = results_in_memory(table, strlen(table), &summed->problems);
    assert_non_null(summed->results);
    summed->aggregate = aggregate_create(summed->results, &options);
    for (const struct record *dispatch; results_next(summed->results, &dispatch) == RESULTS_RECORD;)
        aggregate_add(summed->aggregate, dispatch);
    summed->groups = aggregate_finish(summed->aggregate, &summed->count, &summed->problems);
}

static void release(struct summed *summed)
{
    aggregate_destroy(summed->aggregate);
    results_close(summed->results);
    problems_destroy(&summed->problems);
}

/* A mean over all rows would give A = 505 and B = 2, and so a ratio of 252 where each shape has 5. */
static void rotated_passes_stand_in_only_within_a_shape(void **state)
{
    (void)state;
    struct summed summed;
    sum_up(&summed,
           "Kernel_Name,Grid_Size,A,B,Start_Timestamp,End_Timestamp\n"
           "k,64,10,,0,4\nk,64,,2,0,4\nk,64,,2,0,4\nk,6400,1000,,0,100\n",
           (struct aggregate_options){.grouping = GROUP_BY_KERNEL});
    long double totals[2];
    struct estimate estimate;
    assert_true(group_estimate(summed.groups[0], (size_t[]){0, 1}, 2, totals, &estimate));
    assert_true(totals[0] == 30 && totals[1] == 6 && estimate.duration_ns == 12);
    assert_true(estimate.calls == 3 && estimate.measured == 1);
    assert_true(group_estimate(summed.groups[0], (size_t[]){0}, 1, totals, &estimate));
    assert_true(totals[0] == 1030 && estimate.calls == 4 && estimate.measured == 2);
    assert_true(times_deviation(&summed.groups[0]->times) == 48);
    assert_true(distribution_quantile(&summed.groups[0]->times.distribution, 0.5) == 4);
    release(&summed);
}

static void a_bare_name_sums_all_its_channels_exactly_or_none(void **state)
{
    (void)state;
    struct summed summed;
    sum_up(&summed, "Kernel_Name,A[1],A[0],B[0],B[2],C_sum\nk,9007199254740992,1,1,1,5.0\nk,,,1,1,7.0\n",
           (struct aggregate_options){.grouping = GROUP_BY_SHAPE});
    size_t a = results_find_counter(summed.results, "A_sum"), c = results_find_counter(summed.results, "C");
    const struct tally *tallies = summed.groups[0]->shapes[0]->counters;
    assert_true(tallies[a].count == 1 && (uint64_t)tallies[a].sum == 9007199254740993 && tallies[c].sum == 12);
    assert_int_equal(results_find_counter(summed.results, "B"), RESULTS_NONE);
    assert_int_not_equal(results_find_counter(summed.results, "B[2]"), RESULTS_NONE);
    double means[2];
    assert_true(group_channels(summed.aggregate, summed.groups[0], a, means));
    assert_true(means[0] == 1 && means[1] == 9007199254740992.0);
    release(&summed);
}

static void groups_come_longest_first(void **state)
{
    (void)state;
    static const struct {
        enum grouping grouping;
        size_t count;
        const char *first;
    } cases[] = {{GROUP_BY_KERNEL, 2, "a"},
                 {GROUP_BY_SHAPE, 3, "b [1/0]"},
                 {GROUP_BY_SITE, 1, "f"},
                 {GROUP_BY_REGION, 2, ""},
                 {GROUP_BY_RANK, 2, "11"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct summed summed;
        sum_up(&summed,
               "Kernel_Name,Grid_Size,DurationNs,Region,Call_Site,MPI_Rank\na,1,2,r,f,0\na,2,2,,f,11\nb,1,3,,f,11\n",
               (struct aggregate_options){.grouping = cases[i].grouping});
        assert_int_equal(summed.count, cases[i].count);
        assert_string_equal(summed.groups[0]->name, cases[i].first);
        release(&summed);
    }
}

static void shapes_beyond_the_budget_are_mixed_and_no_call_is_lost(void **state)
{
    (void)state;
    struct text table = {0};
    text_append(&table, "Kernel_Name,Grid_Size,A\n");
    for (int i = 1; i <= 5000; i++)
        text_format(&table, "k,%d,%d\n", i, i);
    struct summed summed;
    sum_up(&summed, text_string(&table), (struct aggregate_options){.memory_budget = 10000});
    long double total;
    struct estimate estimate;
    assert_true(group_estimate(summed.groups[0], (size_t[]){0}, 1, &total, &estimate));
    assert_true(total == 5000.0 * 5001 / 2 && estimate.calls == 5000 && summed.groups[0]->shape_count < 100);
    assert_contains(summed.problems.items[0].text, "taken together");
    release(&summed);
    text_destroy(&table);
}

/* Of each rank's three dispatches, only the large one and a small one count A, whose true total is 1002. */
static void beyond_the_budget_a_figure_is_right_or_absent(void **state)
{
    (void)state;
    struct text table = {0};
    text_append(&table, "Kernel_Name,Grid_Size,MPI_Rank,A,B\n");
    for (int rank = 0; rank < 50; rank++)
        text_format(&table, "large,1000,%d,1000,1\nsmall,1,%d,1,1\nsmall,1,%d,,1\n", rank, rank, rank);
    for (size_t budget = 5000; budget < 7000; budget += 400) {
        struct summed summed;
        sum_up(&summed, text_string(&table), (struct aggregate_options){GROUP_BY_RANK, .memory_budget = budget});
        size_t shown = 0;
        for (size_t i = 0; i < summed.count; i++) {
            long double total;
            struct estimate estimate;
            bool is_shown = group_estimate(summed.groups[i], (size_t[]){0}, 1, &total, &estimate);
            assert_true(!is_shown || total == 1002);
            shown += is_shown;
            assert_true(group_estimate(summed.groups[i], (size_t[]){1}, 1, &total, &estimate) && total == 3);
        }
        assert_in_range(shown, 1, 49);
        release(&summed);
    }
    text_destroy(&table);
}

/* With no budget nearly all values are in the file, and with a large one none of the few. */
static void quantiles_are_exact_for_any_number_of_values_in_any_order(void **state)
{
    (void)state;
    static const uint64_t counts[] = {1, 2, 3, 101, 512, 100002};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        SCOPED(value_store) store = {.budget = i % 2 << 20};
        SCOPED(distribution) rising = {0}, even = {0}, odd = {0}, both = {0};
        uint64_t count = counts[i / 2];
        for (uint64_t n = 0; n < count; n++) {
            distribution_add(&rising, (long double)n * n, &store);
            uint64_t scattered = n * 7919 % count;
            distribution_add(n % 2 ? &odd : &even, (long double)scattered * scattered, &store);
        }
        distribution_include(&both, &even);
        distribution_include(&both, &odd);
        uint64_t last = count - 1, below = last / 2, above = last - below;
        long double expected = (below * below + above * above) / 2.0L;
        assert_true(distribution_quantile(&rising, 0.5) == expected && distribution_quantile(&both, 0.5) == expected);
        assert_true(distribution_quantile(&both, 0) == 0 && distribution_quantile(&both, 1) == last * last);
        assert_true(store.bytes < 1000 || store.budget > 0);
    }
}

static void a_median_keeps_all_64_bits_and_counts_a_run_of_equal_values(void **state)
{
    (void)state;
    SCOPED(value_store) store = {0};
    SCOPED(distribution) values = {0};
    for (int i = 0; i < 100; i++)
        distribution_add(&values, 7, &store);
    assert_int_equal(store.bytes, 0);
    for (uint64_t i = 0; i < 201; i++)
        distribution_add(&values, UINT64_MAX - i, &store);
    assert_true(distribution_quantile(&values, 0.5) == UINT64_MAX - 150);
    assert_true(distribution_quantile(&values, 0.25) == 7);
}

static void without_room_for_all_dispatches_the_longest_are_kept(void **state)
{
    (void)state;
    SCOPED(text) table = {0};
    text_append(&table, "Dispatch_ID,Kernel_Name,DurationNs,A\n");
    for (int i = 0; i < 1000; i++)
        text_format(&table, "%d,k,%d,%d\n", i, 1 + i * 37 % 1000, i);
    struct summed summed;
    sum_up(&summed, text_string(&table), (struct aggregate_options){GROUP_BY_DISPATCH, .memory_budget = 20000});
    assert_in_range(summed.count, 10, 100);
    for (size_t i = 0; i < summed.count; i++) {
        assert_true(summed.groups[i]->times.total_ns == 1000 - i);
        assert_true(summed.groups[i]->shapes[0]->counters[0].sum == summed.groups[i]->where.dispatch);
    }
    assert_string_equal(summed.groups[0]->name, "k [#27]");
    assert_contains(summed.problems.items[0].text, "1000 dispatches, and only the longest");
    release(&summed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rotated_passes_stand_in_only_within_a_shape),
        cmocka_unit_test(a_bare_name_sums_all_its_channels_exactly_or_none),
        cmocka_unit_test(groups_come_longest_first),
        cmocka_unit_test(shapes_beyond_the_budget_are_mixed_and_no_call_is_lost),
        cmocka_unit_test(beyond_the_budget_a_figure_is_right_or_absent),
        cmocka_unit_test(quantiles_are_exact_for_any_number_of_values_in_any_order),
        cmocka_unit_test(a_median_keeps_all_64_bits_and_counts_a_run_of_equal_values),
        cmocka_unit_test(without_room_for_all_dispatches_the_longest_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
