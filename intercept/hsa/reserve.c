#include "intercept/hsa/reserve.h"

#include <string.h>

#include "common/clock.h"
#include "intercept/host/launch.h"
#include "intercept/host/ranges.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/rows.h"

static bool has_room(const struct queue *queue, uint64_t index, size_t room)
{
    return index < atomic_load_explicit(&queue->retired, memory_order_acquire) + room;
}

/* HIP itself waits at this point when its ring is full, and holds no lock of the runtime. The proxy's read index does
 * not show how full the hardware's ring is, and ROCm 5 aborts if that overflows. */
static void wait_for_room(struct queue *queue, uint64_t first, uint64_t count)
{
    /* More than fit can only wait until all before them have gone, but for those that no mark follows. */
    uint64_t most = queue->capacity - queue->untracked_limit;
    uint64_t last = first + (count < most ? count : most) - 1;
    /* The largest rings have no target with room for all that they hold, so the relay keeps the rest. */
    bool outgrows = queue->relay && queue->handle->size > most && queue->handle->type != HSA_QUEUE_TYPE_COOPERATIVE;
    if (outgrows && !has_room(queue, last, queue->capacity))
        queue_grow(queue);
    while (!has_room(queue, last, outgrows ? queue_table_size(queue, last) : queue->capacity)) {
        collector_hurry();
        clock_nap(50 * MICROSECOND);
    }
}

static void close_tie(const struct launch_tie *tie, const uint64_t *values)
{
    struct gpu *gpu = tie->gpu;
    pthread_mutex_lock(&gpu->lock);
    struct queue *queue = gpu->queues;
    while (queue && queue->id != tie->queue_id)
        queue = queue->next;
    if (queue && tie->index >= queue->collected) {
        if (values)
            memcpy(queue_cpu_values(queue, tie->index), values, gpu->cpu_count * sizeof *values);
        atomic_store_explicit(&queue_entry(queue, tie->index)->cpu_state, values ? CPU_PRESENT : CPU_NONE,
                              memory_order_release);
    } else {
        rows_complete_parked(gpu, tie->queue_id, tie->index, values);
    }
    pthread_mutex_unlock(&gpu->lock);
}

static void set_context(struct entry *entry, struct range_state ranges, struct launch_context launch)
{
    entry->dispatch.tid = current_tid();
    entry->dispatch.region = region_retain(ranges.region);
    entry->dispatch.call_site = launch.call_site;
    entry->function = launch.function;
    entry->is_paused = ranges.is_paused;
    atomic_store_explicit(&entry->cpu_state, launch.counts_cpu ? CPU_AWAITED : CPU_NONE, memory_order_relaxed);
}

void reserve_without_context(struct entry *entry)
{
    set_context(entry, (struct range_state){.is_paused = launch_is_paused(ranges_current().is_paused)},
                (struct launch_context){0});
}

static void reserve(const hsa_queue_t *handle, uint64_t first, uint64_t count)
{
    struct queue *queue = queue_find(handle);
    if (!queue || count == 0 || count > handle->size)
        return;
    wait_for_room(queue, first, count);
    if (count > queue->capacity - queue->untracked_limit)
        queue_grow(queue);
    struct range_state ranges = ranges_current();
    ranges.is_paused = launch_is_paused(ranges.is_paused);
    struct launch_context launch = launch_context();
    for (uint64_t index = first; index < first + count; index++) {
        if (!has_room(queue, index, queue_table_size(queue, index)))
            break;
        struct entry *entry = queue_entry(queue, index);
        set_context(entry, ranges, launch);
        atomic_store_explicit(&entry->reserved, index + 1, memory_order_release);
        if (launch.counts_cpu)
            launch_add_tie(&(struct launch_tie){close_tie, queue->gpu, index, queue->id});
    }
}

#define ADD_HOOK(form)                                                                                                 \
    static uint64_t add_##form(const hsa_queue_t *handle, uint64_t count)                                              \
    {                                                                                                                  \
        uint64_t first = hsa.add_write_index[form](handle, count);                                                     \
        reserve(handle, first, count < handle->size ? count : handle->size);                                           \
        return first;                                                                                                  \
    }

#define SWAP_HOOK(form)                                                                                                \
    static uint64_t swap_##form(const hsa_queue_t *handle, uint64_t expected, uint64_t value)                          \
    {                                                                                                                  \
        uint64_t found = hsa.swap_write_index[form](handle, expected, value);                                          \
        reserve(handle, expected, found == expected ? value - expected : 0);                                           \
        return found;                                                                                                  \
    }

/* A single producer may have written its packets already, so their context must come before the index moves. */
#define STORE_HOOK(form)                                                                                               \
    static void store_##form(const hsa_queue_t *handle, uint64_t value)                                                \
    {                                                                                                                  \
        uint64_t first = hsa.queue_load_write_index_relaxed(handle);                                                   \
        reserve(handle, first, value - first);                                                                         \
        hsa.store_write_index[form](handle, value);                                                                    \
    }

ADD_HOOK(0)
ADD_HOOK(1)
ADD_HOOK(2)
ADD_HOOK(3)
SWAP_HOOK(0)
SWAP_HOOK(1)
SWAP_HOOK(2)
SWAP_HOOK(3)
STORE_HOOK(0)
STORE_HOOK(1)

void reserve_add_hooks(struct hsa_functions *hooks)
{
    static const struct hsa_functions mine = {
        .add_write_index = {add_0, add_1, add_2, add_3},
        .swap_write_index = {swap_0, swap_1, swap_2, swap_3},
        .store_write_index = {store_0, store_1},
    };
    memcpy(hooks->add_write_index, mine.add_write_index, sizeof mine.add_write_index);
    memcpy(hooks->swap_write_index, mine.swap_write_index, sizeof mine.swap_write_index);
    memcpy(hooks->store_write_index, mine.store_write_index, sizeof mine.store_write_index);
}
