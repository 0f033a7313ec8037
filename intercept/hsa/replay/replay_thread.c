/* The thread that replays, what it has learnt of each kernel, and the row that comes of a replay. */
#include <string.h>
#include <sys/prctl.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "counters/plan/whole_pass.h"
#include "intercept/hsa/gpu_times.h"
#include "intercept/hsa/replay/attempt.h"
#include "intercept/hsa/replay/host_writes.h"
#include "intercept/hsa/replay/memory_hooks.h"
#include "intercept/hsa/replay/module_hooks.h"
#include "intercept/hsa/replay/stage.h"
#include "intercept/hsa/replay/stash_copies.h"
#include "intercept/hsa/replay/traffic.h"
#include "intercept/hsa/replayer.h"
#include "intercept/thread.h"

enum {
    /* After so many refusals in a row, a kernel is tried ever more seldom. One that took seconds counts for all. */
    PATIENT_TRIES = 8,
};

/* In case the thread that waits is one which the replay needs. */
static const uint64_t room_patience = 60 * SECOND;

struct replay_history {
    uint64_t refusals; /* In a row. */
    uint64_t next_try; /* When they have become so many. */
    enum refusal last;
    bool was_replayed;
    uint32_t explained; /* A bit for each refusal that has had its message. */
};

static struct {
    pthread_mutex_t lock; /* Taken after a GPU's. */
    pthread_cond_t has_work;
    pthread_t thread;
    atomic_bool is_running;
    bool must_stop;
    struct replay_attempt attempt;
    const struct queue *_Atomic busy_with;
    atomic_uint room_wanted; /* By so many allocations, during which no replay begins. */
    _Atomic uint64_t room_asked, room_given;
    atomic_bool has_given_up;
    struct attempt_signs signs;
    struct string_map histories;
} replayer = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

/* With the lock held. */
static struct replay_history *history_of(const struct kernel *kernel)
{
    uintptr_t key = (uintptr_t)kernel;
    struct string_map_entry *entry = string_map_insert(&replayer.histories, &key, sizeof key, NULL);
    return entry->pointer = entry->pointer ? entry->pointer : allocate(1, sizeof(struct replay_history));
}

static void learn(struct replay_history *history, enum refusal refusal, bool was_tried)
{
    bool took_long = refusal == REFUSAL_NEVER_QUIET || refusal == REFUSAL_WAITS || refusal == REFUSAL_NO_END ||
                     refusal == REFUSAL_TOO_MUCH_TO_CHECK;
    history->last = refusal;
    history->was_replayed = refusal == REFUSAL_NONE;
    history->refusals = refusal == REFUSAL_NONE ? 0 : history->refusals + 1;
    if (was_tried)
        history->next_try = took_long                           ? PATIENT_TRIES * PATIENT_TRIES * history->refusals
                            : history->refusals < PATIENT_TRIES ? 0
                                                                : 2 * history->refusals;
}

/* With the lock held, which it lets go of meanwhile. */
static void serve(struct replay_attempt attempt)
{
    struct replay_order *order = attempt.entry->replay;
    struct replay_history *history = history_of(attempt.entry->dispatch.kernel);
    bool is_tried = history->refusals >= history->next_try && !replayer.has_given_up && replayer.room_wanted == 0;
    order->refusal = replayer.has_given_up  ? REFUSAL_ENDING
                     : replayer.room_wanted ? REFUSAL_ROOM_WANTED
                                            : history->last;
    pthread_mutex_unlock(&replayer.lock);
    if (is_tried)
        order->refusal = attempt_replay(&attempt);
    else
        attempt_skip(&attempt);
    pthread_mutex_lock(&replayer.lock);
    order->is_replayed = is_tried && order->refusal == REFUSAL_NONE;
    learn(history, order->refusal, is_tried);
    order->has_finished = true;
    replayer.busy_with = NULL;
}

static void give_memory_back(void)
{
    stage_close_all();
    stash_give_back();
    stash_end_copies();
}

static void *run(void *unused)
{
    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    pthread_mutex_lock(&replayer.lock);
    while (!replayer.must_stop) {
        uint64_t asked = replayer.room_asked;
        if (replayer.busy_with) {
            serve(replayer.attempt);
        } else if (replayer.room_given < asked) {
            pthread_mutex_unlock(&replayer.lock);
            give_memory_back();
            pthread_mutex_lock(&replayer.lock);
            replayer.room_given = asked;
        } else {
            pthread_cond_wait(&replayer.has_work, &replayer.lock);
        }
    }
    pthread_mutex_unlock(&replayer.lock);
    return unused;
}

static void make_room(bool is_wanted)
{
    replayer.room_wanted += is_wanted ? 1 : -1;
    if (!is_wanted || !replayer.is_running)
        return;
    pthread_mutex_lock(&replayer.lock);
    uint64_t asked = ++replayer.room_asked;
    replayer.signs.stop = REFUSAL_ROOM_WANTED;
    pthread_cond_signal(&replayer.has_work);
    pthread_mutex_unlock(&replayer.lock);
    for (uint64_t nap = 0, waited = 0; replayer.room_given < asked && waited < room_patience; waited += nap)
        clock_nap_longer(&nap);
}

void replayer_add_hooks(struct hsa_functions *hooks)
{
    if (!intercept_callbacks.options()->replays_kernels)
        return;
    replayer.must_stop = false;
    int error = start_quiet_thread(&replayer.thread, "pmctap-replay", run, NULL);
    replayer.is_running = error == 0;
    if (error != 0) {
        intercept_callbacks.warn("no kernel is replayed, and the passes rotate: cannot start a thread: %s; raise the "
                                 "limit on processes (ulimit -u)",
                                 strerror(error));
        return;
    }
    ledger_clear();
    memory_hooks_add(hooks, make_room);
    module_hooks_add(hooks);
    traffic_add_hooks(hooks);
    host_writes_add_hooks(hooks);
}

void replayer_stop(void)
{
    if (!replayer.is_running)
        return;
    pthread_mutex_lock(&replayer.lock);
    replayer.must_stop = true;
    pthread_cond_signal(&replayer.has_work);
    pthread_mutex_unlock(&replayer.lock);
    pthread_join(replayer.thread, NULL);
    replayer.is_running = false;
    give_memory_back();
    traffic_forget();
}

static enum refusal refusal_at_sight(const struct queue *queue, const struct entry *entry)
{
    if (queue->request.type == HSA_QUEUE_TYPE_COOPERATIVE)
        return REFUSAL_COOPERATIVE;
    if (queue->is_joined)
        return REFUSAL_OTHER_TOOL;
    if (entry->is_diverted)
        return REFUSAL_OVERLAPS;
    return entry->dispatch.registers.wave_size == 0 ? REFUSAL_UNKNOWN_CODE : REFUSAL_NONE;
}

void replayer_order(struct queue *queue, struct entry *entry, const struct aql_packet *packet)
{
    if (!replayer.is_running)
        return;
    /* Each queue's arguments come from a few large pieces. */
    if (entry->arguments.address / PAGE_BYTES != queue->arguments_page)
        ledger_mark(entry->arguments.address, 1, EXTENT_ARGUMENTS);
    queue->arguments_page = entry->arguments.address / PAGE_BYTES;
    if (!entry->is_counted)
        return;
    entry->replay = allocate(1, sizeof *entry->replay);
    entry->replay->packet = *packet;
    entry->replay->refusal = refusal_at_sight(queue, entry);
    entry->is_held = entry->replay->refusal == REFUSAL_NONE && !entry->dispatch.is_spare;
}

bool replayer_keeps_back(const struct hsa_gpu *gpu, const struct entry *head)
{
    const struct hsa_gpu *sole_gpu = replayer.signs.sole_gpu;
    bool waits = (sole_gpu && sole_gpu != gpu) || (head->is_held && (replayer.busy_with || replayer.room_wanted > 0));
    if (waits)
        replayer.signs.keeps_others_back = true;
    return waits;
}

void replayer_begin(struct queue *queue, struct entry *entry, hsa_signal_t gate)
{
    queue->is_being_saved = true;
    pthread_mutex_lock(&replayer.lock);
    replayer.signs.keeps_others_back = false;
    replayer.signs.stop = REFUSAL_NONE;
    replayer.attempt = (struct replay_attempt){queue, entry, gate, .signs = &replayer.signs};
    replayer.busy_with = queue;
    pthread_cond_signal(&replayer.has_work);
    pthread_mutex_unlock(&replayer.lock);
}

bool replayer_has_finished(const struct entry *entry)
{
    return entry->replay->has_finished;
}

void replayer_leave(const struct queue *queue)
{
    for (uint64_t nap = 0; replayer.busy_with == queue; clock_nap_longer(&nap))
        replayer.signs.stop = REFUSAL_ENDING;
}

void replayer_give_up(void)
{
    replayer.has_given_up = true;
    replayer.signs.stop = REFUSAL_ENDING;
}

static void add_later_runs(const struct source_gpu *gpu, const struct replay_order *order, struct measurement *record)
{
    uint64_t *samples = order->samples;
    for (size_t pass = 0; pass < record->dispatch.pass; pass++)
        samples += gpu->passes[pass]->sample_count;
    memcpy(samples, record->values, record->sample_count * sizeof *samples);
    record->sample_count = gpu->first_of_whole[gpu->whole_pass->event_count];
    memcpy(record->values, order->samples, record->sample_count * sizeof *samples);
    record->dispatch.pass = pass_of_replay(gpu);
    if (order->runs_differ || !whole_pass_agrees(gpu->whole_pass, record->values, gpu->first_of_whole))
        record->dispatch.flags |= FLAG_PASSES_DIFFER;
    struct gpu_times times =
        gpu_times_fit(order->time.start, order->time.end, record->dispatch.dispatch_ns, record->complete_ns);
    record->start_ns = times.start_ns;
    record->end_ns = times.end_ns;
    record->dispatch.flags |= times.is_skewed ? FLAG_CLOCK_SKEW : 0;
    record->complete_ns = record->end_ns > record->complete_ns ? record->end_ns : record->complete_ns;
}

void replayer_conclude(const struct queue *queue, struct entry *entry, struct measurement *record)
{
    const struct source_gpu *gpu = &queue->gpu->shared;
    const struct replay_order *order = entry->replay;
    pthread_mutex_lock(&replayer.lock);
    struct replay_history *history = history_of(entry->dispatch.kernel);
    bool is_superfluous = entry->dispatch.is_spare && history->was_replayed;
    bool explains = order->refusal != REFUSAL_NONE && !(history->explained & 1U << order->refusal);
    history->explained |= 1U << order->refusal;
    pthread_mutex_unlock(&replayer.lock);
    if (order->is_replayed && record->sample_count > 0)
        add_later_runs(gpu, order, record);
    if (is_superfluous) {
        record->dispatch.pass = pass_of_times(gpu);
        record->sample_count = 0;
    }
    if (explains)
        intercept_callbacks.warn("%.200s is not replayed, so its passes rotate: %s", entry->dispatch.kernel->name,
                                 refusal_explain(order->refusal));
    replayer_abandon(entry);
}

void replayer_abandon(struct entry *entry)
{
    if (entry->replay)
        free(entry->replay->samples);
    free(entry->replay);
    entry->replay = NULL;
}
