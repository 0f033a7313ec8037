/* The queue on which a kernel's later runs take place, one for each GPU. For one thread at a time. */
#pragma once

#include "intercept/hsa/queue.h"
#include "intercept/hsa/replay/refusal.h"

/* Makes it ready for a kernel of that queue, whose compute units it keeps to. */
enum refusal stage_open(struct queue *queue);

/* Fills the L2 with `*filler`, which it takes from the stash if that is NULL, or warns. The smaller caches are emptied
 * by each run's own fence. */
void stage_flush_caches(struct hsa_gpu *gpu, void **filler);

struct kernel_run {
    struct aql_packet packet;
    const struct counter_window *window; /* NULL for a run without counters. */
    uint64_t patience;
    hsa_amd_profiling_dispatch_time_t time; /* What it took, in the runtime's ticks. */
};

/* Waits for its end. A run that outlasts the patience is ended, with the queue. */
enum refusal stage_run(struct hsa_gpu *gpu, struct kernel_run *run);

void stage_close_all(void);
