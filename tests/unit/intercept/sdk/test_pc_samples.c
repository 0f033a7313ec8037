/* The library's side of sampling, with this test in the place of the SDK. */
#include "common/memory.h"
#include "common/settings.h"
#include "common/text.h"
#include "intercept/sdk/sampled_code.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <unistd.h>

enum { NODE = 2, DEAF_NODE = 3, GPU_BUFFER_SAMPLES = 32768 };

/* What the GPU holds: it comes out only in a flush. */
static const struct sdk_sample *_Atomic held;
static size_t held_count;

static const char *start(void)
{
    return NULL;
}

static bool has_stopped;

static void stop_sampling(void)
{
    has_stopped = true;
}

static const char *flush(uint32_t node)
{
    const struct sdk_sample *samples = atomic_exchange(&held, NULL);
    if (samples)
        samples_listener()->sampled(node, samples, held_count, 0);
    return NULL;
}

static void hold(const struct sdk_sample *samples, size_t count)
{
    held_count = count;
    held = samples;
}

static int begin(void **state)
{
    (void)state;
    static const struct sdk_plugin plugin = {
        .start_sampling = start, .stop_sampling = stop_sampling, .flush_samples = flush};
    SCOPED(settings) settings = {0};
    settings_set(&settings, SETTING_PC_SAMPLING, "1", NULL);
    samples_prepare(&settings);
    samples_listener()->configured(&(struct sdk_sampling){NODE, 1, NULL, true, "cycles", 256, 1000000});
    samples_listener()->configured(&(struct sdk_sampling){.node = DEAF_NODE, .failure = "it is deaf"});
    samples_start(&plugin, false);
    return 0;
}

static void sample_batch_destroy(struct sample_batch *batch)
{
    for (size_t i = 0; i < batch->code_count; i++)
        sampled_code_unmap(&batch->code[i]);
    free(batch->code);
    free(batch->gpus);
    free(batch->sums);
    problems_destroy(&batch->problems);
}

static void assert_rows(const struct sample_batch *batch, const char *expected)
{
    SCOPED(text) rows = {0};
    for (size_t i = 0; i < batch->sum_count; i++) {
        const struct sample_sum *sum = &batch->sums[i];
        text_format(&rows, "%" PRIu64 ",%" PRIu64 ",%#" PRIx64 ",%s,%" PRIu64 ",%d\n", sum->dispatch_id, sum->code,
                    sum->address, sum->state, sum->samples, sum->completes);
    }
    assert_string_equal(text_string(&rows), expected);
}

static void samples_are_added_up_for_chosen_dispatches_once_they_have_ended(void **state)
{
    (void)state;
    static const char issued[] = "issued";
    static const struct sdk_sample samples[] = {{11, 1, 0x10, issued}, {12, 1, 0x10, issued}, {11, 1, 0x10, "waitcnt"},
                                                {11, 1, 0x10, issued}, {13, 1, 0x20, issued}, {11, 0, 0x7f00, issued}};
    char bytes[] = "code in memory";
    samples_listener()->loaded(&(struct sdk_code){1, 0x1000, "memory://1#offset=0x1&size=15", bytes, sizeof bytes});
    samples_listener()->loaded(&(struct sdk_code){2, 0, NULL, bytes, sizeof bytes});
    memset(bytes, 0, sizeof bytes);
    samples_expect(13, 7, NODE);
    samples_expect(11, 5, NODE);
    samples_expect(14, 8, NODE);
    hold(samples, COUNT_OF(samples));
    samples_see_end(12);
    samples_see_end(11);
    samples_drain();
    samples_see_end(14);
    samples_drain();

    SCOPED(sample_batch) batch = samples_take();
    assert_rows(&batch, "5,1,0x1010,issued,2,0\n5,1,0x1010,waitcnt,1,0\n5,0,0,issued,1,1\n8,0,0,,0,1\n");
    assert_int_equal(batch.code_count, 1);
    assert_string_equal(batch.code[0].mapping, "code in memory");
    assert_string_equal(batch.gpus[0].method, "stochastic");

    samples_see_end(13);
    samples_drain();
    SCOPED(sample_batch) later = samples_take();
    assert_rows(&later, "7,1,0x1020,issued,1,1\n");
}

static void a_code_object_outlasts_its_file(void **state)
{
    (void)state;
    char path[] = "/tmp/code object XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(pwrite(file, "..inner..", 9, 5000), 9);
    close(file);
    OWNED char *uri = format_string("file:///tmp/code%%20object%%20%s#offset=5002&size=0x5", strrchr(path, ' ') + 1);
    OWNED struct kept_code *kept = kept_code_create(&(struct sdk_code){.number = 3, .uri = uri});
    unlink(path);
    assert_int_equal(kept->code.size, 5);
    assert_memory_equal((char *)kept->code.mapping + kept->code.skipped, "inner", 5);
    sampled_code_unmap(&kept->code);
}

static void a_full_buffer_leaves_its_dispatches_incomplete(void **state)
{
    (void)state;
    static struct sdk_sample samples[GPU_BUFFER_SAMPLES];
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        samples[i] = (struct sdk_sample){20, .state = ""};
    samples_expect(20, 9, NODE);
    hold(samples, COUNT_OF(samples));
    samples_see_end(20);
    samples_drain();
    SCOPED(sample_batch) batch = samples_take();
    assert_rows(&batch, "9,0,0,,32768,0\n");
    assert_contains(batch.problems.items[0].text, "raise --pc-interval");
}

static void nothing_is_claimed_for_a_gpu_that_is_not_sampled_or_after_the_stop(void **state)
{
    (void)state;
    samples_expect(30, 10, DEAF_NODE);
    samples_see_end(30);
    samples_stop();
    assert_true(has_stopped);
    samples_expect(31, 11, NODE);
    samples_see_end(31);
    samples_drain();
    SCOPED(sample_batch) batch = samples_take();
    assert_int_equal(batch.sum_count, 0);
    assert_contains(batch.problems.items[0].text, "no PC samples on GPU_ID 3: it is deaf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_added_up_for_chosen_dispatches_once_they_have_ended),
        cmocka_unit_test(a_code_object_outlasts_its_file),
        cmocka_unit_test(a_full_buffer_leaves_its_dispatches_incomplete),
        cmocka_unit_test(nothing_is_claimed_for_a_gpu_that_is_not_sampled_or_after_the_stop),
    };
    return cmocka_run_group_tests(tests, begin, NULL);
}
