/* A library under our queues that times and counts kernels in our place: rocprofiler-sdk. It gets each packet after
 * us. Context, selection, turns and the collector stay ours. */
#pragma once

#include "intercept/gpu_source.h"
#include "intercept/hsa/api.h"

/* What the layer finds out about one kernel. */
struct ticket;

enum ticket_state {
    TICKET_PENDING,
    TICKET_TIMED,
    TICKET_UNTIMED, /* The layer has not told the kernel's times, and will not. */
};

struct lower_layer {
    unsigned growth; /* How many packets it may add to a kernel. */

    /* Once `hsa` is bound. It may put functions of its own there. */
    void (*attach)(void);
    /* The runtime is about to shut down, and all rows are in. */
    void (*detach)(void);
    /* A queue that we will not watch, as the program would have got it without us. */
    hsa_status_t (*create_plain)(hsa_agent_t agent, const struct queue_request *request, hsa_queue_t **handle);
    /* Whether it gets the packets of a queue from hsa.queue_create. */
    bool (*covers)(const hsa_queue_t *handle);
    /* How many packets of any kind such a queue can take at once just now, with what the layer adds. */
    size_t (*room)(const hsa_queue_t *handle);

    /* A ticket for a kernel that is to count `pass`, or NULL, and the packet that must go directly before the kernel.
     * Never waits. */
    struct ticket *(*issue)(const struct source_pass *pass, const struct submission *dispatch,
                            struct aql_packet *packet);
    /* Once the GPU is past the kernel. Gives `signal`, which we had put on the kernel, the kernel's times. */
    enum ticket_state (*conclude)(struct ticket *ticket, hsa_signal_t signal);
    /* After that. False if it was not counted. */
    bool (*read)(const struct ticket *ticket, uint64_t *samples);
    void (*release)(struct ticket *ticket);
};

/* NULL on the direct back end. It changes only while no hook acts. */
extern const struct lower_layer *lower_layer;
