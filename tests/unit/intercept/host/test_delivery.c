/* What any source gets, shown without one: rows wait for the CPU counts of their launch. */
#include "common/memory.h"
#include "counters/cpu/papi.h"
#include "intercept/host/delivery.h"
#include "tests/unit/unit.h"

enum { NO_COUNT = 0, SAMPLE = 77 };

static struct {
    uint64_t id, cpu;
} rows[4];
static size_t row_count;

static enum choice choose_all(struct source_gpu *gpu, struct submission *dispatch)
{
    (void)gpu, (void)dispatch;
    return CHOSEN;
}

static void keep_row(struct source_gpu *gpu, struct measurement *record)
{
    (void)gpu;
    assert_int_equal(record->values[0], SAMPLE);
    rows[row_count].id = record->dispatch.id;
    rows[row_count++].cpu = record->cpu_count > 0 ? record->values[1] : NO_COUNT;
}

const struct gpu_callbacks gpu_callbacks = {.choose = choose_all, .deliver = keep_row};
const struct intercept_callbacks intercept_callbacks;

/* The kernel finishes at the time `id`, while its launch has not returned. */
static struct launch_counts *finish_early(uint64_t id, bool is_runtimes_own)
{
    static struct source_gpu gpu;
    static struct kernel kernels[] = {{.is_runtimes_own = false}, {.is_runtimes_own = true}};
    struct launch_counts *counts = allocate(1, sizeof *counts + sizeof(uint64_t));
    counts->references = 2;
    struct measurement *record = allocate(1, record_size(1 + CPU_COUNTER_LIMIT));
    *record = (struct measurement){.dispatch = {.id = id, .kernel = &kernels[is_runtimes_own], .cpu = counts},
                                   .complete_ns = id,
                                   .sample_count = 1};
    record->values[0] = SAMPLE;
    assert_true(delivery_choose(&gpu, &record->dispatch));
    delivery_put(&gpu, record);
    free(record);
    return counts;
}

static void come_back(struct launch_counts *counts, uint64_t value)
{
    counts->count = 1;
    counts->values[0] = value;
    counts->has_returned = true;
    launch_counts_release(counts);
}

static void a_row_waits_for_its_launch_but_not_for_ever_and_holds_no_other_up(void **state)
{
    (void)state;
    struct launch_counts *stuck = finish_early(10, false), *slow = finish_early(11, false);
    delivery_flush(10);
    assert_int_equal(row_count, 0);
    come_back(slow, 500);
    come_back(finish_early(12, true), 600);
    assert_int_equal(deliveries.parked, 1);
    delivery_flush(11);
    come_back(stuck, 700);

    const uint64_t expected[][2] = {{11, 500}, {12, NO_COUNT}, {10, NO_COUNT}};
    assert_int_equal(row_count, COUNT_OF(expected));
    assert_memory_equal(rows, expected, sizeof expected);
    assert_int_equal(deliveries.parked, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_waits_for_its_launch_but_not_for_ever_and_holds_no_other_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
