/* Who may run on a GPU. A counted kernel has it to itself; other kernels may share it among themselves. A dispatch with
 * a row also needs its slot to be free. Other processes count as further queues, through the board. All of this is
 * called with the GPU's lock held. */
#pragma once

#include "intercept/hsa/detours.h"

/* Admits the dispatch that is being submitted, or adds it to the batch that is waiting before it, or returns the gate
 * that it is to wait at. `ready_mark` is 0 if nothing before it can hold its queue up. */
hsa_signal_t turns_place(struct queue *queue, uint64_t ready_mark, uint64_t now);

/* Moves `submitted` over packets that have no entry. */
void turns_skip_to(struct queue *queue, uint64_t index);

/* How much the GPU needs the collector. */
enum urgency {
    URGENCY_NONE,
    URGENCY_SLOTS,    /* A queue ran dry for lack of free slots. */
    URGENCY_HANDOVER, /* A queue stood still until the host acted. */
};

/* Opens every gate that may open, and tells other processes what is left on the GPU. */
enum urgency turns_admit(struct hsa_gpu *gpu, uint64_t now);

/* Whether that detour is to be launched now. */
bool turns_admit_detour(struct queue *queue, const struct detour *detour);

/* The runtime uploads code with a kernel on a queue of its own, which we cannot hold back. So no counted kernel is
 * admitted between these two calls. They need no lock. */
void turns_begin_upload(void);
void turns_end_upload(void);

/* Whether an upload that has waited `since` may go ahead. Flags the counted kernels that it waits for no longer. */
bool turns_admit_upload(struct hsa_gpu *gpu, uint64_t since, uint64_t now);

/* Around work that takes no turn: a copy kernel of the runtime's, or the life of a queue that we do not see. Counted
 * kernels that may run between the two are flagged, those of other processes too. These take the lock themselves, and
 * do nothing for NULL. */
void turns_begin_unseen(struct hsa_gpu *gpu);
void turns_end_unseen(struct hsa_gpu *gpu);

/* The replay of that held kernel is about to let copies go on. Takes the lock itself, like the next. */
void turns_end_shelter(struct queue *queue, struct entry *entry);

enum gpu_use { GPU_IDLE, GPU_BUSY, GPU_UNWATCHED };

/* Whether kernels that have had their turn are still on the GPU, or some may be that took none. */
enum gpu_use turns_find_use(struct hsa_gpu *gpu);

/* Kernels that wait for each other never finish while they take turns. Once one has kept others waiting for too long,
 * this lets them in, and returns it; else NULL. */
struct kernel *turns_watch(struct hsa_gpu *gpu, uint64_t now);
