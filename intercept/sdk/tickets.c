#include "intercept/sdk/tickets.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include <hsa/amd_hsa_signal.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/sdk/samples.h"
#include "intercept/sdk/sdk_passes.h"

enum { BUCKETS = 4096, AWAITS_END = 1, AWAITS_COUNTS = 2 };

/* The SDK says nothing of a kernel whose times it cannot get. */
static const uint64_t answer_patience = 10 * SECOND;

struct ticket {
    struct ticket *next; /* In its bucket, which has a reference for as long as anything is awaited. */
    _Atomic unsigned references, awaited;
    uint64_t id, dispatch; /* Ours, and the SDK's. */
    uint32_t gpu_id;
    bool gets_row;
    const struct source_pass *pass;
    const amd_signal_t *signal; /* The SDK's, or NULL. */
    atomic_bool has_our_signal, has_times, has_counts, is_void;
    uint64_t start_ticks, end_ticks;
    uint64_t awaited_since; /* The collector's. */
    uint64_t samples[];
};

_Atomic uint64_t tickets_too_late, tickets_unaffordable, tickets_unanswered;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct ticket *buckets[BUCKETS];
static atomic_bool has_stopped;

static void *map_unused(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* The SDK allocates for each kernel, and much for a counted one, and ends the process if it cannot. So some memory is
 * held back while there is plenty, and let go when there is not. */
static bool has_plenty_of_memory(void)
{
    enum { HELD_BACK = 8 << 20, PLENTY = 2 * HELD_BACK };
    static void *_Atomic held_back;
    void *trial = map_unused(PLENTY);
    if (trial)
        munmap(trial, PLENTY);
    if (!trial != !held_back) {
        void *earlier = atomic_exchange(&held_back, trial ? map_unused(HELD_BACK) : NULL);
        if (earlier)
            munmap(earlier, HELD_BACK);
    }
    return trial != NULL;
}

struct ticket *ticket_create(const struct source_pass *pass, const struct submission *dispatch)
{
    if (!has_plenty_of_memory() && pass) {
        tickets_unaffordable++;
        pass = NULL;
    }
    if (pass && has_stopped) {
        tickets_too_late++;
        pass = NULL;
    }
    struct ticket *ticket = allocate(1, sizeof *ticket + (pass ? pass->sample_count : 0) * sizeof *ticket->samples);
    ticket->references = 2;
    ticket->id = dispatch->id;
    ticket->gpu_id = dispatch->gpu_id;
    ticket->gets_row = !dispatch->is_only_timed;
    ticket->pass = pass;
    return ticket;
}

struct ticket *ticket_retain(struct ticket *ticket)
{
    if (ticket)
        ticket->references++;
    return ticket;
}

void ticket_release(struct ticket *ticket)
{
    if (ticket && --ticket->references == 0)
        free(ticket);
}

void ticket_see_signal(struct ticket *ticket, hsa_signal_t signal, bool is_ours)
{
    pthread_mutex_lock(&lock);
    ticket->signal = is_ours ? NULL : (const amd_signal_t *)(uintptr_t)signal.handle;
    ticket->has_our_signal = is_ours;
    pthread_mutex_unlock(&lock);
}

void ticket_enqueued(struct ticket *ticket, uint64_t dispatch)
{
    ticket_retain(ticket);
    ticket->dispatch = dispatch;
    ticket->awaited = AWAITS_END;
    if (ticket->gets_row)
        samples_expect(dispatch, ticket->id, ticket->gpu_id);
    pthread_mutex_lock(&lock);
    ticket->next = buckets[dispatch % BUCKETS];
    buckets[dispatch % BUCKETS] = ticket;
    pthread_mutex_unlock(&lock);
}

void ticket_void(struct ticket *ticket)
{
    ticket->is_void = true;
}

/* With the lock held. */
static struct ticket **link_to(uint64_t dispatch)
{
    struct ticket **link = &buckets[dispatch % BUCKETS];
    while (*link && (*link)->dispatch != dispatch)
        link = &(*link)->next;
    return link;
}

/* It stays until all that is awaited has been settled. */
static struct ticket *find(uint64_t dispatch)
{
    pthread_mutex_lock(&lock);
    struct ticket *ticket = *link_to(dispatch);
    pthread_mutex_unlock(&lock);
    return ticket;
}

static void settle(struct ticket *ticket, unsigned answer)
{
    pthread_mutex_lock(&lock);
    bool is_last = atomic_fetch_and(&ticket->awaited, ~answer) == answer;
    if (is_last)
        *link_to(ticket->dispatch) = ticket->next;
    pthread_mutex_unlock(&lock);
    if (is_last)
        ticket_release(ticket);
}

uint64_t tickets_choose(uint64_t dispatch)
{
    struct ticket *ticket = find(dispatch);
    if (!ticket || !ticket->pass)
        return 0;
    ticket->awaited |= AWAITS_COUNTS;
    return sdk_pass_configuration(ticket->pass);
}

/* The SDK's own times have been moved to fit its clock. Those in the signal are the GPU's, which the program's signal
 * is to get too. */
void tickets_complete(uint64_t dispatch)
{
    struct ticket *ticket = find(dispatch);
    if (!ticket)
        return;
    if (ticket->signal) {
        ticket->start_ticks = ticket->signal->start_ts;
        ticket->end_ticks = ticket->signal->end_ts;
        ticket->has_times = true;
    }
    if (!ticket->is_void)
        samples_see_end(dispatch);
    settle(ticket, AWAITS_END);
}

void tickets_count(uint64_t dispatch, const struct sdk_value *values, size_t count)
{
    struct ticket *ticket = find(dispatch);
    if (!ticket || !(ticket->awaited & AWAITS_COUNTS))
        return;
    ticket->has_counts = sdk_pass_place(ticket->pass, values, count, ticket->samples);
    settle(ticket, AWAITS_COUNTS);
}

enum ticket_state ticket_conclude(struct ticket *ticket, hsa_signal_t signal)
{
    if (ticket->awaited != 0) {
        uint64_t now = clock_now();
        ticket->awaited_since = ticket->awaited_since ? ticket->awaited_since : now;
        if (now - ticket->awaited_since < answer_patience)
            return TICKET_PENDING;
    }
    if (ticket->has_our_signal)
        return TICKET_TIMED;
    bool is_timed = ticket->has_times && !ticket->is_void;
    amd_signal_t *ours = (amd_signal_t *)(uintptr_t)signal.handle;
    if (is_timed) {
        ours->start_ts = ticket->start_ticks;
        ours->end_ts = ticket->end_ticks;
    }
    return is_timed ? TICKET_TIMED : TICKET_UNTIMED;
}

bool ticket_read(const struct ticket *ticket, uint64_t *samples)
{
    bool has_counts = ticket->has_counts && !ticket->is_void;
    if (has_counts)
        memcpy(samples, ticket->samples, ticket->pass->sample_count * sizeof *samples);
    else if (ticket->pass)
        tickets_unanswered++;
    return has_counts;
}

void tickets_stop_counting(void)
{
    has_stopped = true;
}
