#include "intercept/hsa/detours.h"

#include <limits.h>

#include "common/memory.h"
#include "intercept/hsa/rows.h"
#include "intercept/hsa/turns.h"

enum { SIDE_RING = 1024 };

static pthread_mutex_t side_lock = PTHREAD_MUTEX_INITIALIZER;

bool detours_add(struct queue *queue, struct entry *entry, const struct aql_packet *packet)
{
    struct detour *detour = malloc(sizeof *detour);
    if (!detour)
        return false;
    *detour = (struct detour){.entry = entry, .packet = *packet, .earliest_mark = queue->run_start_mark};
    if (queue->detours)
        queue->last_detour->next = detour;
    else
        queue->detours = detour;
    queue->last_detour = detour;
    return true;
}

hsa_signal_t detours_add_barrier(struct queue *queue, const struct aql_packet *packet, uint64_t done_mark)
{
    hsa_signal_t signal;
    /* The barrier takes 1, and the collector the other once the program's signal has fired. */
    if (hsa.amd_signal_create(2, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal) != HSA_STATUS_SUCCESS)
        return (hsa_signal_t){0};
    if (!detours_add(queue, NULL, packet)) {
        hsa.signal_destroy(signal);
        return (hsa_signal_t){0};
    }
    queue->last_detour->done_mark = done_mark;
    return queue->last_detour->signal = signal;
}

static void create_side_queue(struct queue *queue, bool is_for_layer)
{
    struct queue_request request = queue->request;
    request.size = SIDE_RING;
    struct relay *side = queue->sides[is_for_layer] =
        (lower_layer && !is_for_layer ? relay_open_past_layer : relay_open)(queue->gpu->agent, &request);
    if (!side)
        return;
    side->front = queue->handle;
    hsa.amd_profiling_set_profiler_enabled(side->target, 1);
    if (queue->has_priority)
        hsa.amd_queue_set_priority(side->target, queue->priority);
    if (queue->cu_mask_bits > 0)
        hsa.amd_queue_cu_set_mask(side->target, queue->cu_mask_bits, queue->cu_mask);
    if (queue->slots.has_enable)
        relay_send(side, &queue->slots.enable, 1);
}

static bool open_side_queue(struct queue *queue, bool is_for_layer)
{
    pthread_mutex_lock(&side_lock);
    if (!queue->sides[is_for_layer] && !queue->is_inactive)
        create_side_queue(queue, is_for_layer);
    pthread_mutex_unlock(&side_lock);
    return queue->sides[is_for_layer] && !queue->is_inactive;
}

void detours_set_priority(struct queue *queue, hsa_amd_queue_priority_t priority)
{
    pthread_mutex_lock(&side_lock);
    queue->has_priority = true;
    queue->priority = priority;
    for (size_t i = 0; i < COUNT_OF(queue->sides); i++) {
        if (queue->sides[i])
            hsa.amd_queue_set_priority(queue->sides[i]->target, priority);
    }
    pthread_mutex_unlock(&side_lock);
}

void detours_set_cu_mask(struct queue *queue, uint32_t bits, const uint32_t *mask)
{
    size_t words = bits / (CHAR_BIT * sizeof *mask);
    pthread_mutex_lock(&side_lock);
    queue->cu_mask_bits = bits;
    queue->cu_mask = reallocate(queue->cu_mask, words + 1, sizeof *mask);
    for (size_t i = 0; i < words; i++)
        queue->cu_mask[i] = mask[i];
    for (size_t i = 0; i < COUNT_OF(queue->sides); i++) {
        if (queue->sides[i])
            hsa.amd_queue_cu_set_mask(queue->sides[i]->target, bits, mask);
    }
    pthread_mutex_unlock(&side_lock);
}

bool detours_copy_cu_mask(const struct queue *queue, hsa_queue_t *other)
{
    pthread_mutex_lock(&side_lock);
    bool has_mask = queue->cu_mask_bits > 0;
    if (has_mask)
        hsa.amd_queue_cu_set_mask(other, queue->cu_mask_bits, queue->cu_mask);
    pthread_mutex_unlock(&side_lock);
    return has_mask;
}

void detours_inactivate(struct queue *queue)
{
    pthread_mutex_lock(&side_lock);
    for (size_t i = 0; i < COUNT_OF(queue->sides); i++) {
        if (queue->sides[i])
            hsa.queue_inactivate(queue->sides[i]->target);
    }
    queue->is_inactive = true;
    pthread_mutex_unlock(&side_lock);
}

static bool admit(struct queue *queue, struct detour *detour)
{
    if (!detour->entry)
        return queue_read_progress(queue) >= detour->earliest_mark;
    pthread_mutex_lock(&queue->gpu->lock);
    detour->is_admitted = detour->is_admitted || turns_admit_detour(queue, detour);
    pthread_mutex_unlock(&queue->gpu->lock);
    return detour->is_admitted;
}

/* What cannot be had now is tried for again in the next sweep. */
static bool launch(struct queue *queue, struct detour *detour)
{
    hsa_signal_t signal = detour->signal;
    if (!admit(queue, detour))
        return false;
    const struct entry *entry = detour->entry;
    bool is_for_layer = queue->is_layered && entry && entry->is_counted && !entry->is_spoiled;
    if (!open_side_queue(queue, is_for_layer) ||
        (detour->entry &&
         hsa.amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal) != HSA_STATUS_SUCCESS))
        return false;
    struct aql_packet packets[2];
    size_t count = 0;
    if (is_for_layer && queue->sides[is_for_layer]->is_to_layer)
        queue_issue_ticket(queue, detour->entry, &packets[count++]);
    packets[count] = detour->packet;
    detour->signal = packets[count++].completion_signal = signal;
    detour->is_launched = true;
    relay_send(queue->sides[is_for_layer], packets, count);
    return true;
}

static bool note_finish(struct detour *detour)
{
    if (detour->has_finished || hsa.signal_load_scacquire(detour->signal) > (detour->entry ? 0 : 1) ||
        (detour->entry && !entry_conclude(detour->entry, detour->signal)))
        return false;
    detour->has_finished = true;
    if (detour->packet.completion_signal.handle != 0)
        rows_pass_signal_on(detour->signal, detour->packet.completion_signal);
    if (!detour->entry)
        hsa.signal_store_screlease(detour->signal, 0);
    return true;
}

/* The barrier in the kernel's place waits for its slot's signal, which is its own only once it is admitted. */
static bool end_first(struct queue *queue)
{
    pthread_mutex_lock(&queue->gpu->lock);
    struct detour *detour = queue->detours;
    bool ends = detour && detour->has_finished &&
                (detour->entry ? detour->entry->dispatch.queue_index + queue->first_index < queue->admitted
                               : queue_read_progress(queue) >= detour->done_mark);
    if (ends)
        queue->detours = detour->next;
    pthread_mutex_unlock(&queue->gpu->lock);
    if (ends) {
        if (detour->entry)
            rows_pass_signal_on(detour->signal, queue->slots.timing[detour->entry->slot]);
        hsa.signal_destroy(detour->signal);
        free(detour);
    }
    return ends;
}

static struct detour *follow(struct queue *queue, const struct detour *detour)
{
    pthread_mutex_lock(&queue->gpu->lock);
    struct detour *next = detour ? detour->next : queue->detours;
    pthread_mutex_unlock(&queue->gpu->lock);
    return next;
}

bool detours_advance(struct queue *queue)
{
    if (!queue->detours)
        return false;
    bool moved = false;
    for (size_t i = 0; i < COUNT_OF(queue->sides); i++) {
        if (queue->sides[i])
            relay_send(queue->sides[i], NULL, 0);
    }
    for (struct detour *detour = follow(queue, NULL); detour; detour = follow(queue, detour)) {
        moved |= detour->is_launched ? note_finish(detour) : launch(queue, detour);
        if (detour->entry ? !detour->is_launched : !detour->has_finished)
            break;
    }
    while (end_first(queue))
        moved = true;
    return moved;
}

void detours_destroy(struct queue *queue)
{
    for (size_t i = 0; i < COUNT_OF(queue->sides); i++) {
        if (queue->sides[i])
            hsa.queue_destroy(queue->sides[i]->target);
        relay_destroy(queue->sides[i]);
    }
    free(queue->cu_mask);
    for (struct detour *detour; (detour = queue->detours); free(detour)) {
        queue->detours = detour->next;
        if (detour->signal.handle != 0)
            hsa.signal_destroy(detour->signal);
    }
}
