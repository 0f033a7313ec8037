/* One intercepted queue. docs/queues.md tells how its parts work together.
 *
 * A packet of the program passes four points, in the order of its write index:
 *     submitted   the packet handler has written it to the hardware's ring, with ours around it
 *     admitted    no gate of ours stands before it any more
 *     collected   its row, if any, has gone to the recorder, and its entry is free
 *     retired     it is known to have left the hardware's ring
 *
 * A mark is a packet that takes 1 from the signal `progress`. Marks are numbered from 1. */
#pragma once

#include "intercept/hsa/aqlprofile.h"
#include "intercept/hsa/kernels.h"
#include "intercept/hsa/lower_layer.h"
#include "intercept/hsa/partners.h"
#include "intercept/hsa/relay.h"

enum {
    GATE_COUNT = 16,
    /* One packet becomes at most: ready mark, gate, start, kernel, read, stop and resume. */
    PACKET_GROWTH = 7,
};

#define PROGRESS_AT_START (INT64_C(1) << 62)

/* What another tool has made meaningless. */
enum tampering { TAMPERED_TIMES = 1, TAMPERED_COUNTS = 2 };

/* Dispatches that stand behind one gate, and so are admitted together. */
struct gate_batch {
    uint64_t ready_mark; /* Nothing but the gate holds the batch back once this has passed. */
    uint16_t size;
    uint16_t slot_count;
    uint16_t counted;
};

/* What we keep about one packet of the program. */
struct entry {
    _Atomic uint64_t reserved; /* The write index plus 1, once the reserving thread has filled in its context. */
    uint64_t handled;          /* Likewise, once the packet handler has done the rest. */
    _Atomic unsigned char tampering;
    atomic_bool is_disturbed; /* One of the runtime's own kernels may have run beside it. */
    bool was_awaited;
    bool has_gate;
    bool is_tracked;  /* The collector can tell when it has finished. The members below are valid only if so. */
    bool is_dispatch; /* Else it is only followed by a mark. */
    bool has_row;
    bool has_slot; /* For its row or its detour. */
    bool is_counted;
    bool may_poll, reads_clock;
    bool is_diverted;  /* See detours.h. */
    bool holds_signal; /* Ours is on the kernel in place of the program's, which the collector completes. */
    bool is_spoiled;   /* Another kernel was let into its window, so its counts mean nothing. */
    bool is_held;      /* For a replay: it has a gate of its own, and one behind it whose mark follows `done_mark`. */
    bool is_sheltered; /* The replay holds the runtime's copies back, so they do not disturb it. */
    uint16_t slot, window; /* The second if it is counted. */
    uint32_t board_stamp;
    struct ticket *ticket; /* If the lower layer times it. */
    struct kernel_arguments arguments;
    struct replay_order *replay; /* If it should be replayed; see replayer.h. */
    uint64_t done_mark; /* Or 0, if the slot's timing signal tells. With a detour, the mark before tells its start. */
    struct gate_batch batch; /* If has_gate. */
    struct submission dispatch;
};

/* What a row needs while its kernel is on the GPU, and a counted one a window besides. Both are used in rotation. */
struct slots {
    size_t count, window_count;
    hsa_signal_t *timing;
    void *memory;
    struct counter_window *windows; /* For each pass, `window_count` of them. */
    bool has_enable;
    struct aql_packet enable;
};

struct queue {
    hsa_queue_t *handle;
    struct hsa_gpu *gpu;
    uint32_t id;
    bool is_joined;        /* Another tool made it, and gets the packets after us. */
    bool is_layered;       /* The lower layer gets them, and so there are no windows. */
    struct relay *relay;   /* If the kernels run on another queue. */
    struct entry *entries; /* By write index, modulo `capacity`. */
    size_t capacity;
    uint64_t first_index; /* The program's, behind what the lower layer has sent through the new queue. */
    /* A larger table takes over from that index on, once the program needs more than `capacity` at once. */
    _Atomic uint64_t grown_from;
    struct entry *grown_entries;
    size_t untracked_limit;
    struct slots slots;
    hsa_signal_t progress;
    hsa_signal_t gates[GATE_COUNT]; /* Used in rotation. 1 is closed. */
    hsa_signal_t resumes[2];        /* Likewise, for behind a kernel that is held, or whose signal is. */

    /* What the program has asked of its queue, for the one on which detours run. Under the lock in detours.c. */
    struct queue_request request;
    bool has_priority;
    hsa_amd_queue_priority_t priority;
    uint32_t cu_mask_bits, *cu_mask;
    atomic_bool is_inactive; /* Nothing on it will run any more. May be read without a lock. */

    /* The packet handler's. */
    struct kernel_cache kernels;
    uint64_t witnessed_from;
    uint64_t arguments_page; /* The last one that the replayer was told of. */
    /* A run is a kernel that may poll, and those behind it without the barrier bit. These marks tell that the first has
     * started, or 0 outside a run, and that our last packet in it has passed. */
    uint64_t run_start_mark, run_end_mark;
    /* Ends the last kernel since a counted one that is to run beside other queues': it may need them, or is timed. */
    uint64_t sharing_mark;

    /* Under the GPU's lock. */
    struct queue *next;
    uint64_t submitted, admitted;
    _Atomic uint64_t collected, retired; /* These two may be read without it. */
    uint64_t marks_written, marks_passed;
    uint64_t slots_taken, slots_admitted, slots_freed;
    uint64_t windows_taken, windows_admitted, windows_freed;
    uint64_t gates_written, gates_opened, gates_closed;
    uint64_t holds_written;
    uint64_t last_gate;             /* The index of the packet behind it. */
    size_t untracked;               /* Packets since the last tracked one. */
    bool may_wait;                  /* Something since the last dispatch may hold the queue up. */
    struct detour *_Atomic detours; /* Whether there is any may be asked without the lock. */
    struct detour *last_detour;
    bool is_being_saved; /* A held kernel has its turn, and its gate is still closed. */
    bool needs_enable;
    bool needs_alarm; /* The collector may be asleep. */
    /* The last marks of admitted kernels: of any that others wait for, of counted ones, of those that wait by design,
     * of those that others have stopped waiting for, of those that an upload has, and of those that may poll. */
    uint64_t busy_mark, counted_mark, waiting_mark, spoiled_mark, disturbed_mark, polling_mark;

    /* The collector's. */
    uint64_t holds_released;
    /* To the queue on which detours run. The lower layer would run them one at a time, so only those that it is to
     * count go through it, on the second. */
    struct relay *sides[2];
    uint64_t watched_marks, blocking_since, partner_sought_at;
    struct kernel *suspect; /* Others were let past it at `let_past_at`, having waited for `waited`. */
    uint64_t let_past_at, waited;
};

/* The mark that ends the kernel's turn. */
static inline uint64_t entry_last_mark(const struct entry *entry)
{
    return entry->done_mark + entry->is_held;
}

static inline bool entry_has_resume(const struct entry *entry)
{
    return entry->holds_signal || entry->is_held;
}

/* How many entries the table has that holds that index. */
static inline size_t queue_table_size(const struct queue *queue, uint64_t index)
{
    return index < queue->grown_from ? queue->capacity : queue->capacity + 2 * (size_t)queue->handle->size;
}

static inline struct entry *queue_entry(const struct queue *queue, uint64_t index)
{
    return &(index < queue->grown_from ? queue->entries : queue->grown_entries)[index % queue_table_size(queue, index)];
}

static inline const struct counter_window *queue_window(const struct queue *queue, const struct entry *entry)
{
    return &queue->slots.windows[entry->dispatch.pass * queue->slots.window_count + entry->window];
}

/* Gives the entry its ticket, and makes the packet that goes directly before its kernel. */
static inline void queue_issue_ticket(const struct queue *queue, struct entry *entry, struct aql_packet *packet)
{
    bool counts = entry->is_counted && !entry->is_spoiled;
    entry->ticket =
        lower_layer->issue(counts ? queue->gpu->shared.passes[entry->dispatch.pass] : NULL, &entry->dispatch, packet);
}

/* Once the GPU is past the kernel: whether `signal`, which we had put on it, has all the times that it will get. */
static inline bool entry_conclude(struct entry *entry, hsa_signal_t signal)
{
    enum ticket_state state = entry->ticket ? lower_layer->conclude(entry->ticket, signal) : TICKET_TIMED;
    if (state == TICKET_UNTIMED)
        entry->tampering |= TAMPERED_TIMES;
    return state != TICKET_PENDING;
}

/* The number of the last mark that has passed. Any thread. */
static inline uint64_t queue_read_progress(const struct queue *queue)
{
    return (uint64_t)(PROGRESS_AT_START - hsa.signal_load_scacquire(queue->progress));
}

/* Whether the process has the address space for our share of an intercept queue of that size, and `spare` bytes more.
 */
bool queue_is_affordable(uint32_t ring, size_t spare);

/* Sets up all that we need for the runtime's intercept queue `handle`, whose packets go to a ring of `ring`. NULL, with
 * a reason to free, if it cannot. Register it before the next is made. */
struct queue *queue_create(struct hsa_gpu *gpu, hsa_queue_t *handle, uint32_t ring, char **why);

/* Has the larger table take over where the first has no room left, unless it has already or there is no memory. */
void queue_grow(struct queue *queue);

/* Only once the hardware's queue is gone, since its packets refer to our signals and memory. Takes the relay along. */
void queue_destroy(struct queue *queue);

/* Makes the queue known to queue_find, with all that has been set in it, or unknown. One thread at a time. */
void queue_register(struct queue *queue);
void queue_unregister(struct queue *queue);
void queue_unregister_all(void);

/* NULL for a queue that is not ours. Any thread, without a lock. */
struct queue *queue_find(const hsa_queue_t *handle);

/* Stores into any signal, through `store`. ROCm 7.2 copies the packets that one doorbell brings across the end of an
 * intercept queue's ring into a buffer of 256, however many they are. HIP keeps below that. For other programs, whose
 * queues have a relay, this rings once for each side of the end. Any thread. */
void queue_store_signal(hsa_signal_t signal, hsa_signal_value_t value, void (*store)(hsa_signal_t, hsa_signal_value_t));
