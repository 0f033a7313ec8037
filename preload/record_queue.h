/* Finished records on their way to disk. One thread pushes; only the writer thread takes. */
#pragma once

#include "intercept/measurement.h"

struct record_queue;

struct record_queue *record_queue_create(void);

/* Copies `record` in, unless the queue stays full for `patience`. Calls `wake` when the
 * writer has a new deadline: for the first record of a batch, and when the queue is half full. */
bool record_queue_push(struct record_queue *queue, const struct measurement *record, uint64_t patience,
                       void (*wake)(void *), void *context);

/* When the waiting records must be taken, if they may wait for `delay`. UINT64_MAX if there are none. */
uint64_t record_queue_deadline(struct record_queue *queue, uint64_t delay);

/* All that was waiting. Valid until the next take. */
struct record_batch {
    const char *next;
    const char *end;
};

struct record_batch record_queue_take(struct record_queue *queue);

/* NULL after the last. */
const struct measurement *record_batch_next(struct record_batch *batch);
