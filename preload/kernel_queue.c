#include "preload/kernel_queue.h"

#include "common/clock.h"

enum { QUEUE_BYTES = 256 << 10 };

void kernel_queue_init(struct kernel_queue *queue)
{
    pthread_mutex_init(&queue->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->emptied, &attributes);
    pthread_condattr_destroy(&attributes);
}

static size_t size_of(const struct measurement *record)
{
    return record_size(record->sample_count + record->cpu_count);
}

static bool wait_for_room(struct kernel_queue *queue, uint64_t patience)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t end = (uint64_t)now.tv_nsec + patience;
    const struct timespec deadline = {now.tv_sec + (time_t)(end / SECOND), (long)(end % SECOND)};
    for (int error = 0; error == 0 && patience > 0 && queue->waiting.length >= QUEUE_BYTES;)
        error = pthread_cond_timedwait(&queue->emptied, &queue->lock, &deadline);
    return queue->waiting.length < QUEUE_BYTES;
}

enum push_outcome kernel_queue_push(struct kernel_queue *queue, const struct measurement *record, uint64_t patience)
{
    pthread_mutex_lock(&queue->lock);
    if (queue->waiting.length >= QUEUE_BYTES && !wait_for_room(queue, patience)) {
        pthread_mutex_unlock(&queue->lock);
        return QUEUE_IS_FULL;
    }
    size_t before = queue->waiting.length;
    if (before == 0)
        queue->oldest_ns = record->complete_ns;
    text_append_bytes(&queue->waiting, (const char *)record, size_of(record));
    bool has_new_deadline = before == 0 || (before < QUEUE_BYTES / 2 && queue->waiting.length >= QUEUE_BYTES / 2);
    pthread_mutex_unlock(&queue->lock);
    return has_new_deadline ? PUSHED_WITH_NEW_DEADLINE : PUSHED;
}

uint64_t kernel_queue_deadline(struct kernel_queue *queue, uint64_t delay)
{
    pthread_mutex_lock(&queue->lock);
    size_t length = queue->waiting.length;
    uint64_t deadline = length == 0 ? UINT64_MAX : length >= QUEUE_BYTES / 2 ? 0 : queue->oldest_ns + delay;
    pthread_mutex_unlock(&queue->lock);
    return deadline;
}

void kernel_queue_take(struct kernel_queue *queue, void (*take)(void *context, const struct measurement *record),
                       void *context)
{
    pthread_mutex_lock(&queue->lock);
    struct text batch = queue->waiting;
    queue->waiting = queue->taken;
    queue->waiting.length = 0;
    queue->taken = batch;
    pthread_cond_signal(&queue->emptied);
    pthread_mutex_unlock(&queue->lock);
    for (size_t offset = 0; offset < batch.length;) {
        const struct measurement *record = (const void *)(batch.bytes + offset);
        take(context, record);
        offset += size_of(record);
    }
}
