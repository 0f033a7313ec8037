#include "intercept/hsa/copy_rows.h"

#include <errno.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/host/trace.h"
#include "intercept/host/traced_copy.h"
#include "intercept/hsa/blits.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/gpu_times.h"
#include "intercept/hsa/tool.h"
#include "record/call_sorts.h"

/* What the runtime has been given of a copy, on one signal. */
struct copy_piece {
    struct copy_piece *next;
    struct traced_copy *copy;
    const struct numbered_gpu *gpu;
    hsa_signal_t completion;
    hsa_signal_value_t limit; /* Its end takes the signal below this. */
    uint64_t submitted_ns;
    bool is_timed; /* A signal has room for one pair of times, so they are its own only if nothing else uses it. */
};

enum { BUCKET_BITS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct copy_piece *_Atomic buckets[1 << BUCKET_BITS]; /* By signal, the newest first. */
static bool is_tracing, has_asked_for_times, has_times;
static atomic_bool needs_waking;

static struct copy_piece *_Atomic *bucket_of(hsa_signal_t signal)
{
    return &buckets[(signal.handle * 0x9e3779b97f4a7c15U) >> (64 - BUCKET_BITS)];
}

static const struct numbered_gpu *gpu_of_agent(hsa_agent_t agent)
{
    const struct hsa_gpu *gpu = gpus_find(agent);
    return gpu ? &gpu->shared.info : NULL;
}

static bool locate(const void *memory, struct copy_place *place)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    if (!tool_is_active() || hsa.amd_pointer_info((void *)memory, &info, NULL, NULL, NULL) != HSA_STATUS_SUCCESS ||
        info.type == HSA_EXT_POINTER_TYPE_UNKNOWN)
        return false;
    const bool is_pinned = info.type == HSA_EXT_POINTER_TYPE_LOCKED;
    place->gpu = is_pinned ? NULL : gpu_of_agent(info.agentOwner);
    place->is_gpu = place->gpu != NULL;
    return is_pinned || info.agentOwner.handle != 0;
}

/* Programs name a GPU's agent for the host's memory too, to choose who copies. */
static struct copy_place place_of(const void *memory, hsa_agent_t agent)
{
    struct copy_place place;
    const struct numbered_gpu *named = gpu_of_agent(agent);
    return locate(memory, &place) ? place : (struct copy_place){named != NULL, named};
}

static void expect_row(void)
{
    collector_expect_row();
    OWNED char *why = NULL;
    if (!tool_is_active() || !needs_waking || !atomic_exchange(&needs_waking, false))
        return;
    if (collector_is_running() || collector_start(&why))
        collector_wake();
    else
        intercept_callbacks.warn("copies get no rows: %s", why);
}

bool copy_rows_prepare(void)
{
    static const struct copy_runtime runtime = {locate, expect_row};
    is_tracing = trace_is_on(RECORD_COPY);
    has_asked_for_times = false;
    needs_waking = true;
    if (is_tracing)
        traced_copies_use(&runtime);
    return is_tracing;
}

static void settle(struct copy_piece *piece)
{
    hsa_amd_profiling_async_copy_time_t told;
    struct gpu_times times = {0};
    if (piece->is_timed && hsa.amd_profiling_get_async_copy_time(piece->completion, &told) == HSA_STATUS_SUCCESS)
        times = gpu_times_fit(told.start, told.end, piece->submitted_ns, clock_now());
    traced_copy_add_piece(piece->copy, piece->gpu, times.start_ns, times.end_ns, times.is_skewed ? FLAG_CLOCK_SKEW : 0);
    traced_copy_release(piece->copy);
    free(piece);
}

/* With the lock held. Settles the pieces that have ended. Those that remain on the signal `used` lose their times, or
 * if it is going are settled without. Returns whether any was settled. */
static bool sweep(struct copy_piece *_Atomic *bucket, hsa_signal_t used, bool is_going)
{
    bool has_settled = false;
    struct copy_piece *kept = NULL;
    for (struct copy_piece *next = *bucket; next;) {
        struct copy_piece *piece = next;
        next = piece->next;
        const bool has_ended = hsa.signal_load_scacquire(piece->completion) < piece->limit;
        const bool is_used = piece->completion.handle == used.handle;
        piece->is_timed &= has_ended || !is_used;
        if (!has_ended && !(is_used && is_going)) {
            kept = piece;
            continue;
        }
        /* First, since an empty bucket lets the program use the signal again. */
        settle(piece);
        if (kept)
            kept->next = next;
        else
            *bucket = next;
        has_settled = true;
    }
    return has_settled;
}

static bool lock_and_sweep(struct copy_piece *_Atomic *bucket, hsa_signal_t used, bool is_going)
{
    if (!*bucket || !tool_is_active())
        return false;
    pthread_mutex_lock(&lock);
    bool has_settled = sweep(bucket, used, is_going);
    pthread_mutex_unlock(&lock);
    return has_settled;
}

void copy_rows_before_change(hsa_signal_t signal, bool is_going)
{
    lock_and_sweep(bucket_of(signal), signal, is_going);
}

/* With the lock held. */
static struct copy_piece *newest_on(hsa_signal_t signal)
{
    struct copy_piece *piece = *bucket_of(signal);
    while (piece && piece->completion.handle != signal.handle)
        piece = piece->next;
    return piece;
}

/* With the lock held. Takes a reference to the copy over. */
static void add_piece(struct traced_copy *copy, const struct async_copy *asked)
{
    if (!has_asked_for_times)
        has_times = hsa.amd_profiling_async_copy_enable(true) == HSA_STATUS_SUCCESS;
    has_asked_for_times = true;
    struct copy_piece *_Atomic *bucket = bucket_of(asked->completion);
    sweep(bucket, asked->completion, false);
    struct copy_piece *before = newest_on(asked->completion);
    hsa_signal_value_t limit = hsa.signal_load_scacquire(asked->completion);
    if (before && limit >= before->limit)
        limit = before->limit > 1 ? before->limit - 1 : before->limit;
    /* HIP may copy a rectangle row by row. */
    if (before && before->copy == copy) {
        before->limit = limit;
        traced_copy_release(copy);
        return;
    }
    const struct numbered_gpu *gpu = gpu_of_agent(gpus_find(asked->from_agent) ? asked->from_agent : asked->to_agent);
    struct copy_piece *piece = allocate(1, sizeof *piece);
    *piece = (struct copy_piece){.next = *bucket,
                                 .copy = copy,
                                 .gpu = gpu,
                                 .completion = asked->completion,
                                 .limit = limit,
                                 .submitted_ns = clock_now(),
                                 .is_timed = has_times && gpu && !before && limit <= 1};
    traced_copy_await_piece(copy);
    *bucket = piece;
}

/* With the lock held. */
static void take_back_piece(const struct traced_copy *copy, hsa_signal_t signal)
{
    struct copy_piece *before = NULL, *piece = *bucket_of(signal);
    for (; piece && (piece->copy != copy || piece->completion.handle != signal.handle); piece = piece->next)
        before = piece;
    if (!piece)
        return;
    if (before)
        before->next = piece->next;
    else
        *bucket_of(signal) = piece->next;
    traced_copy_withdraw_piece(piece->copy);
    traced_copy_release(piece->copy);
    free(piece);
}

struct traced_copy *copy_rows_begin(const struct async_copy *asked)
{
    if (!tool_is_active() || asked->bytes == 0 || asked->completion.handle == 0)
        return NULL;
    int saved_errno = errno;
    struct traced_copy *copy =
        traced_copies_are_entered() ? traced_copy_join() : traced_copy_retain(traced_copy_begin(ranges_current()));
    if (copy) {
        pthread_mutex_lock(&lock);
        add_piece(copy, asked);
        pthread_mutex_unlock(&lock);
    }
    errno = saved_errno;
    return copy;
}

void copy_rows_end(struct traced_copy *copy, const struct async_copy *asked, bool is_accepted)
{
    if (copy && !is_accepted) {
        pthread_mutex_lock(&lock);
        take_back_piece(copy, asked->completion);
        pthread_mutex_unlock(&lock);
    }
    if (!copy || traced_copies_are_entered())
        return;
    if (is_accepted)
        traced_copy_end(copy, place_of(asked->to, asked->to_agent), place_of(asked->from, asked->from_agent),
                        asked->bytes);
    else
        traced_copy_cancel(copy);
}

hsa_status_t copy_rows_wait_for(__typeof__(hsa_memory_copy) *copy, void *to, const void *from, size_t bytes)
{
    const bool is_own = tool_is_active() && bytes > 0 && !traced_copies_are_entered();
    struct traced_copy *traced = is_own ? traced_copy_begin(ranges_current()) : NULL;
    hsa_status_t status = copy(to, from, bytes);
    if (traced && status == HSA_STATUS_SUCCESS)
        traced_copy_end(traced, traced_copies_locate(to, false), traced_copies_locate(from, false), bytes);
    else if (traced)
        traced_copy_cancel(traced);
    return status;
}

void copy_rows_see_kernel(struct submission *dispatch, struct kernel_arguments arguments)
{
    if (!is_tracing || dispatch->copy || !kernel_is_copy(dispatch->kernel->name) || traced_copies_are_entered())
        return;
    struct traced_copy *copy = traced_copy_begin((struct range_state){dispatch->region, dispatch->is_paused});
    if (!copy)
        return;
    struct traced_row *row = traced_copy_row(copy);
    row->tid = dispatch->tid;
    row->correlation_id = dispatch->correlation_id;
    dispatch->copy = traced_copy_retain(copy);
    const struct blit blit = blit_read(dispatch->kernel->name, arguments);
    traced_copy_end(copy, traced_copies_locate(blit.to, !blit.to), traced_copies_locate(blit.from, !blit.from),
                    blit.bytes);
}

bool copy_rows_collect(void)
{
    bool has_settled = false;
    for (size_t i = 0; i < COUNT_OF(buckets); i++)
        has_settled |= lock_and_sweep(&buckets[i], (hsa_signal_t){0}, false);
    traced_copies_flush();
    return has_settled;
}

bool copy_rows_are_pending(void)
{
    needs_waking = true;
    return traced_copies_are_expected();
}

void copy_rows_forget(void)
{
    copy_rows_collect();
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(buckets); i++) {
        for (struct copy_piece *next = atomic_exchange(&buckets[i], NULL); next;) {
            struct copy_piece *piece = next;
            next = piece->next;
            traced_copy_release(piece->copy);
            free(piece);
        }
    }
    pthread_mutex_unlock(&lock);
    traced_copies_flush();
}
