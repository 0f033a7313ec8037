/* A kernel without the barrier bit may run beside those before it on its queue, and they may wait for it. Our packets
 * between them would then hold it back for ever, and cannot be taken out of the ring. So behind a kernel that may poll,
 * the ring gets only a barrier in its place. The collector runs the kernel on a second queue: in its own turn if it
 * can, and earlier if it must. Any other packet without the bit that can be moved, here called a barrier, goes the same
 * way, so that it holds back the detours behind it, and needs no turn. */
#pragma once

#include "intercept/hsa/queue.h"

struct detour {
    struct detour *next;
    struct entry *entry; /* NULL for a barrier. */
    uint64_t done_mark;  /* A barrier's. */
    struct aql_packet packet;
    uint64_t earliest_mark; /* Once this has passed, the kernel could have started without us. */
    hsa_signal_t signal;    /* Ours. A kernel has it once it is launched. */
    bool is_admitted, is_launched, has_finished;
};

/* For the packet handler, with the GPU's lock held. False if there is no memory. */
bool detours_add(struct queue *queue, struct entry *entry, const struct aql_packet *packet);

/* Likewise. Returns the signal for the ring to wait for in the barrier's place, just before that mark, or else null. */
hsa_signal_t detours_add_barrier(struct queue *queue, const struct aql_packet *packet, uint64_t done_mark);

/* For the collector: launches those that are due, and ends those that have finished. Returns whether there were any. */
bool detours_advance(struct queue *queue);

/* What the program has done to its queue holds for the second one too, whenever that is made. Any thread. */
void detours_set_priority(struct queue *queue, hsa_amd_queue_priority_t priority);
void detours_set_cu_mask(struct queue *queue, uint32_t bits, const uint32_t *mask);
void detours_inactivate(struct queue *queue);

/* Gives `other` the CU mask that the program has set, and returns whether it has set any. Any thread. */
bool detours_copy_cu_mask(const struct queue *queue, hsa_queue_t *other);

void detours_destroy(struct queue *queue);
