/* Kernel replay, as the queue protocol sees it; replay/ defines this, and docs/replay.md tells what it promises.
 *
 * The kernel runs on the program's queue like any counted one, between two gates. While the first is closed its memory
 * is saved. While the second is, the other passes run on a queue of ours, and then memory is as the first run left it.
 * So a replay can be given up at any point, and leaves a row with one pass. One kernel is replayed at a time. */
#pragma once

#include "intercept/hsa/queue.h"

/* The header with both fences at the system's scope, so that kernels and copy engines see each other's writes. */
static inline uint16_t with_system_fences(uint16_t header)
{
    enum { SCOPE_MASK = (1 << HSA_PACKET_HEADER_WIDTH_SCACQUIRE_FENCE_SCOPE) - 1 };
    const unsigned both = 1U << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE | 1U << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    return (uint16_t)((header & ~(SCOPE_MASK * both)) | HSA_FENCE_SCOPE_SYSTEM * both);
}

/* Adds nothing unless the user has asked for replays. Call it after the other hooks have been added. */
void replayer_add_hooks(struct hsa_functions *hooks);

/* For when the runtime shuts down, once every queue has been removed. */
void replayer_stop(void);

/* For the packet handler, on a GPU that has a whole pass: sets the entry's `replay` and `is_held`. */
void replayer_order(struct queue *queue, struct entry *entry, const struct aql_packet *packet);

/* Whether a replay keeps the batch behind `head` from its turn. With the GPU's lock held, like the next. */
bool replayer_keeps_back(const struct hsa_gpu *gpu, const struct entry *head);

/* A held kernel has its turn. The replayer opens the gate. */
void replayer_begin(struct queue *queue, struct entry *entry, hsa_signal_t gate);

/* Whether the queue may go on past a held kernel. */
bool replayer_has_finished(const struct entry *entry);

/* For the collector, on an entry that has a `replay`, which this frees. `record` holds the first run, and has room for
 * the samples of all passes. Adds the other runs, or says why there were none. */
void replayer_conclude(const struct queue *queue, struct entry *entry, struct measurement *record);
void replayer_abandon(struct entry *entry);

/* Returns when no replay uses the queue. The collector must not be sweeping. */
void replayer_leave(const struct queue *queue);

/* The process is ending and cannot wait, so nothing more is replayed. Safe in a signal handler. */
void replayer_give_up(void);

/* For the collector: starts the program's copies that have become ready, and returns whether any did. */
bool replayer_advance_copies(void);
bool replayer_has_copies(void);
