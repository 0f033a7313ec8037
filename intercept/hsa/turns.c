#include "intercept/hsa/turns.h"

#include "common/clock.h"
#include "intercept/board.h"
#include "intercept/hsa/replayer.h"

enum {
    /* A longer batch saves gates and handovers, and keeps other queues waiting longer. */
    BATCH_LIMIT = 64,
    OVERTAKE_LIMIT = 128,
    /* A kernel ends at once if it takes this part of the time that others waited for it. */
    AT_ONCE_PART = 8,
};

/* Nothing tells for sure whether a kernel waits or is slow, so without a sign of waiting it gets over a minute. */
static const uint64_t usual_patience = 70 * SECOND;
static const uint64_t partner_patience = 3 * SECOND;
static const uint64_t least_patience = 20 * MILLISECOND;
static const uint64_t upload_patience = SECOND;

static atomic_uint uploads;

/* Nobody waits for what an inactive queue will never run. */
static bool has_passed(struct queue *queue, uint64_t mark)
{
    if (mark > queue->marks_passed)
        queue->marks_passed = queue_read_progress(queue);
    return mark <= queue->marks_passed || queue->is_inactive;
}

/* The dispatch at the queue's first closed gate, if nothing else holds it back. */
static struct entry *ready_entry(struct queue *queue)
{
    struct entry *entry =
        queue->admitted < queue->submitted && !queue->is_inactive ? queue_entry(queue, queue->admitted) : NULL;
    return entry && has_passed(queue, entry->batch.ready_mark) && has_passed(queue, queue->spoiled_mark) ? entry : NULL;
}

static bool blocks(struct queue *holder, const struct gate_batch *batch)
{
    uint64_t mark = batch->counted > 0 ? holder->busy_mark : holder->counted_mark;
    return mark > holder->spoiled_mark && !has_passed(holder, mark);
}

static bool has_slots(const struct queue *queue, const struct gate_batch *batch)
{
    return queue->slots_admitted + batch->slot_count - queue->slots_freed <= queue->slots.count &&
           queue->windows_admitted + batch->counted - queue->windows_freed <= queue->slots.window_count;
}

/* A kernel that polls may be waiting for the next one of its process. */
static bool take_board_turn(struct hsa_gpu *gpu, bool is_counted, uint64_t now)
{
    bool may_be_awaited = false;
    for (struct queue *queue = gpu->shared.board && !is_counted ? gpu->queues : NULL; queue; queue = queue->next)
        may_be_awaited |= !has_passed(queue, queue->polling_mark);
    return board_take_turn(gpu->shared.board, is_counted, may_be_awaited, now);
}

/* If so, the batch behind `head` is taken to be admitted. */
static bool take_turn(struct queue *queue, const struct entry *head, uint64_t now)
{
    struct hsa_gpu *gpu = queue->gpu;
    bool overtakes = false;
    if ((head->batch.counted > 0 && uploads > 0) || replayer_keeps_back(gpu, head))
        return false;
    for (struct queue *other = gpu->takes_turns ? gpu->queues : NULL; other; other = other->next) {
        if (other == queue)
            continue;
        if (blocks(other, &head->batch))
            return false;
        const struct entry *waiting = ready_entry(other);
        overtakes |= waiting && waiting->dispatch.id < head->dispatch.id;
    }
    if (overtakes && gpu->overtakes >= OVERTAKE_LIMIT)
        return false;
    if (!take_board_turn(gpu, head->batch.counted > 0, now))
        return false;
    gpu->overtakes = overtakes ? gpu->overtakes + head->batch.size : 0;
    return true;
}

static void spoil(struct entry *entry)
{
    entry->is_spoiled = true;
    entry->dispatch.flags |= FLAG_OVERLAPPED;
}

/* Other kernels do not wait for that mark, and are flagged until it has passed. */
static void let_loose(struct queue *queue, uint64_t mark)
{
    queue->waiting_mark = mark > queue->waiting_mark ? mark : queue->waiting_mark;
}

static void admit_dispatch(struct queue *queue, struct entry *entry)
{
    queue->slots_admitted += entry->has_slot;
    queue->windows_admitted += entry->is_counted;
    if (!queue->gpu->takes_turns)
        return;
    if (entry->may_poll)
        queue->polling_mark = entry->done_mark;
    if (entry->dispatch.kernel->waits_by_design) {
        let_loose(queue, entry->done_mark);
        entry->dispatch.flags |= FLAG_OVERLAPPED;
        return;
    }
    queue->busy_mark = entry_last_mark(entry);
    if (!entry->is_counted)
        return;
    queue->counted_mark = entry_last_mark(entry);
    entry->board_stamp = board_stamp(queue->gpu->shared.board);
    entry->is_sheltered = entry->is_held;
    entry->dispatch.flags |= queue->gpu->unseen > 0 && !entry->is_sheltered ? FLAG_OVERLAPPED : 0;
    for (struct queue *other = queue->gpu->queues; other; other = other->next) {
        if (other != queue && !has_passed(other, other->spoiled_mark))
            spoil(entry);
        else if (other != queue && !has_passed(other, other->waiting_mark))
            entry->dispatch.flags |= FLAG_OVERLAPPED;
    }
}

/* NULL for a packet that has no entry or is no dispatch. */
static struct entry *dispatch_at(const struct queue *queue, uint64_t index)
{
    struct entry *entry = queue_entry(queue, index);
    return entry->handled == index + 1 && entry->is_dispatch ? entry : NULL;
}

static void admit_batch(struct queue *queue)
{
    struct entry *head = queue_entry(queue, queue->admitted++);
    admit_dispatch(queue, head);
    for (; queue->admitted < queue->submitted; queue->admitted++) {
        struct entry *entry = dispatch_at(queue, queue->admitted);
        if (entry && entry->has_gate)
            break;
        if (entry)
            admit_dispatch(queue, entry);
    }
    hsa_signal_t gate = queue->gates[queue->gates_opened++ % GATE_COUNT];
    if (head->is_held)
        replayer_begin(queue, head, gate);
    else
        hsa.signal_store_screlease(gate, 0);
}

static bool join_last_batch(struct queue *queue, const struct entry *entry)
{
    struct gate_batch *batch = &queue_entry(queue, queue->last_gate)->batch;
    if (batch->size >= BATCH_LIMIT || batch->slot_count >= queue->slots.count / 4 ||
        batch->counted >= queue->slots.window_count / 4)
        return false;
    batch->size++;
    batch->slot_count += entry->has_slot;
    batch->counted += entry->is_counted;
    return true;
}

hsa_signal_t turns_place(struct queue *queue, uint64_t ready_mark, uint64_t now)
{
    struct entry *entry = queue_entry(queue, queue->submitted);
    entry->batch = (struct gate_batch){ready_mark, 1, entry->has_slot, entry->is_counted};
    if (queue->admitted < queue->submitted) {
        if (ready_mark == 0 && join_last_batch(queue, entry))
            return (hsa_signal_t){0};
    } else if (ready_mark == 0 && has_passed(queue, queue->spoiled_mark) && has_slots(queue, &entry->batch) &&
               take_turn(queue, entry, now)) {
        admit_dispatch(queue, entry);
        queue->admitted++;
        return (hsa_signal_t){0};
    }
    entry->has_gate = true;
    queue->last_gate = queue->submitted;
    return queue->gates[queue->gates_written++ % GATE_COUNT];
}

void turns_skip_to(struct queue *queue, uint64_t index)
{
    if (queue->admitted == queue->submitted)
        queue->admitted = index;
    queue->submitted = index;
}

/* A gate's signal is used again GATE_COUNT gates later, and may be closed only once the queue is known to be past it.
 * So one gate must stay closed between the two. */
static bool has_gate_to_spare(const struct queue *queue)
{
    return queue->gates_opened - queue->gates_closed < GATE_COUNT - 1;
}

static enum urgency admit_from(struct queue *queue, uint64_t now)
{
    enum urgency urgency = URGENCY_NONE;
    bool stood_still = queue->collected == queue->admitted;
    for (struct entry *head = ready_entry(queue); head; head = ready_entry(queue)) {
        if (!has_gate_to_spare(queue) || !has_slots(queue, &head->batch) || !take_turn(queue, head, now))
            break;
        struct hsa_gpu *gpu = queue->gpu;
        if (head->batch.ready_mark != 0 || (gpu->takes_turns && gpu->last_admitted != queue))
            urgency = URGENCY_HANDOVER;
        else if (stood_still && urgency == URGENCY_NONE)
            urgency = URGENCY_SLOTS;
        gpu->last_admitted = queue;
        admit_batch(queue);
    }
    return urgency;
}

static void tell_board(struct hsa_gpu *gpu, uint64_t now)
{
    if (!gpu->takes_turns || !gpu->shared.board)
        return;
    unsigned presence = (uploads > 0 ? PRESENCE_BUSY : 0) | (gpu->unseen > 0 ? PRESENCE_LOOSE : 0);
    for (struct queue *queue = gpu->queues; queue; queue = queue->next) {
        presence |= blocks(queue, &(struct gate_batch){.counted = 1}) ? PRESENCE_BUSY : 0;
        presence |= blocks(queue, &(struct gate_batch){.counted = 0}) ? PRESENCE_COUNTING : 0;
        if (!has_passed(queue, queue->spoiled_mark) || !has_passed(queue, queue->waiting_mark))
            presence |= PRESENCE_LOOSE;
    }
    board_settle(gpu->shared.board, presence, now);
}

enum urgency turns_admit(struct hsa_gpu *gpu, uint64_t now)
{
    enum urgency most = URGENCY_NONE;
    board_attend(gpu->shared.board, now);
    for (struct queue *queue = gpu->queues; queue; queue = queue->next) {
        enum urgency urgency = admit_from(queue, now);
        most = urgency > most ? urgency : most;
    }
    tell_board(gpu, now);
    return most;
}

bool turns_admit_detour(struct queue *queue, const struct detour *detour)
{
    struct entry *entry = detour->entry;
    if (has_passed(queue, entry->done_mark - 1))
        return true;
    if (!has_passed(queue, detour->earliest_mark))
        return false;
    if (!queue->gpu->takes_turns)
        return true;
    bool may_share =
        !entry->is_counted && has_passed(queue, queue->counted_mark) && !has_passed(queue, queue->busy_mark);
    if (!may_share && has_passed(queue, queue->spoiled_mark))
        return false;
    spoil(entry);
    let_loose(queue, entry->done_mark);
    return true;
}

static struct entry *next_unfinished(struct queue *queue, uint64_t *index)
{
    while (*index < queue->admitted) {
        struct entry *entry = dispatch_at(queue, (*index)++);
        if (entry && !has_passed(queue, entry->done_mark))
            return entry;
    }
    return NULL;
}

void turns_begin_upload(void)
{
    uploads++;
}

void turns_end_upload(void)
{
    uploads--;
}

static void flag_unfinished(struct queue *queue, bool is_copy)
{
    for (uint64_t index = queue->collected; index < queue->admitted; index++) {
        struct entry *entry = dispatch_at(queue, index);
        if (entry && (entry->is_sheltered ? !is_copy : !has_passed(queue, entry->done_mark)))
            entry->is_disturbed = entry->is_counted;
    }
}

bool turns_admit_upload(struct hsa_gpu *gpu, uint64_t since, uint64_t now)
{
    for (struct queue *queue = gpu->queues; queue; queue = queue->next) {
        uint64_t mark = queue->counted_mark;
        if (mark <= queue->spoiled_mark || mark <= queue->disturbed_mark || has_passed(queue, mark))
            continue;
        /* A kernel that polls may be waiting for the very one that is being uploaded. */
        uint64_t index = queue->collected;
        const struct entry *running = next_unfinished(queue, &index);
        if (now - since < (running && running->may_poll ? upload_patience : usual_patience))
            return false;
        flag_unfinished(queue, false);
        queue->disturbed_mark = mark;
    }
    return take_board_turn(gpu, false, now);
}

void turns_begin_unseen(struct hsa_gpu *gpu)
{
    if (!gpu)
        return;
    pthread_mutex_lock(&gpu->lock);
    gpu->unseen++;
    for (struct queue *queue = gpu->queues; queue; queue = queue->next)
        flag_unfinished(queue, true);
    tell_board(gpu, clock_now());
    pthread_mutex_unlock(&gpu->lock);
}

void turns_end_unseen(struct hsa_gpu *gpu)
{
    if (!gpu)
        return;
    pthread_mutex_lock(&gpu->lock);
    gpu->unseen--;
    tell_board(gpu, clock_now());
    pthread_mutex_unlock(&gpu->lock);
}

void turns_end_shelter(struct queue *queue, struct entry *entry)
{
    struct hsa_gpu *gpu = queue->gpu;
    pthread_mutex_lock(&gpu->lock);
    if (entry->is_sheltered && (gpu->unseen_queues > 0 || (gpu->unseen > 0 && !has_passed(queue, entry->done_mark))))
        entry->is_disturbed = true;
    entry->is_sheltered = false;
    pthread_mutex_unlock(&gpu->lock);
}

enum gpu_use turns_find_use(struct hsa_gpu *gpu)
{
    enum gpu_use use = gpu->unseen_queues > 0 ? GPU_UNWATCHED : GPU_IDLE;
    pthread_mutex_lock(&gpu->lock);
    for (struct queue *queue = gpu->queues; queue && use != GPU_UNWATCHED; queue = queue->next) {
        if (!gpu->takes_turns)
            use = GPU_UNWATCHED;
        else if (!has_passed(queue, queue->busy_mark) || !has_passed(queue, queue->waiting_mark))
            use = GPU_BUSY;
    }
    pthread_mutex_unlock(&gpu->lock);
    return use;
}

/* The first of the queue's own kernels that would be running by now without us. */
static const struct detour *held_detour(struct queue *queue)
{
    const struct detour *detour = queue->detours;
    while (detour && (detour->entry ? detour->is_admitted : detour->has_finished))
        detour = detour->next;
    return detour && detour->entry && has_passed(queue, detour->earliest_mark) ? detour : NULL;
}

static bool blocks_anyone(struct queue *holder, uint64_t now)
{
    for (struct queue *other = holder->gpu->queues; other; other = other->next) {
        const struct entry *waiting = other != holder ? ready_entry(other) : NULL;
        if (waiting && blocks(holder, &waiting->batch))
            return true;
    }
    const struct board *board = holder->gpu->shared.board;
    if (held_detour(holder) || board_has_waiter(board, true, now))
        return blocks(holder, &(struct gate_batch){.counted = 1});
    return board_has_waiter(board, false, now) && blocks(holder, &(struct gate_batch){.counted = 0});
}

static bool holds_back_partner(struct queue *holder, const struct entry *running)
{
    const struct detour *detour = held_detour(holder);
    for (size_t i = 0; detour && i < BATCH_LIMIT; i++, detour = detour->next) {
        if (detour->entry && partners_share_memory(running->arguments, detour->entry->arguments))
            return true;
    }
    for (struct queue *other = holder->gpu->queues; other; other = other->next) {
        uint64_t end = other->admitted + (other == holder ? 0 : BATCH_LIMIT);
        for (uint64_t index = other->admitted; index < end && index < other->submitted; index++) {
            const struct entry *waiting = dispatch_at(other, index);
            if (waiting && partners_share_memory(running->arguments, waiting->arguments))
                return true;
        }
    }
    return false;
}

static bool is_out_of_patience(struct queue *queue, const struct entry *running, uint64_t now)
{
    const struct kernel *kernel = running->dispatch.kernel;
    uint64_t waited = now - queue->blocking_since;
    if (waited < kernel->patience)
        return false;
    if (kernel->is_waiter || waited >= usual_patience)
        return true;
    if (!running->may_poll || waited < partner_patience || now - queue->partner_sought_at < SECOND)
        return false;
    queue->partner_sought_at = now;
    return holds_back_partner(queue, running);
}

/* A kernel that ends at once when the others are let in was waiting for them, and such a pair pays the long wait only
 * once. Any other was slow, and gets twice as long as it took. A known waiter has the benefit of the doubt. */
static void learn_patience(struct queue *queue, uint64_t now)
{
    struct kernel *kernel = queue->suspect;
    if (!kernel || queue->marks_passed == queue->watched_marks)
        return;
    uint64_t took = now - queue->let_past_at;
    uint64_t at_once =
        kernel->is_waiter ? 2 * queue->waited + partner_patience / AT_ONCE_PART : queue->waited / AT_ONCE_PART;
    kernel->is_waiter = took <= at_once;
    kernel->patience = kernel->is_waiter ? least_patience + 2 * took : 2 * (queue->waited + took);
    queue->suspect = NULL;
}

static struct kernel *watch_queue(struct queue *queue, uint64_t now)
{
    queue->marks_passed = queue_read_progress(queue);
    learn_patience(queue, now);
    bool moved = queue->marks_passed != queue->watched_marks;
    queue->watched_marks = queue->marks_passed;
    if (moved || queue->is_being_saved || !blocks_anyone(queue, now)) {
        queue->blocking_since = 0;
        return NULL;
    }
    queue->blocking_since = queue->blocking_since ? queue->blocking_since : now;

    uint64_t index = queue->collected;
    struct entry *entry = next_unfinished(queue, &index);
    if (!entry || !is_out_of_patience(queue, entry, now))
        return NULL;
    queue->suspect = entry->dispatch.kernel;
    for (; entry; entry = next_unfinished(queue, &index))
        spoil(entry);
    queue->spoiled_mark = queue->busy_mark;
    queue->let_past_at = now;
    queue->waited = now - queue->blocking_since;
    return queue->suspect;
}

struct kernel *turns_watch(struct hsa_gpu *gpu, uint64_t now)
{
    for (struct queue *queue = gpu->takes_turns ? gpu->queues : NULL; queue; queue = queue->next) {
        struct kernel *kernel = watch_queue(queue, now);
        if (kernel)
            return kernel;
    }
    return NULL;
}
