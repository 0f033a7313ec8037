/* Turns finished entries into rows and frees them. For the collector thread, unless stated. */
#pragma once

#include "intercept/hsa/queue.h"

struct harvest {
    size_t entries;
    bool released_signal; /* The program may have been waiting for it. */
};

/* Collects what has finished in that queue. Takes the GPU's lock for short moments. */
struct harvest rows_collect(struct queue *queue);

/* Completes `to` as the GPU would have, had it been on the kernel in place of `from`: with the kernel's times. */
void rows_pass_signal_on(hsa_signal_t from, hsa_signal_t to);

/* Gives up the rows of a queue that is going away, and returns their number. */
size_t rows_abandon(struct queue *queue);
