#include "preload/traced_queue.h"

#include "common/clock.h"
#include "common/memory.h"

/* A slot that holds a row has SLOT_FILLED plus the row's number. */
enum { SLOT_FREE, SLOT_FILLING, SLOT_FILLED };

struct traced_slot {
    _Atomic uint64_t state;
    struct traced_row row;
};

static struct traced_slot *slots_of(struct traced_queue *queue)
{
    struct traced_slot *slots = atomic_load_explicit(&queue->slots, memory_order_acquire);
    if (slots)
        return slots;
    int saved_errno = errno;
    struct traced_slot *fresh = allocate(TRACED_QUEUE_ROWS, sizeof *fresh);
    if (!atomic_compare_exchange_strong(&queue->slots, &slots, fresh))
        free(fresh);
    errno = saved_errno;
    return queue->slots;
}

/* A slot that a slow thread still has from an earlier lap is passed over. */
static struct traced_slot *claim(struct traced_queue *queue, uint64_t *number)
{
    struct traced_slot *slots = slots_of(queue);
    for (*number = queue->pushed; *number < queue->taken + TRACED_QUEUE_ROWS;) {
        if (!atomic_compare_exchange_weak(&queue->pushed, number, *number + 1))
            continue;
        struct traced_slot *slot = &slots[*number % TRACED_QUEUE_ROWS];
        if (atomic_compare_exchange_strong(&slot->state, &(uint64_t){SLOT_FREE}, SLOT_FILLING))
            return slot;
    }
    return NULL;
}

enum push_outcome traced_queue_push(struct traced_queue *queue, const struct traced_row *row)
{
    uint64_t number;
    struct traced_slot *slot = claim(queue, &number);
    if (!slot)
        return QUEUE_IS_FULL;
    slot->row = *row;
    slot->state = SLOT_FILLED + number;
    /* The writer last had the next slot, so fetching it now spares the next call the wait. */
    __builtin_prefetch(&slots_of(queue)[(number + 1) % TRACED_QUEUE_ROWS], 1);
    if (queue->oldest_ns == 0 && atomic_compare_exchange_strong(&queue->oldest_ns, &(uint64_t){0}, clock_now()))
        return PUSHED_WITH_NEW_DEADLINE;
    return number + 1 == queue->taken + TRACED_QUEUE_ROWS / 2 ? PUSHED_WITH_NEW_DEADLINE : PUSHED;
}

uint64_t traced_queue_deadline(const struct traced_queue *queue, uint64_t delay)
{
    uint64_t taken = queue->taken, oldest_ns = queue->oldest_ns;
    return queue->pushed - taken >= TRACED_QUEUE_ROWS / 2 ? 0 : oldest_ns == 0 ? UINT64_MAX : oldest_ns + delay;
}

void traced_queue_take(struct traced_queue *queue, void (*take)(void *context, const struct traced_row *row),
                       void *context)
{
    bool has_news = atomic_exchange(&queue->oldest_ns, 0) != 0;
    uint64_t end = queue->pushed;
    if (!has_news && end == queue->taken)
        return;
    struct traced_slot *slots = slots_of(queue);
    /* All slots, as a row may have been finished behind those that were taken last time. */
    for (uint64_t place = end; place < end + TRACED_QUEUE_ROWS; place++) {
        struct traced_slot *slot = &slots[place % TRACED_QUEUE_ROWS];
        uint64_t state = slot->state;
        if (state >= SLOT_FILLED && state - SLOT_FILLED < end) {
            take(context, &slot->row);
            atomic_store_explicit(&slot->state, SLOT_FREE, memory_order_release);
        }
    }
    queue->taken = end;
}
