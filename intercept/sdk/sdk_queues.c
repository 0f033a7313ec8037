#include "intercept/sdk/sdk_queues.h"

#include <pthread.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/hsa/gpu.h"
#include "intercept/hsa/packet.h"
#include "intercept/sdk/samples.h"
#include "intercept/sdk/sdk_client.h"
#include "intercept/sdk/sdk_handlers.h"
#include "intercept/sdk/serialiser.h"
#include "intercept/sdk/tickets.h"

enum {
    /* Two barriers, two packets to start counters, a barrier with our signal, two to stop, and one more barrier. */
    SDK_GROWTH = 8,
    MOST_SEEN = 32,
    ADDED_TO_KERNEL = SERIALISER_SPARES + 2,
};

static const uint64_t destruction_patience = SECOND;

struct sdk_queue {
    struct sdk_queue *next;
    hsa_queue_t *handle;
    bool is_cooperative;
    hsa_queue_t *_Atomic hardware; /* Known from the first kernel on. */
    /* Under the runtime's lock on the queue. */
    struct ticket *announced;
    uint64_t kernel_from, written_then;
};

/* The tickets of the kernels that this thread is handing to the SDK, in order. Some are NULL. */
static _Thread_local struct handing {
    struct ticket **tickets;
    size_t count, enqueued;
} * handing __attribute__((tls_model("initial-exec")));

_Atomic uint64_t kernels_left_serialised;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sdk_queue *queues, *cut_off;
static atomic_bool disarms;
static __typeof__(hsa_queue_create) *sdks_create;
static __typeof__(hsa_queue_destroy) *sdks_destroy;

/* Only its address matters: `hand_over` takes these markers out. */
static void announce(const struct marker *marker, hsa_queue_t *hardware, uint64_t next_index)
{
    (void)marker, (void)hardware, (void)next_index;
}

static struct ticket *issue(const struct source_pass *pass, const struct submission *dispatch,
                            struct aql_packet *packet)
{
    struct ticket *ticket = ticket_create(pass, dispatch);
    *packet = marker_packet((struct marker){.callback = announce, .subject = ticket});
    return ticket;
}

static void see_start(const struct marker *marker, hsa_queue_t *hardware, uint64_t next_index)
{
    struct sdk_queue *queue = marker->queue;
    queue->hardware = hardware;
    queue->kernel_from = next_index;
    queue->written_then = hsa.queue_load_write_index_relaxed(hardware);
}

/* The runtime moves the write index, fills the ring, and only then makes the first of those packets valid. So if the
 * index has not moved between the two markers, the GPU can see nothing that lies between them. */
static void see_end(const struct marker *marker, hsa_queue_t *hardware, uint64_t next_index)
{
    const struct sdk_queue *queue = marker->queue;
    struct aql_packet *packets[MOST_SEEN];
    size_t count = 0, kernel = MOST_SEEN;
    for (uint64_t index = queue->kernel_from; index < next_index && count < MOST_SEEN; index++, count++) {
        packets[count] = (struct aql_packet *)hardware->base_address + index % hardware->size;
        if (((const hsa_kernel_dispatch_packet_t *)packets[count])->kernel_object == marker->object)
            kernel = count;
    }
    bool is_whole = kernel < count && queue->kernel_from + count == next_index &&
                    queue->written_then == hsa.queue_load_write_index_relaxed(hardware);
    bool is_ours = is_whole && packets[kernel]->completion_signal.handle == marker->signal.handle;
    if (marker->subject && is_whole)
        ticket_see_signal(marker->subject, packets[kernel]->completion_signal, is_ours);
    if (marker->has_spares && !is_ours && !(is_whole && serialiser_move_behind(packets, count, kernel)))
        kernels_left_serialised++;
    ticket_release(marker->subject);
}

static struct aql_packet *put_kernel(struct sdk_queue *queue, const struct aql_packet *kernel, struct aql_packet *out)
{
    struct marker end = {.callback = see_end,
                         .queue = queue,
                         .subject = queue->announced,
                         .object = ((const hsa_kernel_dispatch_packet_t *)kernel)->kernel_object,
                         .signal = kernel->completion_signal,
                         .has_spares = disarms};
    *out++ = marker_packet((struct marker){.callback = see_start, .queue = queue});
    *out++ = *kernel;
    for (size_t i = 0; end.has_spares && i < SERIALISER_SPARES; i++)
        *out++ = barrier_packet((hsa_signal_t){0}, (hsa_signal_t){0}, false);
    *out++ = marker_packet(end);
    return out;
}

/* Writes once, since the runtime keeps the order of only one write that it has no room for. */
static void hand_over(const void *packets, uint64_t count, uint64_t first_index, void *context, packet_writer writer)
{
    (void)first_index;
    struct sdk_queue *queue = context;
    OWNED struct aql_packet *rewritten = allocate(count * (1 + ADDED_TO_KERNEL), sizeof *rewritten);
    OWNED struct ticket **tickets = allocate(count, sizeof(struct ticket *));
    struct handing batch = {.tickets = tickets};
    struct aql_packet *out = rewritten;
    for (const struct aql_packet *packet = packets, *end = packet + count; packet < end; packet++) {
        struct marker marker = marker_in(packet);
        if (marker.callback == announce) {
            queue->announced = marker.subject;
        } else if (packet_kind(packet) == PACKET_DISPATCH) {
            out = put_kernel(queue, packet, out);
            tickets[batch.count++] = ticket_retain(queue->announced);
            queue->announced = NULL;
        } else {
            *out++ = *packet;
        }
    }
    struct handing *outer = handing;
    handing = &batch;
    if (out > rewritten)
        writer(rewritten, (uint64_t)(out - rewritten));
    handing = outer;
    for (size_t i = 0; i < batch.count; i++) {
        /* The SDK has passed over some kind of kernel, so its numbers went to the wrong tickets. */
        if (tickets[i] && batch.enqueued != batch.count)
            ticket_void(tickets[i]);
        ticket_release(tickets[i]);
    }
}

void sdk_queues_enqueued(uint64_t dispatch)
{
    size_t place = handing ? handing->enqueued++ : 0;
    if (handing && place < handing->count && handing->tickets[place])
        ticket_enqueued(handing->tickets[place], dispatch);
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 queue_error_callback callback, void *data, uint32_t private_segment_size,
                                 uint32_t group_segment_size, hsa_queue_t **handle)
{
    struct queue_request request = {size, type, callback, data, private_segment_size, group_segment_size, false};
    /* The SDK would end the process for these. */
    if (under_sdk.queue_create && (!handle || !gpus_find(agent)))
        return queue_request_send(under_sdk.queue_create, agent, &request, handle);
    hsa_status_t status = sdk_handlers_make_queue(sdks_create, agent, &request, handle);
    if (status != HSA_STATUS_SUCCESS)
        return status;
    struct sdk_queue *queue = allocate(1, sizeof *queue);
    if (hsa.amd_queue_intercept_register(*handle, hand_over, queue) != HSA_STATUS_SUCCESS) {
        free(queue);
        return status;
    }
    queue->handle = *handle;
    queue->is_cooperative = type == HSA_QUEUE_TYPE_COOPERATIVE;
    pthread_mutex_lock(&lock);
    queue->next = queues;
    queues = queue;
    pthread_mutex_unlock(&lock);
    return status;
}

/* Another client must still see all queues. */
static hsa_status_t create_plain(hsa_agent_t agent, const struct queue_request *request, hsa_queue_t **handle)
{
    return queue_request_send(sdk_client_is_alone() && under_sdk.queue_create ? under_sdk.queue_create : create_queue,
                              agent, request, handle);
}

/* With the lock held. */
static struct sdk_queue **link_to(const hsa_queue_t *handle)
{
    struct sdk_queue **link = &queues;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static bool covers(const hsa_queue_t *handle)
{
    pthread_mutex_lock(&lock);
    bool is_listed = *link_to(handle) != NULL;
    pthread_mutex_unlock(&lock);
    return is_listed;
}

/* The runtime parts a kernel's packets when the hardware's ring is full, and ROCm 7.2 overruns a buffer with a large
 * batch. A short queue also spares the SDK buffers, of which it makes one for each kernel in flight. */
static size_t find_room(const hsa_queue_t *handle)
{
    enum { LARGEST_BATCH = 48, MOST_IN_RING = 2048, RESERVE = 16 };
    pthread_mutex_lock(&lock);
    const struct sdk_queue *queue = *link_to(handle);
    const hsa_queue_t *hardware = queue ? queue->hardware : NULL;
    pthread_mutex_unlock(&lock);
    uint64_t read = hardware ? hsa.queue_load_read_index_scacquire(hardware) : 0;
    uint64_t used = RESERVE + (hardware ? hsa.queue_load_write_index_relaxed(hardware) - read : 0);
    uint64_t size = handle->size < MOST_IN_RING ? handle->size : MOST_IN_RING;
    uint64_t room = used < size ? (size - used) / (1 + sdk_layer.growth) : 0;
    return room < LARGEST_BATCH ? room : LARGEST_BATCH;
}

static bool runs_empty(const hsa_queue_t *hardware)
{
    for (uint64_t since = clock_now(); clock_now() - since < destruction_patience; clock_nap(100 * MICROSECOND)) {
        if (hsa.queue_load_read_index_scacquire(hardware) >= hsa.queue_load_write_index_relaxed(hardware))
            return true;
    }
    return false;
}

/* The SDK only forgets a queue. The runtime would keep its ring and scratch memory, and abort over that as it shuts
 * down. The intercept queue would take the runtime's one cooperative queue along, which the runtime then frees again.
 */
static hsa_status_t give_back(struct sdk_queue *queue)
{
    hsa_queue_t *runtimes = queue->is_cooperative ? queue->hardware : queue->handle;
    free(queue);
    return runtimes && under_sdk.queue_destroy ? under_sdk.queue_destroy(runtimes) : HSA_STATUS_SUCCESS;
}

/* The SDK waits for a queue's kernels with no time limit, where the runtime would cut them off. So it is not told of a
 * queue that has some left, which must then exist for as long as the SDK may look at it. */
static hsa_status_t destroy_queue(hsa_queue_t *handle)
{
    pthread_mutex_lock(&lock);
    struct sdk_queue **link = link_to(handle), *queue = *link;
    if (queue)
        *link = queue->next;
    pthread_mutex_unlock(&lock);
    if (!queue)
        return under_sdk.queue_destroy ? under_sdk.queue_destroy(handle) : sdks_destroy(handle);
    if (queue->hardware && !runs_empty(queue->hardware)) {
        pthread_mutex_lock(&lock);
        queue->next = cut_off;
        cut_off = queue;
        pthread_mutex_unlock(&lock);
        return hsa.queue_inactivate(handle);
    }
    sdk_spared_queue = handle;
    sdks_destroy(handle);
    sdk_spared_queue = NULL;
    return give_back(queue);
}

static void detach(void)
{
    samples_stop();
    sdk_handlers_stop();
    for (struct sdk_queue *queue; (queue = cut_off); give_back(queue))
        cut_off = queue->next;
}

static void attach(void)
{
    sdks_create = hsa.queue_create;
    sdks_destroy = hsa.queue_destroy;
    hsa.queue_create = create_queue;
    hsa.queue_destroy = destroy_queue;
}

void sdk_queues_disarm_serialiser(void)
{
    disarms = true;
}

const struct lower_layer sdk_layer = {
    .growth = SDK_GROWTH + SERIALISER_SPARES,
    .attach = attach,
    .detach = detach,
    .create_plain = create_plain,
    .covers = covers,
    .room = find_room,
    .issue = issue,
    .conclude = ticket_conclude,
    .read = ticket_read,
    .release = ticket_release,
};
