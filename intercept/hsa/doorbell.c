#include "intercept/hsa/doorbell.h"

#include "intercept/hsa/queue.h"

enum { LARGEST_SAFE_BATCH = 256 };

/* The runtime takes packets up to the first invalid one. */
static void ring_up_to_end(const hsa_queue_t *handle, void (*store)(hsa_signal_t, hsa_signal_value_t))
{
    uint64_t first = hsa.queue_load_read_index_scacquire(handle), end = hsa.queue_load_write_index_relaxed(handle);
    uint64_t ring_end = (first / handle->size + 1) * handle->size;
    uint16_t *header = handle->base_address, shown = __atomic_load_n(header, __ATOMIC_ACQUIRE);
    if (end <= ring_end || end - first <= LARGEST_SAFE_BATCH || (uint8_t)shown == HSA_PACKET_TYPE_INVALID)
        return;
    __atomic_store_n(header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELAXED);
    store(handle->doorbell_signal, (hsa_signal_value_t)(ring_end - 1));
    __atomic_store_n(header, shown, __ATOMIC_RELEASE);
}

void doorbell_store(hsa_signal_t signal, hsa_signal_value_t value, void (*store)(hsa_signal_t, hsa_signal_value_t))
{
    struct queue *queue = queue_find_by_doorbell(signal);
    if (!queue || !queue->relay) {
        store(signal, value);
        return;
    }
    pthread_mutex_lock(&queue->relay->doorbell_lock);
    ring_up_to_end(queue->handle, store);
    store(signal, value);
    pthread_mutex_unlock(&queue->relay->doorbell_lock);
}
