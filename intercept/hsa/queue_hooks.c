#include "intercept/hsa/queue_hooks.h"

#include <dlfcn.h>
#include <string.h>

#include "common/memory.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/detours.h"
#include "intercept/hsa/tool.h"
#include "intercept/hsa/turns.h"

/* With our packets around each of its own, the program can still queue as many as it could alone. */
enum { RING_FACTOR = PACKET_GROWTH + 1, SMALLEST_RING = 4096 };

static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t next_queue_id;

/* The queues that run kernels behind our back. */
static struct unseen_queue {
    struct hsa_gpu *gpu;
    const hsa_queue_t *handle;
} * unseen;
static size_t unseen_count;

/* With the lock held. Counted kernels are flagged until `handle` is destroyed, and for good if it is NULL. */
static void add_unseen(struct hsa_gpu *gpu, const hsa_queue_t *handle, const char *why)
{
    if (handle && !memory_is_short())
        *APPEND(unseen, unseen_count) = (struct unseen_queue){gpu, handle};
    gpu->unseen_queues++;
    turns_begin_unseen(gpu);
    /* It is the collector that tells other processes. */
    OWNED char *failure = NULL;
    if (gpu->takes_turns && collector_start(&failure))
        collector_wake();
    intercept_callbacks.miss_kernels();
    intercept_callbacks.warn("the kernels of one queue get no rows: %s", why);
}

static void lock_and_add_unseen(struct hsa_gpu *gpu, const hsa_queue_t *handle, const char *why)
{
    pthread_mutex_lock(&creation_lock);
    add_unseen(gpu, handle, why);
    pthread_mutex_unlock(&creation_lock);
}

static struct unseen_queue *find_unseen(const hsa_queue_t *handle)
{
    for (size_t i = 0; i < unseen_count; i++) {
        if (unseen[i].handle == handle)
            return &unseen[i];
    }
    return NULL;
}

static void remove_unseen(const hsa_queue_t *handle)
{
    pthread_mutex_lock(&creation_lock);
    struct unseen_queue *found = find_unseen(handle);
    if (found) {
        found->gpu->unseen_queues--;
        turns_end_unseen(found->gpu);
        *found = unseen[--unseen_count];
    }
    pthread_mutex_unlock(&creation_lock);
}

/* NULL if the agent's queues are to be left alone. */
static struct hsa_gpu *recorded_gpu(hsa_agent_t agent)
{
    struct hsa_gpu *gpu = tool_is_active() ? gpus_find(agent) : NULL;
    if (!gpu)
        return NULL;
    pthread_mutex_lock(&creation_lock);
    if (!gpu->is_prepared) {
        gpu->is_recorded = gpu_callbacks.prepare(&gpu->shared);
        gpu->takes_turns = gpu->shared.counts;
        gpu->is_prepared = true;
    }
    pthread_mutex_unlock(&creation_lock);
    return gpu->is_recorded ? gpu : NULL;
}

enum watching { WATCHING, NO_INTERCEPT_QUEUE, NO_MEANS };

/* Does no harm if it fails, and warns if it lacks the means. Takes `relay`, if any, over only if it succeeds. */
static enum watching watch(struct hsa_gpu *gpu, const struct queue_request *request, hsa_queue_t *handle, uint32_t ring,
                           bool is_joined, struct relay *relay)
{
    /* If this one fails, the program gets the runtime's cooperative queue itself. */
    bool is_stand_in = relay && request->type == HSA_QUEUE_TYPE_COOPERATIVE;
    OWNED char *why = NULL;
    struct queue *queue = queue_create(gpu, handle, ring, &why);
    if (!queue) {
        add_unseen(gpu, is_stand_in ? relay->target : handle, why);
        return NO_MEANS;
    }
    queue->is_layered = lower_layer && lower_layer->covers(relay ? relay->target : handle);
    queue->is_joined = is_joined && !queue->is_layered;
    queue->request = *request;
    queue->first_index = queue->is_layered ? hsa.queue_load_write_index_relaxed(handle) : 0;
    if (hsa.amd_queue_intercept_register(handle, submit_packets, queue) != HSA_STATUS_SUCCESS) {
        queue_destroy(queue);
        return NO_INTERCEPT_QUEUE;
    }
    queue->relay = relay;
    if (relay)
        relay->front = handle;
    if (is_stand_in)
        handle->type = HSA_QUEUE_TYPE_COOPERATIVE;
    if (lower_layer && !queue->is_layered && gpu->shared.counts)
        intercept_callbacks.warn("the kernels of one queue are timed, but not counted: rocprofiler-sdk does not "
                                 "intercept it; use --backend direct");
    queue->id = next_queue_id++;
    hsa.amd_profiling_set_profiler_enabled(relay ? relay->target : handle, 1);
    collector_add_queue(queue);
    queue_register(queue);
    return WATCHING;
}

static hsa_status_t create_plain(const struct hsa_gpu *gpu, const struct queue_request *request, hsa_queue_t **handle)
{
    return lower_layer ? lower_layer->create_plain(gpu->agent, request, handle)
                       : queue_request_send(hsa.queue_create, gpu->agent, request, handle);
}

/* If another tool has made an intercept queue, we join it, so that both see the packets. One that could not be enlarged
 * may fill, where that is harmless. */
static bool join(struct hsa_gpu *gpu, const struct queue_request *request, hsa_queue_t *handle, bool is_enlarged)
{
    uint32_t ring = !is_enlarged && hsa_has_mature_interception() ? RING_FACTOR * handle->size : handle->size;
    return hsa_queues_are_hooked() && watch(gpu, request, handle, ring, true, NULL) != NO_INTERCEPT_QUEUE;
}

static struct queue_request enlarged(const struct hsa_gpu *gpu, struct queue_request request)
{
    uint64_t size = (uint64_t)request.size * RING_FACTOR;
    size = size < SMALLEST_RING ? SMALLEST_RING : size;
    request.size = size < gpu->largest_ring ? (uint32_t)size : gpu->largest_ring;
    return request;
}

/* The program gets an intercept queue of the size that it asked for, and the kernels run on a larger one. */
static bool create_as_asked(struct hsa_gpu *gpu, const struct queue_request *request, hsa_queue_t **handle)
{
    struct queue_request large = enlarged(gpu, *request);
    struct relay *relay = relay_open(gpu->agent, &large);
    if (!relay)
        return false;
    bool is_made =
        queue_request_send(hsa.amd_queue_intercept_create, gpu->agent, request, handle) == HSA_STATUS_SUCCESS;
    enum watching watching =
        is_made ? watch(gpu, request, *handle, relay->target->size, false, relay) : NO_INTERCEPT_QUEUE;
    if (watching != WATCHING) {
        hsa.queue_destroy(relay->target);
        relay_destroy(relay);
    }
    if (is_made && watching == NO_INTERCEPT_QUEUE)
        hsa.queue_destroy(*handle);
    return watching != NO_INTERCEPT_QUEUE;
}

static hsa_status_t create_ordinary(struct hsa_gpu *gpu, struct queue_request request, hsa_queue_t **handle)
{
    struct queue_request large = enlarged(gpu, request);
    /* An old runtime aborts when a ring is full, so there another tool's queue is always enlarged. */
    bool joins_large = request.may_be_enlarged || !hsa_has_mature_interception();
    if (hsa_queues_are_hooked() && (joins_large || !lower_layer) &&
        queue_request_send(hsa.queue_create, gpu->agent, joins_large ? &large : &request, handle) ==
            HSA_STATUS_SUCCESS) {
        if (join(gpu, &request, *handle, joins_large))
            return HSA_STATUS_SUCCESS;
        hsa.queue_destroy(*handle);
    }
    if (!request.may_be_enlarged)
        return create_as_asked(gpu, &request, handle) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    hsa_status_t status = queue_request_send(hsa.amd_queue_intercept_create, gpu->agent, &large, handle);
    if (status == HSA_STATUS_SUCCESS &&
        watch(gpu, &request, *handle, (*handle)->size, false, NULL) == NO_INTERCEPT_QUEUE)
        add_unseen(gpu, *handle, "the runtime refuses to intercept it; see pmctap doctor");
    return status;
}

/* NULL if the program has to make do with `target`, unseen. */
static struct queue *create_relayed(struct hsa_gpu *gpu, struct queue_request request, hsa_queue_t *target)
{
    hsa_queue_t *handle = NULL;
    request.size = target->size;
    struct queue_request front = enlarged(gpu, request);
    front.type = HSA_QUEUE_TYPE_MULTI;
    /* A relay must be the only producer, which it is not once the program has had to be given the target. */
    bool is_made = !find_unseen(target) && queue_request_send(hsa.amd_queue_intercept_create, gpu->agent, &front,
                                                              &handle) == HSA_STATUS_SUCCESS;
    struct relay *relay = relay_create(target);
    /* The program may run no further ahead than on that small ring. HIP would reuse signals that are still awaited. */
    enum watching watching =
        is_made ? watch(gpu, &request, handle, RING_FACTOR * target->size, false, relay) : NO_INTERCEPT_QUEUE;
    if (watching == WATCHING)
        return queue_find(handle);
    relay_destroy(relay);
    if (is_made)
        hsa.queue_destroy(handle);
    if (watching == NO_INTERCEPT_QUEUE)
        add_unseen(gpu, target,
                   "the runtime cannot create the queue that pmctap needs in front of the cooperative one");
    return NULL;
}

static hsa_status_t create_cooperative(struct hsa_gpu *gpu, struct queue_request request, hsa_queue_t **handle)
{
    if (gpu->cooperative_queue) {
        gpu->cooperative_queue->relay->users++;
    } else {
        hsa_status_t status = queue_request_send(hsa.queue_create, gpu->agent, &request, handle);
        /* The lower layer gets it only once, since it waits for that queue each time. */
        if (status != HSA_STATUS_SUCCESS || (!lower_layer && join(gpu, &request, *handle, false)))
            return status;
        gpu->cooperative_queue = create_relayed(gpu, request, *handle);
    }
    *handle = gpu->cooperative_queue ? gpu->cooperative_queue->handle : *handle;
    return HSA_STATUS_SUCCESS;
}

/* The runtime aborts if memory runs out halfway through an intercept queue. What it needs for the hardware's queues
 * depends on the chip, so where memory is short we make those once for a trial. */
static bool can_afford(const struct hsa_gpu *gpu, struct queue_request request)
{
    const size_t plenty = (size_t)2 << 30;
    const size_t spare = (size_t)32 << 20;
    uint32_t ring = enlarged(gpu, request).size;
    if (queue_is_affordable(ring, plenty))
        return true;
    hsa_queue_t *trials[2];
    size_t needed = request.may_be_enlarged && request.type != HSA_QUEUE_TYPE_COOPERATIVE ? 1 : 2;
    size_t made = 0;
    request.type = HSA_QUEUE_TYPE_MULTI;
    while (made < needed && queue_is_affordable(ring, spare) &&
           create_plain(gpu, &request, &trials[made]) == HSA_STATUS_SUCCESS)
        made++;
    bool is_affordable = made == needed && queue_is_affordable(ring, spare);
    while (made > 0)
        hsa.queue_destroy(trials[--made]);
    return is_affordable;
}

/* Where a larger queue cannot be had, the program gets the one that it asked for, or the runtime's own refusal. */
static hsa_status_t create_with_fallback(struct hsa_gpu *gpu, const struct queue_request *request, hsa_queue_t **handle)
{
    bool is_cooperative = request->type == HSA_QUEUE_TYPE_COOPERATIVE;
    hsa_status_t status = HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    pthread_mutex_lock(&creation_lock);
    OWNED char *why = NULL;
    if (!(is_cooperative && gpu->cooperative_queue) && !can_afford(gpu, *request))
        why = copy_string("the process has too little memory left for the larger queue that pmctap needs in its place; "
                          "raise the limit (ulimit -v or -d)");
    /* Before any queue, since the runtime can hang in destroying one that was only just made. */
    else if (collector_start(&why))
        status = is_cooperative ? create_cooperative(gpu, *request, handle) : create_ordinary(gpu, *request, handle);
    pthread_mutex_unlock(&creation_lock);
    if (status == HSA_STATUS_SUCCESS)
        return status;
    status = create_plain(gpu, request, handle);
    if (status == HSA_STATUS_SUCCESS)
        lock_and_add_unseen(
            gpu, *handle,
            why ? why : "the runtime cannot create the larger intercept queue that pmctap needs in its place");
    return status;
}

bool caller_is_clr(const void *caller)
{
    Dl_info library;
    const char *name = dladdr(caller, &library) && library.dli_fname ? basename(library.dli_fname) : "";
    return strncmp(name, "libamdhip64", strlen("libamdhip64")) == 0 ||
           strncmp(name, "libamdocl64", strlen("libamdocl64")) == 0;
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 queue_error_callback callback, void *data, uint32_t private_segment_size,
                                 uint32_t group_segment_size, hsa_queue_t **handle)
{
    struct queue_request request = {size,
                                    type,
                                    callback,
                                    data,
                                    private_segment_size,
                                    group_segment_size,
                                    caller_is_clr(__builtin_return_address(0))};
    struct hsa_gpu *gpu = recorded_gpu(agent);
    /* A bad request must fail as it would have, which enlarging it could prevent. */
    if (!gpu || !handle || size == 0 || (size & (size - 1)) != 0 || size > gpu->largest_ring)
        return queue_request_send(hsa.queue_create, agent, &request, handle);
    return create_with_fallback(gpu, &request, handle);
}

/* The queue on which the kernels of `handle` run. */
static hsa_queue_t *running_queue(const hsa_queue_t *handle)
{
    const struct queue *queue = queue_find(handle);
    return queue && queue->relay ? queue->relay->target : (hsa_queue_t *)handle;
}

static hsa_status_t set_priority(hsa_queue_t *handle, hsa_amd_queue_priority_t priority)
{
    hsa_status_t status = hsa.amd_queue_set_priority(running_queue(handle), priority);
    struct queue *queue = queue_find(handle);
    if (queue && status == HSA_STATUS_SUCCESS)
        detours_set_priority(queue, priority);
    return status;
}

/* On both, so that the program reads back what it has set. */
static hsa_status_t set_cu_mask(const hsa_queue_t *handle, uint32_t bits, const uint32_t *mask)
{
    if (running_queue(handle) != handle)
        hsa.amd_queue_cu_set_mask(handle, bits, mask);
    hsa_status_t status = hsa.amd_queue_cu_set_mask(running_queue(handle), bits, mask);
    struct queue *queue = queue_find(handle);
    if (queue && (status == HSA_STATUS_SUCCESS || (int)status == HSA_STATUS_CU_MASK_REDUCED))
        detours_set_cu_mask(queue, bits, mask);
    return status;
}

static hsa_status_t inactivate_queue(hsa_queue_t *handle)
{
    hsa_status_t status = hsa.queue_inactivate(running_queue(handle));
    struct queue *queue = queue_find(handle);
    if (queue && status == HSA_STATUS_SUCCESS)
        detours_inactivate(queue);
    return status;
}

/* A queue from hsa_amd_queue_create cannot be intercepted, so one that can takes its place. */
static hsa_status_t replace_described(struct hsa_gpu *gpu, struct queue_descriptor *descriptor, bool may_be_enlarged)
{
    struct queue_request request = {
        .size = descriptor->ring_bytes / sizeof(struct aql_packet),
        .type = descriptor->type,
        .callback = descriptor->callback,
        .data = descriptor->callback_data,
        .private_segment_size = descriptor->private_segment_size,
        .group_segment_size = UINT32_MAX,
        .may_be_enlarged = may_be_enlarged,
    };
    hsa.queue_destroy(descriptor->queue);
    descriptor->queue = NULL;
    hsa_status_t status = create_with_fallback(gpu, &request, &descriptor->queue);
    if (status == HSA_STATUS_SUCCESS && descriptor->priority != HSA_AMD_QUEUE_PRIORITY_NORMAL)
        set_priority(descriptor->queue, descriptor->priority);
    if (status == HSA_STATUS_SUCCESS && descriptor->cu_mask_bits > 0)
        set_cu_mask(descriptor->queue, descriptor->cu_mask_bits, descriptor->cu_mask);
    return status;
}

static hsa_status_t create_described_queues(hsa_agent_t agent, struct queue_descriptor *descriptors, uint32_t count)
{
    struct hsa_gpu *gpu = descriptors && count > 0 ? recorded_gpu(agent) : NULL;
    if (gpu && descriptors[0].version != QUEUE_DESCRIPTOR_VERSION) {
        lock_and_add_unseen(gpu, NULL,
                            "it was made from a kind of descriptor that this pmctap does not know; use a newer pmctap");
        gpu = NULL;
    }
    /* Part of a batch may fail, and only this member tells which. */
    for (uint32_t i = 0; gpu && i < count; i++)
        descriptors[i].queue = NULL;
    hsa_status_t status = hsa.amd_queue_create(agent, descriptors, count);
    for (uint32_t i = 0; gpu && i < count; i++) {
        if (!descriptors[i].queue || descriptors[i].engine != QUEUE_ENGINE_COMPUTE)
            continue;
        hsa_status_t replaced = replace_described(gpu, &descriptors[i], caller_is_clr(__builtin_return_address(0)));
        status = status == HSA_STATUS_SUCCESS ? replaced : status;
    }
    return status;
}

static hsa_status_t acquire_counted_queue(hsa_agent_t agent, hsa_queue_type_t type, hsa_amd_queue_priority_t priority,
                                          queue_error_callback callback, void *data, uint64_t flags,
                                          hsa_queue_t **handle)
{
    struct hsa_gpu *gpu = recorded_gpu(agent);
    if (gpu)
        lock_and_add_unseen(
            gpu, NULL,
            "it comes from hsa_amd_counted_queue_acquire, which no profiler can intercept; have the program "
            "call hsa_queue_create");
    return hsa.amd_counted_queue_acquire(agent, type, priority, callback, data, flags, handle);
}

static void forget(struct queue *queue)
{
    collector_remove_queue(queue);
    pthread_mutex_lock(&creation_lock);
    queue_unregister(queue);
    pthread_mutex_unlock(&creation_lock);
}

static hsa_status_t destroy_watched(struct queue *queue)
{
    forget(queue);
    if (queue->relay)
        hsa.queue_destroy(queue->relay->target);
    if (queue->relay && queue->handle->type == HSA_QUEUE_TYPE_COOPERATIVE)
        queue->handle->type = HSA_QUEUE_TYPE_MULTI;
    hsa_status_t status = hsa.queue_destroy(queue->handle);
    queue_destroy(queue);
    return status;
}

static hsa_status_t destroy_queue(hsa_queue_t *handle)
{
    struct queue *queue = queue_find(handle);
    if (!queue) {
        if (tool_is_active())
            remove_unseen(handle);
        return hsa.queue_destroy(handle);
    }
    pthread_mutex_lock(&creation_lock);
    bool has_other_users = queue->relay && --queue->relay->users > 0;
    if (queue == queue->gpu->cooperative_queue && !has_other_users)
        queue->gpu->cooperative_queue = NULL;
    pthread_mutex_unlock(&creation_lock);
    return has_other_users ? HSA_STATUS_SUCCESS : destroy_watched(queue);
}

void queue_hooks_destroy_all(void)
{
    collector_drain(DRAIN_FINISHED);
    for (size_t i = 0; i < hsa_gpu_count; i++) {
        hsa_gpus[i].cooperative_queue = NULL;
        for (struct queue *queue; (queue = hsa_gpus[i].queues);) {
            /* Another tool's wrapper would take the runtime's own queue with it, which the runtime then frees again. */
            if (queue->is_joined && queue->handle->type == HSA_QUEUE_TYPE_COOPERATIVE)
                forget(queue);
            else
                destroy_watched(queue);
        }
    }
}

/* Our timestamps depend on it, and it changes nothing for a program that wants none. */
static hsa_status_t keep_profiler_enabled(hsa_queue_t *handle, int enable)
{
    return hsa.amd_profiling_set_profiler_enabled(handle, enable || queue_find(handle));
}

void queue_hooks_add(struct hsa_functions *hooks)
{
    unseen_count = 0;
    hooks->queue_create = create_queue;
    hooks->queue_destroy = destroy_queue;
    hooks->queue_inactivate = inactivate_queue;
    hooks->amd_queue_set_priority = set_priority;
    hooks->amd_queue_cu_set_mask = set_cu_mask;
    hooks->amd_queue_create = create_described_queues;
    hooks->amd_counted_queue_acquire = acquire_counted_queue;
    hooks->amd_profiling_set_profiler_enabled = keep_profiler_enabled;
}
