/* While work is on the GPU the collector polls, with naps that shorten when the GPU had to wait for it and lengthen
 * when not. That costs no interrupt for a dispatch, and does not spin as the runtime's own waits do. With nothing to do
 * it sleeps until the next packet has the GPU wake it. */
#include "intercept/hsa/collector.h"

#include <string.h>
#include <sys/prctl.h>

#include <hsa/amd_hsa_signal.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/board.h"
#include "intercept/host/delivery.h"
#include "intercept/host/traced_copy.h"
#include "intercept/hsa/copies.h"
#include "intercept/hsa/replayer.h"
#include "intercept/hsa/rows.h"
#include "intercept/hsa/turns.h"
#include "intercept/thread.h"

static const uint64_t shortest_nap = 20 * MICROSECOND;
static const uint64_t usual_nap = MILLISECOND;
static const uint64_t longest_nap = 10 * MILLISECOND;
static const uint64_t idle_before_sleep = 20 * MILLISECOND;
static const uint64_t launch_patience = 5 * SECOND;
static const uint64_t launch_patience_at_end = 50 * MILLISECOND;

/* A nap grows by this part of itself, which bounds the share of a kernel's time that a late handover adds. */
enum { NAP_GROWTH = 16, QUIET_TO_NAP = 64 };

static struct {
    pthread_mutex_t lock; /* Held during a sweep, so that no queue goes away under it. */
    pthread_t thread;
    hsa_signal_t alarm;
    atomic_bool is_running, must_stop, is_exiting;
    atomic_int drains;
    _Atomic uint64_t sweeps, abandoned;
} collector = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Every launch writes it, so it has a cache line to itself. */
static struct {
    _Alignas(64) _Atomic uint64_t rows;
} expected;

struct sweep {
    enum urgency urgency;
    bool collected;
};

static void warn_of_waiting(struct kernel *kernel)
{
    kernel->was_let_past = true;
    intercept_callbacks.warn(
        "%.200s did not finish while it had the GPU to itself, and may wait for another kernel; the kernels "
        "held back were let through, and their rows are flagged overlapped, with empty GPU counters. To avoid "
        "the wait, name both in --exclude-kernels",
        kernel->name);
}

static struct queue *first_queue(struct hsa_gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    struct queue *queue = gpu->queues;
    pthread_mutex_unlock(&gpu->lock);
    return queue;
}

static void sweep_gpu(struct hsa_gpu *gpu, struct sweep *sweep)
{
    /* New queues go in at the front, so the rest of the list holds still. */
    struct queue *queues = first_queue(gpu);
    for (struct queue *queue = queues; queue; queue = queue->next) {
        if (queue->relay)
            relay_send(queue->relay, NULL, 0);
        bool has_detoured = detours_advance(queue);
        struct harvest harvest = rows_collect(queue);
        sweep->collected |= harvest.entries > 0;
        if (harvest.released_signal || has_detoured)
            sweep->urgency = URGENCY_HANDOVER;
        /* With a longer nap, the program would wait for room that the GPU has long made. */
        else if (harvest.entries >= queue->capacity / 2 && sweep->urgency == URGENCY_NONE)
            sweep->urgency = URGENCY_SLOTS;
    }
    if (!queues && !gpu->takes_turns)
        return;

    if (copies_advance())
        sweep->urgency = URGENCY_HANDOVER;
    uint64_t now = clock_now();
    pthread_mutex_lock(&gpu->lock);
    struct kernel *stuck = turns_watch(gpu, now);
    enum urgency urgency = turns_admit(gpu, now);
    pthread_mutex_unlock(&gpu->lock);
    sweep->urgency = urgency > sweep->urgency ? urgency : sweep->urgency;
    if (stuck && !stuck->was_let_past)
        warn_of_waiting(stuck);
}

static struct sweep sweep_all(void)
{
    struct sweep sweep = {0};
    pthread_mutex_lock(&collector.lock);
    for (size_t i = 0; i < hsa_gpu_count; i++)
        sweep_gpu(&hsa_gpus[i], &sweep);
    if (replayer_advance_copies())
        sweep.urgency = URGENCY_HANDOVER;
    sweep.collected |= copies_collect();
    if (deliveries.parked > 0)
        delivery_flush(clock_now() - (collector.drains > 0 ? launch_patience_at_end : launch_patience));
    pthread_mutex_unlock(&collector.lock);
    collector.sweeps++;
    return sweep;
}

/* If nothing is on its way, has every queue sound the alarm with its next tracked packet. */
static bool arm_if_idle(struct hsa_gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    bool is_idle = !gpu->takes_turns || board_is_idle(gpu->shared.board);
    for (struct queue *queue = gpu->queues; queue; queue = queue->next)
        is_idle &= queue->collected == queue->submitted;
    for (struct queue *queue = gpu->queues; queue && is_idle; queue = queue->next)
        queue->needs_alarm = true;
    pthread_mutex_unlock(&gpu->lock);
    return is_idle;
}

static bool sleep_if_idle(void)
{
    /* Without an interrupt behind the signal, as under HSA_ENABLE_INTERRUPT=0, the runtime would wait by spinning. */
    if (((const amd_signal_t *)(uintptr_t)collector.alarm.handle)->event_mailbox_ptr == 0)
        return false;
    hsa_signal_value_t before = hsa.signal_load_scacquire(collector.alarm);
    for (size_t i = 0; i < hsa_gpu_count; i++) {
        if (!arm_if_idle(&hsa_gpus[i]))
            return false;
    }
    if (copies_are_pending() || replayer_has_copies() || deliveries.parked > 0)
        return false;
    if (!collector.must_stop)
        hsa.signal_wait_scacquire(collector.alarm, HSA_SIGNAL_CONDITION_NE, before, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
    return true;
}

static uint64_t next_nap(uint64_t nap, enum urgency urgency, uint64_t quiet)
{
    if (urgency == URGENCY_HANDOVER)
        return shortest_nap;
    if (urgency == URGENCY_SLOTS)
        return nap / 2 > shortest_nap ? nap / 2 : shortest_nap;
    uint64_t limit = quiet / QUIET_TO_NAP < longest_nap ? quiet / QUIET_TO_NAP : longest_nap;
    limit = limit > usual_nap ? limit : usual_nap;
    nap += nap / NAP_GROWTH;
    return nap < limit ? nap : limit;
}

static void *run(void *unused)
{
    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    uint64_t nap = usual_nap;
    uint64_t last_busy = 0;
    while (!collector.must_stop) {
        struct sweep sweep = sweep_all();
        uint64_t now = clock_now();
        if (sweep.collected || sweep.urgency != URGENCY_NONE)
            last_busy = now;
        if (now - last_busy >= idle_before_sleep && sleep_if_idle()) {
            last_busy = clock_now();
            nap = usual_nap / NAP_GROWTH;
            continue;
        }
        nap = next_nap(nap, sweep.urgency, now - last_busy);
        clock_nap(nap);
    }
    for (struct hsa_gpu *gpu = hsa_gpus; gpu < hsa_gpus + hsa_gpu_count; gpu++) {
        pthread_mutex_lock(&gpu->lock);
        board_leave(gpu->takes_turns ? gpu->shared.board : NULL);
        pthread_mutex_unlock(&gpu->lock);
    }
    return unused;
}

static bool start_thread(char **why)
{
    if (hsa.amd_signal_create(PROGRESS_AT_START, 0, NULL, 0, &collector.alarm) != HSA_STATUS_SUCCESS) {
        *why = copy_string("the runtime has no signal left");
        return false;
    }
    collector.must_stop = false;
    int error = start_quiet_thread(&collector.thread, "pmctap-collect", run, NULL);
    if (error != 0) {
        hsa.signal_destroy(collector.alarm);
        *why = format_string("cannot start a thread: %s; raise the limit on processes (ulimit -u)", strerror(error));
    }
    collector.is_running = error == 0;
    return error == 0;
}

bool collector_start(char **why)
{
    static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
    if (collector.is_running)
        return true;
    pthread_mutex_lock(&start_lock);
    bool runs = collector.is_running || start_thread(why);
    pthread_mutex_unlock(&start_lock);
    return runs;
}

void collector_stop(void)
{
    if (!collector.is_running)
        return;
    collector.must_stop = true;
    collector_wake();
    pthread_join(collector.thread, NULL);
    collector.is_running = false;
    hsa.signal_destroy(collector.alarm);
    delivery_flush(UINT64_MAX);
    traced_copies_flush();
}

void collector_add_queue(struct queue *queue)
{
    struct hsa_gpu *gpu = queue->gpu;
    pthread_mutex_lock(&gpu->lock);
    queue->next = gpu->queues;
    gpu->queues = queue;
    pthread_mutex_unlock(&gpu->lock);
}

static bool has_rows_left(struct queue *queue)
{
    pthread_mutex_lock(&queue->gpu->lock);
    bool has_rows = queue->slots_freed != queue->slots_taken;
    pthread_mutex_unlock(&queue->gpu->lock);
    return has_rows;
}

void collector_remove_queue(struct queue *queue)
{
    struct hsa_gpu *gpu = queue->gpu;
    if (has_rows_left(queue))
        collector_drain(DRAIN_FINISHED);
    pthread_mutex_lock(&collector.lock);
    replayer_leave(queue);
    /* The drain counts the rows of all queues, so others that are busy can end it before this one's are in. */
    while (rows_collect(queue).entries > 0)
        continue;
    pthread_mutex_lock(&gpu->lock);
    struct queue **link = &gpu->queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    collector.abandoned += rows_abandon(queue);
    pthread_mutex_unlock(&gpu->lock);
    pthread_mutex_unlock(&collector.lock);
}

bool collector_is_running(void)
{
    return collector.is_running;
}

void collector_wake(void)
{
    hsa.signal_subtract_screlease(collector.alarm, 1);
}

static bool admit_upload(struct hsa_gpu *gpu, uint64_t since)
{
    pthread_mutex_lock(&gpu->lock);
    bool is_admitted = turns_admit_upload(gpu, since, clock_now());
    pthread_mutex_unlock(&gpu->lock);
    /* It is the collector that shows other processes that we are alive, and gives the turn back. */
    collector_wake();
    return is_admitted;
}

void collector_make_way_for_upload(void)
{
    uint64_t since = clock_now();
    for (size_t i = 0; collector.is_running && i < hsa_gpu_count; i++) {
        struct hsa_gpu *gpu = &hsa_gpus[i];
        while (gpu->takes_turns && collector.is_running && !admit_upload(gpu, since))
            clock_nap(usual_nap / 4);
    }
}

hsa_signal_t collector_alarm(void)
{
    return collector.alarm;
}

void collector_expect_row(void)
{
    atomic_fetch_add_explicit(&expected.rows, 1, memory_order_relaxed);
}

/* Time spent waiting for the disk counts towards none of these. */
struct drain_limits {
    uint64_t standstill; /* With no row finishing. */
    uint64_t whole;
};

static const struct drain_limits drain_limits[] = {
    [DRAIN_FINISHED] = {200 * MILLISECOND, 2 * SECOND},
    [DRAIN_AT_EXIT] = {5 * SECOND, 30 * SECOND},
};

static uint64_t rows_settled(void)
{
    return deliveries.delivered + collector.abandoned + traced_copies_settled();
}

/* Returns whether the target was reached. */
static bool wait_for_rows(uint64_t target, struct drain_limits limits, bool is_exit)
{
    const uint64_t disk_patience = 60 * SECOND;
    uint64_t settled = rows_settled();
    uint64_t sweeps = collector.sweeps;
    uint64_t whole = 0;
    uint64_t standstill = 0;
    uint64_t on_disk = 0;
    for (uint64_t before = clock_now(); settled < target;) {
        clock_nap(100 * MICROSECOND);
        uint64_t step = clock_now() - before;
        before += step;
        if (deliveries.is_in_recorder) {
            on_disk += step;
        } else {
            whole += step;
            standstill += step;
        }
        if (rows_settled() != settled) {
            settled = rows_settled();
            sweeps = collector.sweeps;
            standstill = on_disk = 0;
        }
        if (is_exit && (standstill > limits.standstill / 2 || whole > limits.whole / 2))
            replayer_give_up();
        /* On a busy machine the collector may simply not have run yet. */
        bool has_looked = collector.sweeps >= sweeps + 2;
        if ((standstill > limits.standstill && has_looked) || whole > limits.whole || on_disk > disk_patience)
            return false;
    }
    return true;
}

void collector_drain(enum drain drain)
{
    /* An exit passes several points that drain, and must not wait for the same stuck kernel at each. */
    static atomic_bool gave_up_at_exit;
    bool is_exit = drain == DRAIN_AT_EXIT;
    if (is_exit)
        collector.is_exiting = true;
    if (!collector.is_running)
        return;
    collector.drains++;
    /* The packet that was to wake the collector may be stuck in its queue. */
    if (rows_settled() < expected.rows)
        collector_wake();
    if (!wait_for_rows(expected.rows, drain_limits[gave_up_at_exit ? DRAIN_FINISHED : drain], is_exit) && is_exit)
        gave_up_at_exit = true;
    collector.drains--;
}

bool collector_is_exiting(void)
{
    return collector.is_exiting;
}

void collector_after_fork(void)
{
    collector.is_running = false;
}
