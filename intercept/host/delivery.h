/* A dispatch's way to the recorder, whatever its source: launch_describe gives it its context, delivery_choose decides
 * on its row, and delivery_put hands that on. */
#pragma once

#include "intercept/gpu_source.h"

/* Whether the dispatch is to get a row. If so it gets its time, and if not it is dropped. Any thread; never waits. */
bool delivery_choose(struct source_gpu *gpu, struct submission *dispatch);

/* Gives back the context of one that will not be delivered. Any thread. */
void delivery_drop(struct submission *dispatch);

/* A kernel can finish before its launch call returns with the CPU's counts, and the call may even be waiting for it. */
bool delivery_must_wait(const struct submission *dispatch);

/* Adds the CPU's counts, for CPU_COUNTER_LIMIT of which the record has room, and delivers it; or else parks a copy
 * until they come. The second delivers the parked rows whose counts have come, and without counts those that finished
 * before `give_up_before`. One thread at a time. */
void delivery_put(struct source_gpu *gpu, struct measurement *record);
void delivery_flush(uint64_t give_up_before);

/* Any thread, and safe in a signal handler. */
struct delivery_state {
    _Atomic uint64_t delivered, parked;
    atomic_bool is_in_recorder; /* Which may be waiting for the disk. */
};

extern struct delivery_state deliveries;

void delivery_after_fork(void);
