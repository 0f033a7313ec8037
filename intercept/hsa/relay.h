/* Passes packets on to a queue that the program does not see. It gets an intercept queue whose own ring stays idle
 * where that could not serve: the runtime owns the GPU's one cooperative queue, and a program that is not HIP may count
 * on the size that it asked for, which has no room for our packets. */
#pragma once

#include <pthread.h>

#include "intercept/hsa/api.h"

struct relay {
    /* The target is an intercept queue. It takes few packets at a time, and none from within a packet handler. */
    bool is_to_layer;
    hsa_queue_t *target;
    hsa_queue_t *front; /* The program's, in whose name its callback hears of the target's errors. */
    queue_error_callback callback;
    void *data;
    unsigned users;                /* The runtime hands the same cooperative queue to all who ask. */
    pthread_mutex_t doorbell_lock; /* Of the queue in front; see queue_store_signal. Taken before all others. */
    pthread_mutex_t lock;
    struct aql_packet *backlog; /* Those from `sent` to `count` wait for room in the target's ring. */
    size_t sent, count, capacity;
};

struct relay *relay_create(hsa_queue_t *target);

/* With a new target, or NULL if the runtime refuses. Set `front` before the first packet. */
struct relay *relay_open(hsa_agent_t agent, const struct queue_request *request);

/* Leaves the target alone. */
void relay_destroy(struct relay *relay);

/* What does not fit goes with a later call, which may bring no packets. Only if there is no memory to keep it in does
 * this wait for the GPU to make room. Any thread. */
void relay_send(struct relay *relay, const struct aql_packet *packets, size_t count);

/* Likewise, from within a packet handler. Those for the lower layer only join the backlog. */
void relay_send_from_handler(struct relay *relay, const struct aql_packet *packets, size_t count);

/* As relay_open, to a queue that the lower layer does not know of. */
struct relay *relay_open_past_layer(hsa_agent_t agent, const struct queue_request *request);
