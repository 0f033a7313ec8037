#include "intercept/host/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "counters/cpu/papi.h"
#include "intercept/callbacks.h"
#include "intercept/host/call_site.h"
#include "intercept/host/cpu_window.h"
#include "intercept/host/delivery.h"
#include "intercept/host/ranges.h"
#include "intercept/host/traced_copy.h"
#include "record/selection.h"

enum { UNWANTED_BITS = 9 };

struct thread_launch {
    unsigned depth;
    uint32_t tid;
    const struct launch_options *options;
    uint64_t correlation_id;
    const void *function;
    const char *call_site;
    struct launch_counts *counts;
    struct kernel *label;
    bool has_reading; /* `reading` is where the launch call began. */
    uint64_t reading[CPU_COUNTER_LIMIT];
    struct submission *adopted; /* Of the launch that this thread is submitting for another. */
};

static _Thread_local struct thread_launch mine;
static const struct launch_options *_Atomic queue_options; /* Once there is a queue. */
static atomic_bool has_worker;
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

bool launch_is_deferred(void)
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

static void note_arrival(void)
{
    int64_t left = deferred.on_their_way;
    while (left > 0 && !atomic_compare_exchange_weak(&deferred.on_their_way, &left, left - 1))
        continue;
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
    if (function && !mine.label && atomic_load_explicit(unwanted_place(function), memory_order_relaxed) == function)
        return false;
    struct range_state ranges = ranges_current();
    return !ranges.is_paused && (ranges.region ? ranges.region->is_selected : !options->selection->regions);
}

static struct launch_counts *counts_create(const struct launch_options *options)
{
    struct launch_counts *counts =
        allocate(1, sizeof *counts + cpu_counters_count(options->cpu_counters) * sizeof *counts->values);
    atomic_init(&counts->references, 1);
    return counts;
}

void launch_expect(size_t count)
{
    const struct launch_options *options = intercept_callbacks.gpu_used();
    queue_options = options;
    if (options && call_site_is_runtimes_thread())
        has_worker = true;
    if (!options || !options->cpu_counters)
        return;
    OWNED struct launch_counts **all = allocate(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = counts_create(options);
    for (size_t i = 0; i < count; i++)
        free(all[i]);
}

static inline __attribute__((always_inline)) void begin(const void *function, bool wants_counts)
{
    if (mine.depth++ > 0)
        return;
    int saved_errno = errno;
    const struct launch_options *options = mine.options = intercept_callbacks.gpu_used();
    mine.function = function;
    if (options && deferred.mode != MODE_DIRECT && launch_is_deferred())
        defer_launch(ranges_current().is_paused);
    if (options && (options->call_sites || options->cpu_counters) && may_get_row(function, options)) {
        if (options->call_sites)
            mine.call_site = call_site_capture();
        if (options->cpu_counters && wants_counts && !memory_is_short())
            mine.counts = counts_create(options);
        /* Last, so that none of our own work is counted. */
        if (mine.counts && !options->since_last)
            mine.has_reading = cpu_counters_read(options->cpu_counters, mine.reading);
    }
    errno = saved_errno;
}

void launch_begin(const void *function)
{
    begin(function, function != NULL);
}

void launch_begin_several(void)
{
    begin(NULL, true);
}

static void close_window(const struct launch_options *options)
{
    uint64_t values[CPU_COUNTER_LIMIT];
    size_t count = cpu_counters_count(options->cpu_counters);
    bool has_counts;
    if (options->since_last) {
        has_counts = cpu_window_close(options->cpu_counters, values);
    } else {
        has_counts = cpu_counters_read(options->cpu_counters, values) && mine.has_reading;
        for (size_t i = 0; has_counts && i < count; i++)
            values[i] -= mine.reading[i];
    }
    struct launch_counts *counts = mine.counts;
    if (counts) {
        counts->count = has_counts ? (uint16_t)count : 0;
        memcpy(counts->values, values, counts->count * sizeof *values);
        atomic_store_explicit(&counts->has_returned, true, memory_order_release);
        launch_counts_release(counts);
    }
}

void launch_end(bool succeeded)
{
    if (--mine.depth > 0)
        return;
    const struct launch_options *options = mine.options;
    if (options && options->cpu_counters && (mine.counts || options->since_last))
        close_window(options);
    mine.function = mine.call_site = NULL;
    mine.counts = NULL;
    if (succeeded)
        raise_flag(&any_seen);
    else
        note_arrival();
}

struct launch_counts *launch_end_several(bool succeeded)
{
    struct launch_counts *counts = mine.depth == 1 ? launch_counts_retain(mine.counts) : NULL;
    launch_end(succeeded);
    return counts;
}

const char *launch_call_site(void)
{
    return mine.call_site;
}

uint64_t launch_set_correlation(uint64_t id)
{
    uint64_t earlier = mine.correlation_id;
    mine.correlation_id = id;
    return earlier;
}

uint64_t launch_correlation(void)
{
    return mine.correlation_id;
}

/* `is_paused` is the calling thread's own state, which says nothing if the thread is HIP's. */
static void describe_thread(struct submission *dispatch, bool is_paused)
{
    if (deferred.has_state && mine.depth == 0)
        is_paused = deferred.is_paused;
    *dispatch = (struct submission){.tid = current_tid(), .is_paused = is_paused};
}

struct kernel *launch_set_label(struct kernel *label)
{
    struct kernel *earlier = mine.label;
    mine.label = label;
    return earlier;
}

static bool counts_since_last(const struct launch_options *options)
{
    return options->since_last && options->cpu_counters;
}

/* Whether there is any that costs something to take, or that could be another launch's. */
static bool has_context(const struct launch_options *options, struct range_state ranges)
{
    return options && (options->call_sites || counts_since_last(options) || ranges.region);
}

/* For a launch that has passed no wrapper, or a packet that is none. */
static void describe_unwrapped(struct submission *dispatch, struct range_state ranges)
{
    const struct launch_options *options = atomic_load_explicit(&queue_options, memory_order_acquire);
    if (!has_context(options, ranges) || call_site_is_runtimes_thread())
        return;
    int saved_errno = errno;
    dispatch->region = region_retain(ranges.region);
    if (counts_since_last(options) && !memory_is_short()) {
        dispatch->cpu = counts_create(options);
        cpu_window_read(options->cpu_counters, dispatch->cpu);
    }
    if (options->call_sites && may_get_row(NULL, options))
        dispatch->call_site = call_site_capture();
    errno = saved_errno;
}

static void copy_context(struct submission *to, const struct submission *from)
{
    *to = *from;
    to->copy = NULL;
    region_retain(to->region);
    launch_counts_retain(to->cpu);
}

void launch_describe(struct submission *dispatch)
{
    if (mine.adopted) {
        copy_context(dispatch, mine.adopted);
        return;
    }
    struct range_state ranges = ranges_current();
    describe_thread(dispatch, ranges.is_paused);
    dispatch->correlation_id = mine.correlation_id;
    dispatch->label = mine.label;
    dispatch->copy = traced_copy_join();
    if (mine.depth == 0) {
        describe_unwrapped(dispatch, ranges);
        return;
    }
    dispatch->region = region_retain(ranges.region);
    dispatch->function = mine.function;
    dispatch->call_site = mine.call_site;
    dispatch->cpu = mine.function ? launch_counts_retain(mine.counts) : NULL;
    raise_flag(&any_tied);
}

bool launch_needs_handing_over(void)
{
    return has_worker && !memory_is_short() &&
           (has_context(queue_options, ranges_current()) || mine.label || ranges_were_ever_paused());
}

struct submission *launch_hand_over(void)
{
    struct submission *context = allocate(1, sizeof *context);
    launch_describe(context);
    cpu_window_settle(context->cpu);
    return context;
}

static void context_destroy(struct submission *context)
{
    if (context)
        delivery_drop(context);
    free(context);
}

static void disown(void)
{
    context_destroy(mine.adopted);
    mine.adopted = NULL;
}

void launch_adopt(const struct submission *context)
{
    disown();
    mine.adopted = allocate(1, sizeof *mine.adopted);
    copy_context(mine.adopted, context);
}

void launch_take_back(struct submission *context)
{
    disown();
    context_destroy(context);
}

void launch_note_kernel(struct submission *dispatch)
{
    note_arrival();
    cpu_window_settle(dispatch->cpu);
    if (mine.adopted)
        disown();
    if (dispatch->label && !dispatch->kernel->waits_by_design) {
        dispatch->kernel = dispatch->label;
        /* Under another label it may be wanted. */
        dispatch->function = NULL;
    }
}

void launch_describe_unknown(struct submission *dispatch)
{
    describe_thread(dispatch, ranges_current().is_paused);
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
    mine = (struct thread_launch){.depth = mine.depth};
    cpu_window_after_fork();
    queue_options = NULL;
    has_worker = false;
    any_seen = false;
    any_tied = false;
    deferred.on_their_way = 0;
}
