#include "intercept/hsa/relay.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/hsa/lower_layer.h"

/* All packets for the lower layer pass through the backlog, so it has some room whatever becomes of the heap. */
static void see_target(struct relay *relay)
{
    enum { FIRST_CAPACITY = 256 };
    relay->is_to_layer = relay->target && lower_layer && lower_layer->covers(relay->target);
    if (relay->is_to_layer) {
        relay->backlog = allocate(FIRST_CAPACITY, sizeof *relay->backlog);
        relay->capacity = FIRST_CAPACITY;
    }
}

struct relay *relay_create(hsa_queue_t *target)
{
    struct relay *relay = allocate(1, sizeof *relay);
    relay->target = target;
    see_target(relay);
    relay->users = 1;
    pthread_mutex_init(&relay->doorbell_lock, NULL);
    pthread_mutex_init(&relay->lock, NULL);
    return relay;
}

static void pass_error_on(hsa_status_t status, hsa_queue_t *source, void *context)
{
    (void)source;
    const struct relay *relay = context;
    relay->callback(status, relay->front, relay->data);
}

static struct relay *open_with(__typeof__(hsa_queue_create) *create, hsa_agent_t agent,
                               const struct queue_request *request)
{
    struct relay *relay = relay_create(NULL);
    relay->callback = request->callback;
    relay->data = request->data;
    if (create(agent, request->size, HSA_QUEUE_TYPE_MULTI, request->callback ? pass_error_on : NULL, relay,
               request->private_segment_size, request->group_segment_size, &relay->target) == HSA_STATUS_SUCCESS) {
        see_target(relay);
        return relay;
    }
    relay_destroy(relay);
    return NULL;
}

struct relay *relay_open(hsa_agent_t agent, const struct queue_request *request)
{
    return open_with(hsa.queue_create, agent, request);
}

struct relay *relay_open_past_layer(hsa_agent_t agent, const struct queue_request *request)
{
    return open_with(hsa.amd_queue_intercept_create, agent, request);
}

void relay_destroy(struct relay *relay)
{
    if (relay)
        free(relay->backlog);
    free(relay);
}

/* We are the ring's only producer. Returns how many of the packets it had room for. */
static size_t write_batch(hsa_queue_t *target, const struct aql_packet *packets, size_t count)
{
    uint64_t first = hsa.queue_load_write_index_relaxed(target);
    size_t room = target->size - (first - hsa.queue_load_read_index_scacquire(target));
    count = count < room ? count : room;
    if (count == 0)
        return 0;
    hsa.add_write_index[0](target, count);
    for (size_t i = 0; i < count; i++) {
        struct aql_packet *slot = (struct aql_packet *)target->base_address + (first + i) % target->size;
        memcpy(slot->body, packets[i].body, sizeof slot->body);
        slot->completion_signal = packets[i].completion_signal;
        /* The ring may lie in the GPU's memory, where a release alone orders nothing, and a locked store is not safe.
         */
        __sync_synchronize();
        __atomic_store_n(&slot->header, packets[i].header, __ATOMIC_RELEASE);
    }
    hsa.signal_store_screlease(target->doorbell_signal, (hsa_signal_value_t)(first + count - 1));
    return count;
}

static size_t write_to_ring(const struct relay *relay, const struct aql_packet *packets, size_t count)
{
    if (!relay->is_to_layer)
        return write_batch(relay->target, packets, count);
    size_t sent = 0;
    for (size_t batch = 1; batch > 0 && sent < count; sent += batch) {
        size_t room = lower_layer->room(relay->target);
        batch = write_batch(relay->target, packets + sent, count - sent < room ? count - sent : room);
    }
    return sent;
}

/* False if there is no memory. */
static bool put_back(struct relay *relay, const struct aql_packet *packets, size_t count)
{
    if (relay->sent == relay->count)
        relay->sent = relay->count = 0;
    if (relay->count + count > relay->capacity) {
        size_t waiting = relay->count - relay->sent;
        struct aql_packet *backlog = malloc(2 * (waiting + count) * sizeof *backlog);
        if (!backlog)
            return false;
        for (size_t i = 0; i < waiting; i++)
            backlog[i] = relay->backlog[relay->sent + i];
        free(relay->backlog);
        relay->backlog = backlog;
        relay->capacity = 2 * (waiting + count);
        relay->count = waiting;
        relay->sent = 0;
    }
    memcpy(relay->backlog + relay->count, packets, count * sizeof *packets);
    relay->count += count;
    return true;
}

/* Returns how many of the packets are on their way. */
static size_t send_some(struct relay *relay, const struct aql_packet *packets, size_t count)
{
    pthread_mutex_lock(&relay->lock);
    if (relay->sent < relay->count)
        relay->sent += write_to_ring(relay, relay->backlog + relay->sent, relay->count - relay->sent);
    size_t sent = relay->sent == relay->count && count > 0 ? write_to_ring(relay, packets, count) : 0;
    if (sent < count && put_back(relay, packets + sent, count - sent))
        sent = count;
    pthread_mutex_unlock(&relay->lock);
    return sent;
}

void relay_send(struct relay *relay, const struct aql_packet *packets, size_t count)
{
    for (size_t sent = send_some(relay, packets, count); sent < count;
         sent += send_some(relay, packets + sent, count - sent))
        clock_nap(50 * MICROSECOND);
}

void relay_send_from_handler(struct relay *relay, const struct aql_packet *packets, size_t count)
{
    bool is_kept = false;
    if (relay->is_to_layer) {
        pthread_mutex_lock(&relay->lock);
        is_kept = put_back(relay, packets, count);
        pthread_mutex_unlock(&relay->lock);
    }
    if (!is_kept)
        relay_send(relay, packets, count);
}
