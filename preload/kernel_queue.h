/* Kernels' rows on their way to the writer thread. One thread pushes; only the writer takes. */
#pragma once

#include <pthread.h>

#include "common/text.h"
#include "intercept/measurement.h"
#include "preload/traced_queue.h"

struct kernel_queue {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    struct text waiting, taken;
    uint64_t oldest_ns;
};

/* For one that is all zero. */
void kernel_queue_init(struct kernel_queue *queue);

/* Copies `record` in, unless the queue stays full for `patience`. */
enum push_outcome kernel_queue_push(struct kernel_queue *queue, const struct measurement *record, uint64_t patience);

/* When the waiting rows must be taken if they may wait for `delay`, or UINT64_MAX. */
uint64_t kernel_queue_deadline(struct kernel_queue *queue, uint64_t delay);

/* Hands over each row that was pushed before this call, in their order. */
void kernel_queue_take(struct kernel_queue *queue, void (*take)(void *context, const struct measurement *record),
                       void *context);
