#include "preload/record_queue.h"

#include <pthread.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

enum { QUEUE_BYTES = 256 << 10 };

struct record_queue {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    struct text waiting;
    struct text taken;
    uint64_t oldest_ns;
};

static size_t size_of(const struct measurement *record)
{
    return record_size(record->sample_count + record->cpu_count);
}

struct record_queue *record_queue_create(void)
{
    struct record_queue *queue = allocate(1, sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->emptied, &attributes);
    pthread_condattr_destroy(&attributes);
    return queue;
}

static bool wait_for_room(struct record_queue *queue, uint64_t patience)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t end = (uint64_t)now.tv_nsec + patience;
    const struct timespec deadline = {now.tv_sec + (time_t)(end / SECOND), (long)(end % SECOND)};
    for (int error = 0; error == 0 && patience > 0 && queue->waiting.length >= QUEUE_BYTES;)
        error = pthread_cond_timedwait(&queue->emptied, &queue->lock, &deadline);
    return queue->waiting.length < QUEUE_BYTES;
}

bool record_queue_push(struct record_queue *queue, const struct measurement *record, uint64_t patience,
                       void (*wake)(void *), void *context)
{
    pthread_mutex_lock(&queue->lock);
    if (queue->waiting.length >= QUEUE_BYTES && !wait_for_room(queue, patience)) {
        pthread_mutex_unlock(&queue->lock);
        return false;
    }
    size_t before = queue->waiting.length;
    if (before == 0)
        queue->oldest_ns = record->complete_ns;
    text_append_bytes(&queue->waiting, (const char *)record, size_of(record));
    bool is_news = before == 0 || (before < QUEUE_BYTES / 2 && queue->waiting.length >= QUEUE_BYTES / 2);
    pthread_mutex_unlock(&queue->lock);
    if (is_news)
        wake(context);
    return true;
}

uint64_t record_queue_deadline(struct record_queue *queue, uint64_t delay)
{
    pthread_mutex_lock(&queue->lock);
    size_t length = queue->waiting.length;
    uint64_t deadline = length == 0 ? UINT64_MAX : length >= QUEUE_BYTES / 2 ? 0 : queue->oldest_ns + delay;
    pthread_mutex_unlock(&queue->lock);
    return deadline;
}

struct record_batch record_queue_take(struct record_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct text batch = queue->waiting;
    queue->waiting = queue->taken;
    queue->waiting.length = 0;
    queue->taken = batch;
    pthread_cond_signal(&queue->emptied);
    pthread_mutex_unlock(&queue->lock);
    return (struct record_batch){batch.bytes, batch.bytes ? batch.bytes + batch.length : NULL};
}

const struct measurement *record_batch_next(struct record_batch *batch)
{
    if (batch->next == batch->end)
        return NULL;
    const struct measurement *record = (const void *)batch->next;
    batch->next += size_of(record);
    return record;
}
