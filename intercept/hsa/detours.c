#include "intercept/hsa/detours.h"

#include "intercept/hsa/rows.h"
#include "intercept/hsa/turns.h"

enum { SIDE_RING = 1024 };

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

static bool open_side_queue(struct queue *queue)
{
    hsa_queue_t *side = NULL;
    if (!queue->side && hsa.queue_create(queue->gpu->agent, SIDE_RING, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX,
                                         UINT32_MAX, &side) == HSA_STATUS_SUCCESS) {
        hsa.amd_profiling_set_profiler_enabled(side, 1);
        queue->side = relay_create(side);
        if (queue->slots.has_enable)
            relay_send(queue->side, &queue->slots.enable, 1);
    }
    return queue->side != NULL;
}

/* What cannot be had now is tried for again in the next sweep. */
static bool launch(struct queue *queue, struct detour *detour)
{
    pthread_mutex_lock(&queue->gpu->lock);
    detour->is_admitted = detour->is_admitted || turns_admit_detour(queue, detour);
    pthread_mutex_unlock(&queue->gpu->lock);
    hsa_signal_t signal;
    if (!detour->is_admitted || !open_side_queue(queue) ||
        hsa.amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal) != HSA_STATUS_SUCCESS)
        return false;
    struct aql_packet packet = detour->packet;
    detour->signal = packet.completion_signal = signal;
    relay_send(queue->side, &packet, 1);
    return true;
}

static bool note_finish(struct detour *detour)
{
    if (detour->has_finished || hsa.signal_load_scacquire(detour->signal) > 0)
        return false;
    detour->has_finished = true;
    if (detour->packet.completion_signal.handle != 0)
        rows_pass_signal_on(detour->signal, detour->packet.completion_signal);
    return true;
}

static void remove_first(struct queue *queue)
{
    struct detour *detour = queue->detours;
    queue->detours = detour->next;
    if (detour->signal.handle != 0)
        hsa.signal_destroy(detour->signal);
    free(detour);
}

/* The barrier in the kernel's place waits for its slot's signal, which is its own only once it is admitted. */
static bool end_first(struct queue *queue)
{
    pthread_mutex_lock(&queue->gpu->lock);
    struct detour *detour = queue->detours;
    bool ends = detour && detour->has_finished && detour->entry->dispatch.queue_index < queue->admitted;
    if (ends)
        queue->detours = detour->next;
    pthread_mutex_unlock(&queue->gpu->lock);
    if (ends) {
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
    if (queue->side)
        relay_send(queue->side, NULL, 0);
    for (struct detour *detour = follow(queue, NULL); detour; detour = follow(queue, detour)) {
        if (detour->signal.handle != 0)
            moved |= note_finish(detour);
        else if (launch(queue, detour))
            moved = true;
        else
            break;
    }
    while (end_first(queue))
        moved = true;
    return moved;
}

void detours_destroy(struct queue *queue)
{
    if (queue->side)
        hsa.queue_destroy(queue->side->target);
    relay_destroy(queue->side);
    while (queue->detours)
        remove_first(queue);
}
