#include "intercept/hsa/rows.h"

#include <hsa/amd_hsa_signal.h>

#include "common/clock.h"
#include "common/memory.h"
#include "counters/cpu/papi.h"
#include "intercept/board.h"
#include "intercept/host/delivery.h"
#include "intercept/hsa/gpu_times.h"
#include "intercept/hsa/replayer.h"

static void read_times(const struct queue *queue, const struct entry *entry, struct measurement *record)
{
    hsa_amd_profiling_dispatch_time_t time;
    if (hsa.amd_profiling_get_dispatch_time(queue->gpu->agent, queue->slots.timing[entry->slot], &time) !=
        HSA_STATUS_SUCCESS)
        return;
    struct gpu_times times = gpu_times_fit(time.start, time.end, entry->dispatch.dispatch_ns, record->complete_ns);
    record->start_ns = times.start_ns;
    record->end_ns = times.end_ns;
    record->dispatch.flags |= times.is_skewed ? FLAG_CLOCK_SKEW : 0;
    record->complete_ns = record->end_ns > record->complete_ns ? record->end_ns : record->complete_ns;
}

static bool read_samples(const struct queue *queue, const struct entry *entry, const struct source_pass *pass,
                         uint64_t *samples)
{
    if (queue->is_layered)
        return entry->ticket && lower_layer->read(entry->ticket, samples);
    return aqlprofile_read(pass, queue_window(queue, entry), samples);
}

static void release_ticket(struct entry *entry)
{
    if (entry->ticket)
        lower_layer->release(entry->ticket);
}

/* Valid until the next call. */
static struct measurement *read_record(const struct queue *queue, const struct entry *entry)
{
    static struct measurement *record;
    static size_t record_bytes;
    const struct hsa_gpu *gpu = queue->gpu;
    unsigned tampering = entry->tampering & (entry->is_counted ? TAMPERED_TIMES | TAMPERED_COUNTS : TAMPERED_TIMES);
    bool has_counts = entry->is_counted && !entry->is_spoiled && !(tampering & TAMPERED_COUNTS);
    const struct source_pass *pass = has_counts ? gpu->shared.passes[entry->dispatch.pass] : NULL;
    size_t samples = entry->replay ? gpu->shared.first_of_whole[gpu->shared.whole_pass->event_count]
                     : pass        ? pass->sample_count
                                   : 0;
    size_t bytes = record_size(samples + CPU_COUNTER_LIMIT);
    if (!record || bytes > record_bytes) {
        record = reallocate(record, bytes, 1);
        record_bytes = bytes;
    }
    *record = (struct measurement){.dispatch = entry->dispatch, .complete_ns = clock_now()};
    record->dispatch.flags |= tampering ? FLAG_OTHER_TOOL : 0;
    record->dispatch.flags |= entry->is_disturbed ? FLAG_OVERLAPPED : 0;
    record->dispatch.flags |= pass && board_was_disturbed(gpu->shared.board, entry->board_stamp) ? FLAG_SHARED_GPU : 0;
    if (pass && read_samples(queue, entry, pass, record->values))
        record->sample_count = pass->sample_count;
    if (!(tampering & TAMPERED_TIMES))
        read_times(queue, entry, record);
    return record;
}

/* One walk along a queue. What it frees is published at its end, to keep off the lock. */
struct queue_walk {
    struct queue *queue;
    uint64_t index;
    uint64_t retired;
    uint64_t slots_freed, windows_freed;
    uint64_t gates_closed;
};

void rows_pass_signal_on(hsa_signal_t from, hsa_signal_t to)
{
    const amd_signal_t *timed = (const amd_signal_t *)(uintptr_t)from.handle;
    amd_signal_t *untimed = (amd_signal_t *)(uintptr_t)to.handle;
    untimed->start_ts = timed->start_ts;
    untimed->end_ts = timed->end_ts;
    hsa.signal_subtract_screlease(to, 1);
}

/* The next kernel with a gate behind it waits on the other of the two signals, which the queue is now known to be past.
 */
static void resume(struct queue *queue, const struct entry *entry)
{
    if (entry->holds_signal)
        rows_pass_signal_on(queue->slots.timing[entry->slot], (hsa_signal_t){entry->dispatch.signal});
    hsa.signal_store_screlease(queue->resumes[(queue->holds_released + 1) % COUNT_OF(queue->resumes)], 1);
    hsa.signal_store_screlease(queue->resumes[queue->holds_released++ % COUNT_OF(queue->resumes)], 0);
}

static void free_slot(struct queue_walk *walk, const struct entry *entry)
{
    hsa.signal_store_screlease(walk->queue->slots.timing[entry->slot], 1);
    walk->slots_freed++;
    walk->windows_freed += entry->is_counted;
}

static void collect_row(struct queue_walk *walk, struct entry *entry)
{
    struct queue *queue = walk->queue;
    struct measurement *record = read_record(queue, entry);
    if (entry->replay)
        replayer_conclude(queue, entry, record);
    if (entry_has_resume(entry))
        resume(queue, entry);
    release_ticket(entry);
    free_slot(walk, entry);
    delivery_put(&queue->gpu->shared, record);
}

static bool can_collect(const struct queue *queue, struct entry *entry, uint64_t progress, struct harvest *harvest)
{
    bool finished = entry->done_mark != 0 ? entry->done_mark <= progress
                                          : hsa.signal_load_scacquire(queue->slots.timing[entry->slot]) <= 0;
    finished = finished && (!entry->is_held || replayer_has_finished(entry));
    if (finished && entry->ticket && !entry_conclude(entry, queue->slots.timing[entry->slot])) {
        harvest->released_signal |= entry_has_resume(entry);
        return false;
    }
    if (!finished || !entry->has_row || entry_has_resume(entry) || entry->was_awaited)
        return finished;
    /* Most such launches have returned by the next sweep, which is cheaper than parking. */
    entry->was_awaited = delivery_must_wait(&entry->dispatch);
    return !entry->was_awaited;
}

struct harvest rows_collect(struct queue *queue)
{
    struct hsa_gpu *gpu = queue->gpu;
    pthread_mutex_lock(&gpu->lock);
    struct queue_walk walk = {
        queue, queue->collected, queue->retired, queue->slots_freed, queue->windows_freed, queue->gates_closed};
    uint64_t first = walk.index;
    uint64_t end = queue->admitted;
    pthread_mutex_unlock(&gpu->lock);

    struct harvest harvest = {0};
    uint64_t progress = first < end ? queue_read_progress(queue) : 0;
    while (walk.index < end) {
        struct entry *entry = queue_entry(queue, walk.index);
        bool is_tracked = entry->handled == walk.index + 1 && entry->is_tracked;
        if (is_tracked && !can_collect(queue, entry, progress, &harvest))
            break;
        walk.index++;
        if (!is_tracked)
            continue;
        walk.retired = walk.index;
        harvest.released_signal |= entry_has_resume(entry);
        if (entry->has_gate)
            hsa.signal_store_screlease(queue->gates[walk.gates_closed++ % GATE_COUNT], 1);
        if (entry->has_row)
            collect_row(&walk, entry);
        else if (entry->has_slot)
            free_slot(&walk, entry);
    }
    harvest.entries = walk.index - first;
    if (harvest.entries > 0) {
        pthread_mutex_lock(&gpu->lock);
        queue->slots_freed = walk.slots_freed;
        queue->windows_freed = walk.windows_freed;
        queue->gates_closed = walk.gates_closed;
        atomic_store_explicit(&queue->collected, walk.index, memory_order_release);
        atomic_store_explicit(&queue->retired, walk.retired, memory_order_release);
        pthread_mutex_unlock(&gpu->lock);
    }
    return harvest;
}

size_t rows_abandon(struct queue *queue)
{
    size_t count = 0;
    for (uint64_t index = queue->collected; index < queue->submitted; index++) {
        struct entry *entry = queue_entry(queue, index);
        if (entry->handled == index + 1 && entry->has_row) {
            delivery_drop(&entry->dispatch);
            replayer_abandon(entry);
            release_ticket(entry);
            count++;
        }
    }
    return count;
}
