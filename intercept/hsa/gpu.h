/* The GPUs that the runtime offers, and what the hooks need of the recorder to count on them. */
#pragma once

#include <pthread.h>

#include "intercept/hsa/api.h"
#include "intercept/hsa/backend.h"
#include "intercept/measurement.h"
#include "record/process.h"

/* Lives as long as the process. */
struct gpu {
    hsa_agent_t agent;
    struct device_info info;
    uint32_t driver_id; /* KFD's gpu_id, or 0 if the runtime does not say. */
    uint64_t key;       /* The same in every process. */
    uint32_t largest_ring;
    hsa_amd_memory_pool_t host_pool;

    /* Set by gpu_callbacks.prepare, before the first queue exists. */
    bool is_recorded; /* If not, its queues are left alone. */
    const struct gpu_backend *backend;
    const struct gpu_pass **passes; /* NULL for a pass that is timing only. */
    size_t pass_count;
    size_t cpu_count;
    struct board *board;             /* Where it takes turns with other processes, or NULL. */
    struct gpu_recording *recording; /* The recorder's. */

    atomic_bool is_prepared;
    atomic_bool takes_turns;         /* Some pass has counters, which see the whole device. */
    struct queue *cooperative_queue; /* Ours, with a relay to the runtime's. */

    /* Never held while waiting, or while calling the runtime for more than a signal's value. */
    pthread_mutex_t lock;
    struct queue *queues;
    const struct queue *last_admitted;
    struct parked_row *parked;
    unsigned unseen;    /* Copies and queues that may be running kernels without a turn. */
    unsigned overtakes; /* Dispatches that have gone ahead of the one that has waited longest. */
};

struct gpu_list {
    struct gpu *gpus;
    size_t count;
};

/* The GPUs of the bound runtime. */
struct gpu_list gpus_discover(void);

/* NULL if the agent is none of them. */
struct gpu *gpus_find(struct gpu_list list, hsa_agent_t agent);

/* Zeroed host memory that `gpu` can reach and run packets from, or NULL. Freed by hsa.amd_memory_pool_free. */
void *gpu_allocate(const struct gpu *gpu, size_t bytes);

/* "6.3" for the HIP library in this process, "" if its name tells no version, and NULL if there is none. The caller
 * frees it. */
char *hip_version(void);

/* Sets each info.index as HIP numbers the GPUs under HIP_VISIBLE_DEVICES=`visible`. */
void gpus_number(struct gpu_list list, const char *const *uuids, const char *visible);

enum choice {
    CHOSEN,
    PASSED_OVER,
    PASSED_OVER_FOR_GOOD, /* As every later dispatch of this kernel will be. */
};

/* What the runtime's hooks tell the recorder, beyond intercept_callbacks. preload/ defines the table. */
struct gpu_callbacks {
    void (*discovered)(struct gpu_list list);

    /* Called once for a GPU, and for one GPU at a time. */
    void (*prepare)(struct gpu *gpu);

    /* From the packet handler: gives the dispatch its id and, if it is to get a row, its pass. Does not block. */
    enum choice (*choose)(struct gpu *gpu, struct submission *dispatch, bool is_paused);

    /* From the collector: takes a finished row and its reference to the region. Waits while the disk is behind. */
    void (*deliver)(struct gpu *gpu, struct measurement *record);
};

extern const struct gpu_callbacks gpu_callbacks;
