#include "intercept/host/launch.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "counters/cpu/papi.h"
#include "intercept/callbacks.h"
#include "intercept/host/call_site.h"
#include "intercept/host/ranges.h"
#include "record/selection.h"

/* HIP puts a few barriers around a kernel. Should there be more, the earliest packets go without CPU counts. */
enum { TIE_LIMIT = 8, UNWANTED_BITS = 9 };

struct launch {
    unsigned depth;
    uint32_t tid;
    const struct launch_options *options;
    struct launch_context context;
    bool has_reading; /* `reading` is where the next window starts. */
    uint64_t reading[CPU_COUNTER_LIMIT];
    size_t tie_count;
    struct launch_tie ties[TIE_LIMIT];
};

static _Thread_local struct launch mine;
static const void *_Atomic unwanted[1 << UNWANTED_BITS];
static atomic_bool any_seen;
static atomic_bool any_tied;

/* Under AMD_DIRECT_DISPATCH=0 a thread of HIP's submits the kernels, some time after their launches. */
static struct {
    atomic_int mode;
    atomic_bool has_state, is_paused; /* Of the launches that are on their way. */
    _Atomic int64_t on_their_way;
} deferred;

enum { MODE_UNKNOWN, MODE_DIRECT, MODE_DEFERRED };

static bool is_deferred(void)
{
    if (deferred.mode == MODE_UNKNOWN) {
        const char *direct = secure_getenv("AMD_DIRECT_DISPATCH");
        bool is_off = direct && (strcmp(direct, "0") == 0 || strcmp(direct, "false") == 0);
        deferred.mode = is_off ? MODE_DEFERRED : MODE_DIRECT;
    }
    return deferred.mode == MODE_DEFERRED;
}

/* Nothing in a packet tells its launch, so the first launch after a pause or a resumption waits for the earlier ones.
 * Not for ever: they may have gone into a graph, or be waiting for this one. */
static void defer_launch(bool is_paused)
{
    const uint64_t patience = 2 * SECOND;
    uint64_t moved_at = 0;
    for (int64_t left = 0; deferred.is_paused != is_paused && deferred.on_their_way > 0; clock_nap(100 * MICROSECOND)) {
        if (left != deferred.on_their_way) {
            left = deferred.on_their_way;
            moved_at = clock_now();
        } else if (clock_now() - moved_at > patience) {
            deferred.on_their_way = 0;
        }
    }
    deferred.is_paused = is_paused;
    deferred.has_state = true;
    deferred.on_their_way++;
}

void launch_note_arrival(void)
{
    int64_t left = deferred.on_their_way;
    while (left > 0 && !atomic_compare_exchange_weak(&deferred.on_their_way, &left, left - 1))
        continue;
}

bool launch_is_paused(bool is_paused)
{
    return deferred.has_state && mine.depth == 0 ? deferred.is_paused : is_paused;
}

/* Reads first, so that threads do not fight over the cache line. */
static void raise_flag(atomic_bool *flag)
{
    if (!atomic_load_explicit(flag, memory_order_relaxed))
        atomic_store(flag, true);
}

static const void *_Atomic *unwanted_place(const void *function)
{
    return &unwanted[((uint64_t)(uintptr_t)function * 0x9e3779b97f4a7c15U) >> (64 - UNWANTED_BITS)];
}

static bool may_get_row(const void *function, const struct launch_options *options)
{
    if (function && atomic_load_explicit(unwanted_place(function), memory_order_relaxed) == function)
        return false;
    struct range_state ranges = ranges_current();
    return !ranges.is_paused && (ranges.region ? ranges.region->is_selected : !options->selection->regions);
}

void launch_begin(const void *function)
{
    if (mine.depth++ > 0)
        return;
    int saved_errno = errno;
    const struct launch_options *options = mine.options = intercept_callbacks.gpu_used();
    mine.context.function = function;
    if (options && is_deferred())
        defer_launch(ranges_current().is_paused);
    if (options && (options->call_sites || options->cpu_counters) && may_get_row(function, options)) {
        if (options->call_sites)
            mine.context.call_site = call_site_capture();
        /* Last, so that none of our own work is counted. */
        if (options->cpu_counters && function && !options->since_last)
            mine.has_reading = cpu_counters_read(options->cpu_counters, mine.reading);
        mine.context.counts_cpu = function && mine.has_reading;
    }
    errno = saved_errno;
}

static void close_window(const struct launch_options *options)
{
    uint64_t now[CPU_COUNTER_LIMIT];
    uint64_t counts[CPU_COUNTER_LIMIT];
    bool has_now = cpu_counters_read(options->cpu_counters, now);
    for (size_t i = 0, count = has_now ? cpu_counters_count(options->cpu_counters) : 0; i < count; i++) {
        counts[i] = now[i] - mine.reading[i];
        mine.reading[i] = now[i];
    }
    for (size_t i = 0; i < mine.tie_count; i++)
        mine.ties[i].close(&mine.ties[i], has_now ? counts : NULL);
    mine.tie_count = 0;
    mine.has_reading = has_now && options->since_last;
}

void launch_end(bool succeeded)
{
    if (--mine.depth > 0)
        return;
    const struct launch_options *options = mine.options;
    if (options && options->cpu_counters && (mine.context.counts_cpu || options->since_last))
        close_window(options);
    mine.context = (struct launch_context){0};
    if (succeeded)
        raise_flag(&any_seen);
    else
        launch_note_arrival();
}

struct launch_context launch_context(void)
{
    if (mine.depth > 0)
        raise_flag(&any_tied);
    return mine.context;
}

void launch_add_tie(const struct launch_tie *tie)
{
    if (mine.tie_count == TIE_LIMIT) {
        mine.ties[0].close(&mine.ties[0], NULL);
        memmove(&mine.ties[0], &mine.ties[1], --mine.tie_count * sizeof mine.ties[0]);
    }
    mine.ties[mine.tie_count++] = *tie;
}

void launch_mark_unwanted(const void *function)
{
    if (atomic_load_explicit(unwanted_place(function), memory_order_relaxed) != function)
        atomic_store_explicit(unwanted_place(function), function, memory_order_relaxed);
}

void launch_forget_unwanted(void)
{
    for (size_t i = 0; i < 1 << UNWANTED_BITS; i++)
        atomic_store_explicit(&unwanted[i], NULL, memory_order_relaxed);
}

bool launch_any_seen(void)
{
    return any_seen;
}

bool launch_any_tied(void)
{
    return any_tied;
}

uint32_t current_tid(void)
{
    if (mine.tid == 0)
        mine.tid = (uint32_t)syscall(SYS_gettid);
    return mine.tid;
}

void launch_after_fork(void)
{
    /* HIP 5.2 may fork inside a launch, to run its compiler. */
    mine = (struct launch){.depth = mine.depth};
    any_seen = false;
    any_tied = false;
    deferred.on_their_way = 0;
}
