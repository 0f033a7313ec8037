/* Rows of copies, calls and ranges on their way to the writer thread. Any thread may push, in a signal handler too, and
 * one that stands still in the middle of it holds up no other. Only the writer takes. */
#pragma once

#include "intercept/host/trace.h"

enum { TRACED_QUEUE_ROWS = 4096 };

/* Start from {0}. */
struct traced_queue {
    _Atomic uint64_t pushed;
    _Atomic uint64_t taken;
    _Atomic uint64_t oldest_ns;        /* When the first of the waiting rows came, or 0. */
    struct traced_slot *_Atomic slots; /* GCC would read it like a plain pointer in `slots[i]`. */
};

enum push_outcome { QUEUE_IS_FULL, PUSHED, PUSHED_WITH_NEW_DEADLINE };

/* Copies `row` in. The first call allocates. */
enum push_outcome traced_queue_push(struct traced_queue *queue, const struct traced_row *row);

/* When the waiting rows must be taken if they may wait for `delay`, or UINT64_MAX. */
uint64_t traced_queue_deadline(const struct traced_queue *queue, uint64_t delay);

/* Hands over each row that was pushed before this call, a thread's in their order. */
void traced_queue_take(struct traced_queue *queue, void (*take)(void *context, const struct traced_row *row),
                       void *context);
