#include <string.h>

#include "common/clock.h"
#include "intercept/host/call_site.h"
#include "intercept/host/launch.h"
#include "intercept/hsa/queue.h"
#include "intercept/hsa/queue_hooks.h"

enum { CACHE_LINE = 64 };

/* Threads that wake often take the cores that the collector needs. No GPU empties a full queue within such a nap. */
static uint64_t nap_when_full(const struct queue *queue)
{
    const uint64_t shortest = 50 * MICROSECOND, longest = 500 * MICROSECOND, for_each_packet = 100;
    uint64_t nap = queue->capacity * for_each_packet;
    return nap < shortest ? shortest : nap < longest ? nap : longest;
}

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
    while (!has_room(queue, last, outgrows ? queue_table_size(queue, last) : queue->capacity))
        clock_nap(nap_when_full(queue));
}

static void reserve(const hsa_queue_t *handle, uint64_t first, uint64_t count)
{
    struct queue *queue = queue_find(handle);
    if (!queue || count == 0 || count > handle->size)
        return;
    wait_for_room(queue, first, count);
    if (count > queue->capacity - queue->untracked_limit)
        queue_grow(queue);
    for (uint64_t index = first; index < first + count; index++) {
        if (!has_room(queue, index, queue_table_size(queue, index)))
            break;
        struct entry *entry = queue_entry(queue, index);
        launch_describe(&entry->dispatch);
        atomic_store_explicit(&entry->reserved, index + 1, memory_order_release);
    }
    /* The collector last had the next entry, so fetching it now spares the next launch the wait. */
    const char *next = (const char *)queue_entry(queue, first + count);
    for (size_t offset = 0; offset < sizeof(struct entry); offset += CACHE_LINE)
        __builtin_prefetch(next + offset, 1);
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
    call_sites_prepare();
    memcpy(hooks->add_write_index, mine.add_write_index, sizeof mine.add_write_index);
    memcpy(hooks->swap_write_index, mine.swap_write_index, sizeof mine.swap_write_index);
    memcpy(hooks->store_write_index, mine.store_write_index, sizeof mine.store_write_index);
}
