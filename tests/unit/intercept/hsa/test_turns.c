/* Who gets the GPU when, with the time passed in and kernels that end when the test says so. */
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/board.h"
#include "intercept/hsa/replayer.h"
#include "intercept/hsa/turns.h"
#include "tests/unit/intercept/hsa/own_boards.h"
#include "tests/unit/unit.h"

enum { CAPACITY = 32, FOR_EVER = 1000000, KEPT = -1 };

const struct intercept_callbacks intercept_callbacks;

static const uint64_t tick = 10 * MILLISECOND;
static uint64_t now = SECOND;

struct stream {
    struct queue queue;
    struct entry entries[CAPACITY];
    int64_t progress;
};

/* Two streams of one process, or of two. */
static struct {
    struct hsa_gpu gpus[2];
    struct stream first, second;
    bool first_is_stopped;
} world;

static const struct entry *replayed;

bool replayer_keeps_back(const struct hsa_gpu *gpu, const struct entry *head)
{
    (void)gpu, (void)head;
    return false;
}

void replayer_begin(struct queue *queue, struct entry *entry, hsa_signal_t gate)
{
    (void)queue, (void)gate;
    replayed = entry;
}

static hsa_signal_value_t load_signal(hsa_signal_t signal)
{
    return *(const int64_t *)(uintptr_t)signal.handle;
}

static void ignore_store(hsa_signal_t signal, hsa_signal_value_t value)
{
    (void)signal, (void)value;
}

static void add_stream(struct stream *stream, struct hsa_gpu *gpu)
{
    stream->progress = PROGRESS_AT_START;
    stream->queue = (struct queue){.gpu = gpu,
                                   .entries = stream->entries,
                                   .capacity = CAPACITY,
                                   .grown_from = UINT64_MAX,
                                   .slots = {.count = CAPACITY, .window_count = CAPACITY},
                                   .progress = {(uintptr_t)&stream->progress},
                                   .next = gpu->queues};
    gpu->queues = &stream->queue;
    gpu->takes_turns = true;
}

static void sweep(void)
{
    now += tick;
    for (size_t i = world.first_is_stopped; i < COUNT_OF(world.gpus); i++) {
        turns_watch(&world.gpus[i], now);
        turns_admit(&world.gpus[i], now);
    }
}

static void begin(bool is_two_processes)
{
    memset(&world, 0, sizeof world);
    hsa.signal_load_scacquire = load_signal;
    hsa.signal_store_screlease = ignore_store;
    uint64_t key = clock_now();
    for (size_t i = 0; is_two_processes && i < COUNT_OF(world.gpus); i++)
        assert_non_null(world.gpus[i].shared.board = board_open(key));
    doom_own_boards();
    add_stream(&world.first, &world.gpus[0]);
    add_stream(&world.second, &world.gpus[is_two_processes]);
    sweep();
}

static void end(void)
{
    for (size_t i = 0; i < COUNT_OF(world.gpus); i++) {
        board_leave(world.gpus[i].shared.board);
        board_close(world.gpus[i].shared.board);
    }
}

static struct entry *launch_polling(struct stream *stream, struct kernel *kernel, bool is_counted, bool may_poll)
{
    struct queue *queue = &stream->queue;
    struct entry *entry = queue_entry(queue, queue->submitted);
    *entry = (struct entry){.handled = queue->submitted + 1,
                            .is_dispatch = true,
                            .is_counted = is_counted,
                            .may_poll = may_poll,
                            .done_mark = ++queue->marks_written,
                            .dispatch.kernel = kernel};
    turns_place(queue, 0, now);
    queue->submitted++;
    return entry;
}

static struct entry *launch(struct stream *stream, struct kernel *kernel, bool is_counted)
{
    return launch_polling(stream, kernel, is_counted, false);
}

static bool runs(const struct stream *stream)
{
    return stream->queue.admitted == stream->queue.submitted;
}

static void finish(struct stream *stream)
{
    assert_true(runs(stream));
    stream->progress--;
    stream->queue.collected++;
    stream->queue.gates_closed = stream->queue.gates_opened;
    sweep();
    sweep();
}

static bool is_clean(const struct stream *stream, const struct entry *entry)
{
    return !entry->is_spoiled && !entry->is_disturbed && entry->dispatch.flags == 0 &&
           !board_was_disturbed(stream->queue.gpu->shared.board, entry->board_stamp);
}

/* All in milliseconds. The kernel ends after `lasts`, or if that is FOR_EVER, `after` the other was let in. */
struct round {
    int lasts, after;
    int let_in_at;
};

struct story {
    const char *name;
    bool polls, shares_memory;
    struct round rounds[5];
};

static void play(const struct story *story, const struct round *round, struct kernel *kernel)
{
    static struct kernel other;
    static _Alignas(4096) char pages[2][4096];
    const void *arguments[] = {pages[0], story->shares_memory ? pages[0] + 4 : pages[1]};
    struct entry *holder = launch(&world.first, kernel, true);
    struct entry *waiter = launch(&world.second, &other, true);
    holder->may_poll = story->polls;
    holder->arguments = (struct kernel_arguments){(uintptr_t)&arguments[0], sizeof arguments[0]};
    waiter->arguments = (struct kernel_arguments){(uintptr_t)&arguments[1], sizeof arguments[1]};
    int let_in_at = KEPT;
    for (int time = 0, lasts = round->lasts; time < lasts; time += tick / MILLISECOND) {
        sweep();
        if (let_in_at == KEPT && runs(&world.second)) {
            let_in_at = time;
            lasts = lasts == FOR_EVER ? time + round->after : lasts;
        }
    }
    if ((let_in_at == KEPT) != (round->let_in_at == KEPT) || abs(let_in_at - round->let_in_at) > 100)
        fail_msg("%s, round %td: let in at %d, not %d", story->name, round - story->rounds, let_in_at,
                 round->let_in_at);
    assert_int_equal(is_clean(&world.first, holder), let_in_at == KEPT);
    finish(&world.first);
    assert_int_equal(is_clean(&world.second, waiter), let_in_at == KEPT);
    finish(&world.second);
}

static void tell(const struct story *story, bool is_two_processes)
{
    struct kernel kernel = {0};
    begin(is_two_processes);
    for (size_t i = 0; i < COUNT_OF(story->rounds) && story->rounds[i].lasts > 0; i++)
        play(story, &story->rounds[i], &kernel);
    end();
}

static void patience_is_the_same_for_a_queue_and_for_a_process(void **state)
{
    (void)state;
    const struct story stories[] = {
        {"a minute", false, true, {{60000, 0, KEPT}, {300, 0, KEPT}, {60000, 0, KEPT}}},
        {"polling for the host", true, false, {{3100, 0, KEPT}, {700, 0, KEPT}, {60000, 0, KEPT}}},
        {"slower than all patience", false, false, {{100000, 0, 70000}, {100000, 0, KEPT}, {190000, 0, KEPT}}},
        {"slow, and taken for a waiter", false, false, {{71000, 0, 70000}, {71000, 0, 2020}, {71000, 0, KEPT}}},
        {"waiting without a sign", true, false, {{FOR_EVER, 0, 70000}, {FOR_EVER, 100, 20}, {FOR_EVER, 0, 220}}},
    };
    for (size_t i = 0; i < COUNT_OF(stories); i++) {
        tell(&stories[i], false);
        tell(&stories[i], true);
    }
}

static void a_kernel_that_polls_memory_of_the_one_held_back_is_waited_for_less(void **state)
{
    (void)state;
    const struct story stories[] = {
        {"a pair", true, true, {{FOR_EVER, 0, 3000}, {FOR_EVER, 0, 20}, {FOR_EVER, 0, 20}}},
        {"a pair with work to do",
         true,
         true,
         {{FOR_EVER, 900, 3000}, {FOR_EVER, 900, 7800}, {FOR_EVER, 900, 1820}, {FOR_EVER, 900, 1820}}},
        {"slow all the same", true, true, {{60000, 0, 3000}, {500, 0, KEPT}, {60000, 0, KEPT}}},
    };
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        tell(&stories[i], false);
}

static void only_uncounted_kernels_share_the_gpu(void **state)
{
    (void)state;
    struct kernel kernel = {0};
    for (unsigned ways = 0; ways < 8; ways++) {
        begin(ways & 4);
        launch(&world.first, &kernel, ways & 1);
        launch(&world.second, &kernel, ways & 2);
        sweep();
        assert_int_equal(runs(&world.second), (ways & 3) == 0);
        finish(&world.first);
        assert_true(runs(&world.second));
        end();
    }
}

static void a_busy_process_gives_way_to_one_that_waits(void **state)
{
    (void)state;
    struct kernel kernel = {0};
    begin(true);
    launch(&world.first, &kernel, true);
    launch(&world.second, &kernel, true);
    sweep();
    launch(&world.first, &kernel, true);
    world.first.progress--;
    sweep();
    assert_true(runs(&world.second));
    assert_false(runs(&world.first));
    end();
}

static void uncounted_kernels_go_ahead_of_another_process_only_while_one_may_wait_for_them(void **state)
{
    (void)state;
    struct kernel kernel = {0};
    for (int polls = 0; polls < 2; polls++) {
        begin(true);
        launch_polling(&world.first, &kernel, false, polls);
        launch(&world.second, &kernel, true);
        sweep();
        launch(&world.first, &kernel, false);
        assert_int_equal(runs(&world.first), polls);
        end();
    }
}

static void nobody_waits_for_an_inactive_queue(void **state)
{
    (void)state;
    struct kernel kernel = {0};
    for (int is_two_processes = 0; is_two_processes < 2; is_two_processes++) {
        begin(is_two_processes);
        launch(&world.first, &kernel, true);
        const struct entry *entry = launch(&world.second, &kernel, true);
        world.first.queue.is_inactive = true;
        sweep();
        assert_true(runs(&world.second) && is_clean(&world.second, entry));
        end();
    }
}

static void a_stopped_process_is_passed_and_flags_only_if_it_had_a_kernel_running(void **state)
{
    (void)state;
    enum { IDLE, WAITING, RUNNING };
    struct kernel kernel = {0};
    for (int was = IDLE; was <= RUNNING; was++) {
        begin(true);
        if (was == WAITING)
            launch(&world.second, &kernel, true);
        const struct entry *stopped = was == IDLE ? NULL : launch(&world.first, &kernel, true);
        world.first_is_stopped = true;
        if (was == WAITING)
            finish(&world.second);
        const struct entry *entry = launch(&world.second, &kernel, true);
        for (uint64_t until = now + SECOND; now < until;)
            sweep();
        assert_true(runs(&world.second));
        assert_int_equal(is_clean(&world.second, entry), was != RUNNING);
        assert_true(was != RUNNING || !is_clean(&world.first, stopped));
        end();
    }
}

static void a_copy_flags_the_kernels_that_it_meets_and_no_others(void **state)
{
    (void)state;
    struct kernel kernel = {0};
    for (int is_two_processes = 0; is_two_processes < 2; is_two_processes++) {
        begin(is_two_processes);
        const struct entry *before = launch(&world.first, &kernel, true);
        turns_begin_unseen(world.second.queue.gpu);
        assert_false(is_clean(&world.first, before));
        finish(&world.first);
        const struct entry *during = launch(&world.first, &kernel, true);
        turns_end_unseen(world.second.queue.gpu);
        assert_false(is_clean(&world.first, during));
        finish(&world.first);
        assert_true(is_clean(&world.first, launch(&world.first, &kernel, true)));
        end();
    }
}

static void an_upload_waits_for_a_slow_kernel_but_not_long_for_one_that_polls(void **state)
{
    (void)state;
    struct kernel kernel = {0};
    for (int polls = 0; polls < 2; polls++) {
        begin(false);
        struct entry *entry = launch(&world.first, &kernel, true);
        entry->may_poll = polls;
        assert_false(turns_admit_upload(&world.gpus[0], now, now + SECOND / 2));
        assert_int_equal(turns_admit_upload(&world.gpus[0], now, now + 60 * SECOND), polls);
        assert_int_equal(is_clean(&world.first, entry), !polls);
        end();
    }
}

static void nothing_is_let_past_a_kernel_between_its_first_run_and_the_end_of_its_replay(void **state)
{
    (void)state;
    for (int is_two_processes = 0; is_two_processes <= 1; is_two_processes++) {
        struct kernel waiter = {.is_waiter = true}, other = {0};
        struct queue *queue = &world.first.queue;
        begin(is_two_processes);
        struct entry *held = queue_entry(queue, 0);
        *held = (struct entry){.handled = 1,
                               .is_dispatch = true,
                               .is_counted = true,
                               .is_held = true,
                               .done_mark = 2,
                               .dispatch.kernel = &waiter};
        turns_place(queue, 1, now);
        queue->submitted++;
        world.first.progress--;
        sweep();
        assert_ptr_equal(replayed, held);
        world.first.progress--;
        launch(&world.second, &other, false);
        turns_begin_unseen(queue->gpu);
        turns_end_unseen(queue->gpu);
        for (uint64_t start = now; now < start + 100 * SECOND;)
            sweep();
        assert_false(runs(&world.second));
        assert_true(is_clean(&world.first, held));
        finish(&world.first);
        assert_true(runs(&world.second));
        end();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patience_is_the_same_for_a_queue_and_for_a_process),
        cmocka_unit_test(a_kernel_that_polls_memory_of_the_one_held_back_is_waited_for_less),
        cmocka_unit_test(only_uncounted_kernels_share_the_gpu),
        cmocka_unit_test(a_busy_process_gives_way_to_one_that_waits),
        cmocka_unit_test(uncounted_kernels_go_ahead_of_another_process_only_while_one_may_wait_for_them),
        cmocka_unit_test(nobody_waits_for_an_inactive_queue),
        cmocka_unit_test(a_stopped_process_is_passed_and_flags_only_if_it_had_a_kernel_running),
        cmocka_unit_test(a_copy_flags_the_kernels_that_it_meets_and_no_others),
        cmocka_unit_test(an_upload_waits_for_a_slow_kernel_but_not_long_for_one_that_polls),
        cmocka_unit_test(nothing_is_let_past_a_kernel_between_its_first_run_and_the_end_of_its_replay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
