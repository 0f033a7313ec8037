/* The GPUs that the runtime offers. */
#pragma once

#include <pthread.h>

#include "intercept/gpu_source.h"
#include "intercept/hsa/api.h"

/* Lives as long as the process. */
struct hsa_gpu {
    struct source_gpu shared; /* First, so that one pointer serves for both. */
    hsa_agent_t agent;
    uint32_t largest_ring;
    hsa_amd_memory_pool_t host_pool;
    hsa_amd_memory_pool_t own_pool; /* Its coarse-grained memory, or 0. */

    atomic_bool is_prepared;
    bool is_recorded;                /* If not, its queues are left alone. */
    atomic_bool takes_turns;         /* It counts, and counters see the whole device. */
    atomic_uint unseen_queues;       /* Those of `unseen` that no replay can hold back. */
    struct queue *cooperative_queue; /* Ours, with a relay to the runtime's. */

    /* Never held while waiting, or while calling the runtime for more than a signal's value. */
    pthread_mutex_t lock;
    struct queue *queues;
    const struct queue *last_admitted;
    unsigned unseen;    /* Copies and queues that may be running kernels without a turn. */
    unsigned overtakes; /* Dispatches that have gone ahead of the one that has waited longest. */
};

/* Those of the bound runtime. They change only while no hook acts. */
extern struct hsa_gpu *hsa_gpus;
extern size_t hsa_gpu_count;

void gpus_discover(void);

/* NULL if the agent is none of them. */
struct hsa_gpu *gpus_find(hsa_agent_t agent);

/* Zeroed host memory that `gpu` can reach and run packets from, or NULL. Freed by hsa.amd_memory_pool_free. */
void *gpu_allocate(const struct hsa_gpu *gpu, size_t bytes);
