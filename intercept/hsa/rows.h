/* Turns finished entries into rows and frees them. For the collector thread, unless stated. */
#pragma once

#include "intercept/hsa/queue.h"

struct harvest {
    size_t entries;
    bool released_signal; /* The program may have been waiting for it. */
};

/* Collects what has finished in that queue. Takes the GPU's lock for short moments. */
struct harvest rows_collect(struct queue *queue);

/* A kernel can finish before its launch call returns with the CPU's counts, and the call may even be waiting for it. So
 * its row is parked, which frees the slot. This delivers the parked rows that are complete, and without CPU counts
 * those parked before `give_up_before`. */
void rows_deliver_parked(struct gpu *gpu, uint64_t give_up_before);

/* For the launching thread, with the GPU's lock held. `values` may be NULL. */
void rows_complete_parked(struct gpu *gpu, uint32_t queue_id, uint64_t index, const uint64_t *values);

/* Completes `to` as the GPU would have, had it been on the kernel in place of `from`: with the kernel's times. */
void rows_pass_signal_on(hsa_signal_t from, hsa_signal_t to);

/* Gives up the rows of a queue that is going away, and returns their number. */
size_t rows_abandon(struct queue *queue);

/* Rows delivered so far, and whether the collector is inside the recorder, which may wait for the disk. Any thread, and
 * safe in a signal handler. */
uint64_t rows_delivered(void);
bool rows_delivering(void);
