#include <errno.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/host/delivery.h"
#include "intercept/host/launch.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/copy_rows.h"
#include "intercept/hsa/packet.h"
#include "intercept/hsa/queue_hooks.h"
#include "intercept/hsa/replayer.h"
#include "intercept/hsa/tool.h"
#include "intercept/hsa/turns.h"
#include "intercept/hsa/witness.h"

/* What takes the place of one packet. ROCm 5 lets a handler write only once. */
struct rewrite {
    struct aql_packet packets[PACKET_GROWTH + 4]; /* And the rare alarm and enable packets, and two markers. */
    size_t count;
};

static const hsa_signal_t no_signal;
_Atomic uint64_t unknown_packets;

static struct aql_packet *put(struct rewrite *out, const struct aql_packet *packet)
{
    out->packets[out->count] = *packet;
    return &out->packets[out->count++];
}

static void put_barrier(struct rewrite *out, hsa_signal_t dependency, hsa_signal_t completion, bool after_earlier)
{
    out->packets[out->count++] = barrier_packet(dependency, completion, after_earlier);
}

static void fence_last(struct rewrite *out)
{
    out->packets[out->count - 1].header = with_system_fences(out->packets[out->count - 1].header);
}

/* Through the GPU, so that the launching thread makes no system call. */
static void put_alarm(struct queue *queue, struct rewrite *out)
{
    if (queue->needs_alarm)
        put_barrier(out, no_signal, collector_alarm(), false);
    queue->needs_alarm = false;
}

/* A dispatch gets its turn when it is ready, not when it is submitted: else it could hold the GPU while it waits for a
 * kernel that needs the GPU. */
static uint64_t put_ready_mark(struct queue *queue, hsa_signal_t dependency, struct rewrite *out)
{
    if (!queue->gpu->takes_turns || (!queue->may_wait && dependency.handle == 0))
        return 0;
    put_barrier(out, dependency, queue->progress, true);
    return ++queue->marks_written;
}

static bool is_witnessed(const struct queue *queue, const struct entry *entry)
{
    return queue->is_joined && entry->has_row && hsa_has_mature_interception();
}

/* Writes the kernel and what follows it, up to the packet that tells that all of it has finished. */
static void put_kernel(struct queue *queue, struct entry *entry, const struct aql_packet *packet, bool marks_start,
                       struct rewrite *out)
{
    const struct counter_window *window = entry->is_counted && !queue->is_layered ? queue_window(queue, entry) : NULL;
    if (window)
        put(out, &window->start)->completion_signal = marks_start ? queue->progress : no_signal;
    else if (marks_start)
        put_barrier(out, no_signal, queue->progress, queue->gpu->takes_turns || packet->header & HEADER_BARRIER_BIT);
    if (is_witnessed(queue, entry))
        out->packets[out->count++] = witness_before(queue);
    if (queue->is_layered && entry->has_row && !entry->is_diverted)
        queue_issue_ticket(queue, entry, &out->packets[out->count++]);
    struct aql_packet *last = put(out, packet);
    if (entry->is_diverted)
        *last = barrier_packet(queue->slots.timing[entry->slot], no_signal, false);
    else if (entry->has_row)
        last->completion_signal = queue->slots.timing[entry->slot];
    if (window)
        last->header |= HEADER_BARRIER_BIT;
    if (entry->is_held)
        fence_last(out);
    if (is_witnessed(queue, entry))
        out->packets[out->count++] = witness_after(queue, entry, last);
    for (size_t i = 0; window && i < window->end_count; i++)
        last = put(out, &window->end[i]);

    if (entry->done_mark != 0 && last->completion_signal.handle == 0)
        last->completion_signal = queue->progress;
    else if (entry->done_mark != 0)
        put_barrier(out, no_signal, queue->progress, true);
    /* The program takes a later packet's end to mean that this one's signal has fired. */
    if (entry_has_resume(entry))
        put_barrier(out, queue->resumes[queue->holds_written++ % COUNT_OF(queue->resumes)],
                    entry->is_held ? queue->progress : no_signal, true);
    if (entry->is_held)
        fence_last(out);
}

/* Whether the packet could run beside a kernel that may be waiting for it, but for our packets between them. */
static bool needs_detour(const struct queue *queue, const struct aql_packet *packet)
{
    return queue->run_start_mark != 0 && !(packet->header & HEADER_BARRIER_BIT) &&
           queue_read_progress(queue) < queue->run_end_mark;
}

/* A signal that the kernel itself waits for becomes a barrier before its detour. The ready mark then waits for that
 * barrier, since the program may use its signal again once the kernel has been let past. */
static bool divert(struct queue *queue, struct entry *entry, const struct aql_packet *packet, hsa_signal_t *dependency)
{
    if (dependency->handle != 0 && queue->gpu->takes_turns) {
        struct aql_packet barrier = barrier_packet(*dependency, no_signal, false);
        hsa_signal_t passed = detours_add_barrier(queue, &barrier, queue->marks_written + 1);
        if (passed.handle == 0)
            return false;
        *dependency = passed;
    }
    return detours_add(queue, entry, packet);
}

/* Numbers the kernel's marks, and returns whether one tells its start. */
static bool number_marks(struct queue *queue, struct entry *entry, const struct aql_packet *packet)
{
    bool takes_turns = queue->gpu->takes_turns;
    if (!entry->is_diverted && (takes_turns || packet->header & HEADER_BARRIER_BIT))
        queue->run_start_mark = queue->run_end_mark = 0;
    bool begins_run = entry->may_poll && queue->run_start_mark == 0;
    queue->marks_written += begins_run || entry->is_diverted;
    if (begins_run)
        queue->run_start_mark = queue->marks_written;
    bool marks_end =
        takes_turns || entry->holds_signal || entry->is_diverted || is_witnessed(queue, entry) || queue->is_layered;
    entry->done_mark = marks_end ? ++queue->marks_written : 0;
    queue->marks_written += entry->is_held;
    if (marks_end)
        queue->run_end_mark = entry_last_mark(entry);
    return begins_run || entry->is_diverted;
}

static void rewrite_dispatch(struct queue *queue, struct entry *entry, const struct aql_packet *packet,
                             hsa_signal_t dependency, struct rewrite *out)
{
    bool takes_turns = queue->gpu->takes_turns;
    put_alarm(queue, out);
    if (queue->needs_enable)
        put(out, &queue->slots.enable);
    queue->needs_enable = false;

    /* Its memory is saved only once the kernels before it have ended. */
    queue->may_wait |= entry->is_held;
    /* Admitted any earlier, it would keep other queues from running beside the uncounted kernels before it. */
    queue->may_wait |=
        entry->is_counted && queue->sharing_mark != 0 && queue_read_progress(queue) < queue->sharing_mark;
    uint64_t ready_mark = put_ready_mark(queue, dependency, out);
    if (entry->is_held)
        fence_last(out);
    bool marks_start = number_marks(queue, entry, packet);
    if (entry->is_counted)
        queue->sharing_mark = 0;
    else if (entry->may_poll || (entry->has_row && queue->gpu->queues->next))
        queue->sharing_mark = entry->done_mark;
    entry->has_slot = entry->has_row || entry->is_diverted;
    if (entry->has_slot)
        entry->slot = queue->slots_taken++ % queue->slots.count;
    if (entry->is_counted)
        entry->window = queue->windows_taken++ % queue->slots.window_count;
    hsa_signal_t gate = turns_place(queue, ready_mark, entry->has_row ? entry->dispatch.dispatch_ns : clock_now());
    if (gate.handle != 0)
        put_barrier(out, gate, no_signal, takes_turns);
    put_kernel(queue, entry, packet, marks_start, out);
    queue->may_wait = entry_has_resume(entry) || entry->dispatch.kernel->waits_by_design;
    queue->untracked = 0;
}

/* Now and then a mark follows, so that we learn that such packets have left the ring. */
static void rewrite_other(struct queue *queue, struct entry *entry, const struct aql_packet *packet,
                          enum packet_kind kind, bool makes_detour, struct rewrite *out)
{
    queue->may_wait |= kind != PACKET_PLAIN;
    hsa_signal_t detour = makes_detour ? detours_add_barrier(queue, packet, queue->marks_written + 1) : no_signal;
    if (detour.handle != 0)
        queue->run_end_mark = queue->marks_written + 1;
    else if (packet->header & HEADER_BARRIER_BIT || kind == PACKET_MAY_WAIT || kind == PACKET_UNKNOWN)
        queue->run_start_mark = 0;
    entry->is_tracked = ++queue->untracked >= queue->untracked_limit || detour.handle != 0;
    if (entry->is_tracked)
        put_alarm(queue, out);
    if (detour.handle != 0)
        put_barrier(out, detour, no_signal, false);
    else
        put(out, packet);
    if (entry->is_tracked) {
        put_barrier(out, no_signal, queue->progress, queue->gpu->takes_turns);
        entry->done_mark = ++queue->marks_written;
        queue->untracked = 0;
    }
    if (queue->admitted == queue->submitted)
        queue->admitted++;
}

/* Returns the signal that the packet itself waits for, if any. */
static hsa_signal_t describe(struct queue *queue, struct entry *entry, const struct aql_packet *packet, uint64_t index)
{
    struct hsa_gpu *gpu = queue->gpu;
    struct submission *dispatch = &entry->dispatch;
    hsa_signal_t dependency = packet_read_dispatch(packet, dispatch);
    const struct known_object *known = kernels_find(&queue->kernels, dispatch->object, &gpu->shared.chip);
    dispatch->kernel = known->kernel;
    dispatch->registers = known->registers;
    dispatch->queue_id = queue->id;
    dispatch->queue_index = index - queue->first_index;
    entry->may_poll = known->may_poll;
    entry->reads_clock = known->reads_clock;
    entry->arguments = (struct kernel_arguments){packet_arguments(packet), known->argument_bytes};
    copy_rows_see_kernel(dispatch, entry->arguments);
    entry->has_row = delivery_choose(&gpu->shared, dispatch);
    if (entry->has_row) {
        entry->is_counted = !dispatch->is_only_timed && gpu->shared.passes[dispatch->pass] &&
                            !known->kernel->waits_by_design && (queue->is_layered || !lower_layer);
        entry->holds_signal = dispatch->signal != 0;
        atomic_store_explicit(&entry->tampering, queue->is_joined ? witness_presumption() : 0, memory_order_relaxed);
    }
    return dependency;
}

static struct entry *claim_entry(struct queue *queue, uint64_t index)
{
    struct entry *entry = queue_entry(queue, index);
    if (atomic_load_explicit(&entry->reserved, memory_order_acquire) != index + 1)
        launch_describe_unknown(&entry->dispatch);
    entry->handled = index + 1;
    entry->ticket = NULL;
    entry->was_awaited = entry->has_gate = entry->is_tracked = entry->is_dispatch = false;
    entry->has_row = entry->is_counted = entry->holds_signal = entry->is_spoiled = false;
    entry->has_slot = entry->is_diverted = entry->is_held = entry->is_sheltered = false;
    atomic_store_explicit(&entry->is_disturbed, false, memory_order_relaxed);
    return entry;
}

static void pass_on(struct queue *queue, const struct aql_packet *packets, size_t count, packet_writer writer)
{
    if (queue->relay)
        relay_send_from_handler(queue->relay, packets, count);
    else
        writer(packets, count);
}

/* A producer that gets round our hooks can outrun the entries. Its dispatch is chosen all the same, and never
 * delivered, so that it counts as lost. */
static void pass_unrecorded(struct queue *queue, const struct aql_packet *packet, uint64_t index, packet_writer writer)
{
    struct entry scratch = {0};
    if (packet_kind(packet) == PACKET_DISPATCH)
        describe(queue, &scratch, packet, index);
    pthread_mutex_lock(&queue->gpu->lock);
    queue->may_wait = true;
    queue->run_start_mark = 0;
    /* It takes no turn, so other queues' kernels are flagged until the mark after it has passed. */
    queue->waiting_mark = queue->marks_written + 1;
    if (index >= queue->submitted)
        turns_skip_to(queue, index + 1);
    pthread_mutex_unlock(&queue->gpu->lock);
    pass_on(queue, packet, 1, writer);
}

static void submit_packet(struct queue *queue, const struct aql_packet *packet, uint64_t index, packet_writer writer)
{
    uint64_t collected = atomic_load_explicit(&queue->collected, memory_order_acquire);
    if (index - collected >= queue_table_size(queue, index) || queue_entry(queue, index)->handled == index + 1) {
        pass_unrecorded(queue, packet, index, writer);
        return;
    }
    struct entry *entry = claim_entry(queue, index);
    enum packet_kind kind = packet_kind(packet);
    hsa_signal_t dependency = kind == PACKET_DISPATCH ? describe(queue, entry, packet, index) : no_signal;
    if (kind == PACKET_UNKNOWN && unknown_packets++ == 0)
        intercept_callbacks.miss_kernels();
    if (kind != PACKET_DISPATCH)
        delivery_drop(&entry->dispatch);
    if (entry->has_row)
        collector_expect_row();
    bool makes_detour = needs_detour(queue, packet) && (kind == PACKET_DISPATCH || packet_is_movable(packet));

    struct rewrite out;
    out.count = 0;
    pthread_mutex_lock(&queue->gpu->lock);
    turns_skip_to(queue, index);
    entry->is_diverted = kind == PACKET_DISPATCH && makes_detour && divert(queue, entry, packet, &dependency);
    entry->holds_signal &= !entry->is_diverted;
    if (kind == PACKET_DISPATCH && queue->gpu->shared.whole_pass)
        replayer_order(queue, entry, packet);
    entry->is_dispatch = entry->is_tracked =
        kind == PACKET_DISPATCH && (entry->has_row || entry->is_diverted || queue->gpu->takes_turns);
    if (entry->is_dispatch)
        rewrite_dispatch(queue, entry, packet, dependency, &out);
    else
        rewrite_other(queue, entry, packet, kind, makes_detour, &out);
    queue->submitted++;
    pthread_mutex_unlock(&queue->gpu->lock);
    pass_on(queue, out.packets, out.count, writer);
}

void submit_packets(const void *packets, uint64_t count, uint64_t first_index, void *context, packet_writer writer)
{
    if (!tool_is_active()) {
        pass_on(context, packets, count, writer);
        return;
    }
    int saved_errno = errno;
    for (uint64_t i = 0; i < count; i++)
        submit_packet(context, (const struct aql_packet *)packets + i, first_index + i, writer);
    errno = saved_errno;
}
