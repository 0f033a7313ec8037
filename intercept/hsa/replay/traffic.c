#include "intercept/hsa/replay/traffic.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/replay/host_writes.h"
#include "intercept/hsa/replayer.h"
#include "intercept/hsa/tool.h"

enum { ANY_ENGINE = -1, RECTANGLE = -2, LANE_LIMIT = 64 };

/* Copies that agree in this go to one engine. */
struct copy_lane {
    hsa_agent_t to, from;
    int64_t engine;
};

struct copy_order {
    struct copy_lane lane;
    hsa_pitched_ptr_t to, from;
    size_t bytes;
    bool is_forced;
    hsa_dim3_t to_offset, from_offset, range;
    hsa_amd_copy_direction_t direction;
    hsa_signal_t completion;
};

struct kept_copy {
    struct kept_copy *next;
    struct copy_order order;
    bool has_started;
    hsa_signal_value_t value_before; /* Of its completion signal. */
    uint64_t surely_over_at;
    uint32_t dependency_count, dependencies_met;
    hsa_signal_t dependencies[];
};

struct hsa_functions unheld;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t released;
    struct kept_copy *_Atomic copies; /* Oldest first. */
    bool is_held, has_ready_copy;
    uint64_t releases;
    unsigned calls_running, calls_waiting; /* Those that return only when their copy is done. */
} traffic = {.lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};

static hsa_status_t pass_to_runtime(const struct copy_order *order, uint32_t count, const hsa_signal_t *dependencies)
{
    const struct copy_lane *lane = &order->lane;
    if (lane->engine == RECTANGLE)
        return unheld.amd_memory_async_copy_rect(&order->to, &order->to_offset, &order->from, &order->from_offset,
                                                 &order->range, lane->to, order->direction, count, dependencies,
                                                 order->completion);
    if (lane->engine == ANY_ENGINE)
        return unheld.amd_memory_async_copy(order->to.base, lane->to, order->from.base, lane->from, order->bytes, count,
                                            dependencies, order->completion);
    return unheld.amd_memory_async_copy_on_engine(order->to.base, lane->to, order->from.base, lane->from, order->bytes,
                                                  count, dependencies, order->completion, (int)lane->engine,
                                                  order->is_forced);
}

static bool is_ready(struct kept_copy *copy)
{
    while (copy->dependencies_met < copy->dependency_count &&
           hsa.signal_load_scacquire(copy->dependencies[copy->dependencies_met]) == 0)
        copy->dependencies_met++;
    return copy->dependencies_met == copy->dependency_count;
}

static hsa_status_t start(struct kept_copy *copy)
{
    /* A byte in each nanosecond is far below any GPU's speed. */
    copy->surely_over_at = clock_now() + SECOND / 10 + copy->order.bytes;
    copy->value_before = hsa.signal_load_scacquire(copy->order.completion);
    copy->has_started = true;
    uint32_t unmet = copy->dependency_count - copy->dependencies_met;
    return pass_to_runtime(&copy->order, unmet, unmet > 0 ? copy->dependencies + copy->dependencies_met : NULL);
}

/* Others may count its signal down too. `going` is about to be set or destroyed, and tells nothing after that. */
static bool has_ended(struct kept_copy *copy, hsa_signal_t going)
{
    hsa_signal_t *signal = &copy->order.completion;
    bool has_had_time = clock_now() >= copy->surely_over_at;
    if (signal->handle == 0)
        return has_had_time;
    hsa_signal_value_t value = hsa.signal_load_scacquire(*signal);
    if (signal->handle == going.handle)
        signal->handle = 0;
    return value < copy->value_before && (value < 1 || has_had_time);
}

/* With the lock held, like the next two. */
static void read_signals(hsa_signal_t going)
{
    for (struct kept_copy *copy = traffic.copies, *before = NULL, *next; copy; copy = next) {
        next = copy->next;
        if (!copy->has_started)
            is_ready(copy);
        if (!copy->has_started || !has_ended(copy, going)) {
            before = copy;
            continue;
        }
        if (before)
            before->next = next;
        else
            traffic.copies = next;
        free(copy);
    }
}

/* Returns whether any started. `*status` is that of `newest`. The others' callers have gone, and hear of a failure as
 * they would of the engine's: by a negative signal. */
static bool start_ready(const struct kept_copy *newest, hsa_status_t *status)
{
    struct copy_lane blocked[LANE_LIMIT];
    size_t blocked_count = 0;
    bool has_started = false;
    traffic.has_ready_copy = false;
    for (struct kept_copy *copy = traffic.copies; copy; copy = copy->next) {
        size_t lane = 0;
        while (lane < blocked_count && memcmp(&blocked[lane], &copy->order.lane, sizeof *blocked) != 0)
            lane++;
        if (copy->has_started || lane < blocked_count)
            continue;
        bool can_start = is_ready(copy) || !collector_is_running();
        traffic.has_ready_copy |= can_start && traffic.is_held;
        if (!can_start || traffic.is_held) {
            if (blocked_count < LANE_LIMIT)
                blocked[blocked_count++] = copy->order.lane;
            continue;
        }
        hsa_status_t result = start(copy);
        has_started = true;
        if (copy == newest)
            *status = result;
        else if (result != HSA_STATUS_SUCCESS)
            unheld.signal_store_screlease(copy->order.completion, -1);
    }
    return has_started;
}

/* The runtime refuses these at once, or has nothing to do. */
static bool is_void(const struct copy_order *order, uint32_t count, const hsa_signal_t *dependencies)
{
    bool is_void = !order->to.base || !order->from.base || order->bytes == 0 || order->completion.handle == 0 ||
                   (count > 0) != (dependencies != NULL);
    for (uint32_t i = 0; !is_void && i < count; i++)
        is_void = dependencies[i].handle == 0;
    return is_void;
}

static hsa_status_t keep(const struct copy_order *order, uint32_t count, const hsa_signal_t *dependencies)
{
    host_writes_pause();
    if (!tool_is_active() || is_void(order, count, dependencies))
        return pass_to_runtime(order, count, dependencies);
    struct kept_copy *copy = allocate(1, sizeof *copy + count * sizeof *dependencies);
    copy->order = *order;
    for (; copy->dependency_count < count; copy->dependency_count++)
        copy->dependencies[copy->dependency_count] = dependencies[copy->dependency_count];
    hsa_status_t status = HSA_STATUS_SUCCESS;
    pthread_mutex_lock(&traffic.lock);
    struct kept_copy *last = traffic.copies;
    while (last && last->next)
        last = last->next;
    if (last)
        last->next = copy;
    else
        traffic.copies = copy;
    start_ready(copy, &status);
    bool is_kept = !copy->has_started;
    read_signals(status == HSA_STATUS_SUCCESS ? (hsa_signal_t){0} : order->completion);
    pthread_mutex_unlock(&traffic.lock);
    if (is_kept)
        collector_wake();
    return status;
}

static hsa_status_t copy_on_any_engine(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                                       size_t bytes, uint32_t count, const hsa_signal_t *dependencies,
                                       hsa_signal_t completion)
{
    struct copy_order order = {
        {to_agent, from_agent, ANY_ENGINE}, {.base = to}, {.base = (void *)from}, bytes, .completion = completion};
    return keep(&order, count, dependencies);
}

static hsa_status_t copy_on_one_engine(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                                       size_t bytes, uint32_t count, const hsa_signal_t *dependencies,
                                       hsa_signal_t completion, int engine, bool is_forced)
{
    struct copy_order order = {{to_agent, from_agent, (unsigned)engine},
                               {.base = to},
                               {.base = (void *)from},
                               bytes,
                               is_forced,
                               .completion = completion};
    return keep(&order, count, dependencies);
}

static hsa_status_t copy_rectangle(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_offset,
                                   const hsa_pitched_ptr_t *from, const hsa_dim3_t *from_offset,
                                   const hsa_dim3_t *range, hsa_agent_t agent, hsa_amd_copy_direction_t direction,
                                   uint32_t count, const hsa_signal_t *dependencies, hsa_signal_t completion)
{
    if (!to || !to_offset || !from || !from_offset || !range)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    struct copy_order order = {.lane = {agent, {direction}, RECTANGLE},
                               .to = *to,
                               .from = *from,
                               .bytes = (size_t)range->x * range->y * range->z,
                               .to_offset = *to_offset,
                               .from_offset = *from_offset,
                               .range = *range,
                               .direction = direction,
                               .completion = completion};
    return keep(&order, count, dependencies);
}

bool traffic_begin_call(void)
{
    host_writes_pause();
    if (!tool_is_active())
        return false;
    pthread_mutex_lock(&traffic.lock);
    bool waits = traffic.is_held;
    *(waits ? &traffic.calls_waiting : &traffic.calls_running) += 1;
    for (uint64_t releases = traffic.releases; waits && traffic.releases == releases;)
        pthread_cond_wait(&traffic.released, &traffic.lock);
    pthread_mutex_unlock(&traffic.lock);
    return true;
}

void traffic_end_call(bool is_counted)
{
    if (is_counted) {
        pthread_mutex_lock(&traffic.lock);
        traffic.calls_running--;
        pthread_mutex_unlock(&traffic.lock);
    }
}

static hsa_status_t copy_in_call(void *to, const void *from, size_t bytes)
{
    bool is_counted = traffic_begin_call();
    hsa_status_t status = unheld.memory_copy(to, from, bytes);
    traffic_end_call(is_counted);
    return status;
}

static hsa_status_t fill_in_call(void *memory, uint32_t value, size_t count)
{
    bool is_counted = traffic_begin_call();
    hsa_status_t status = unheld.amd_memory_fill(memory, value, count);
    traffic_end_call(is_counted);
    return status;
}

static void read_before_change(hsa_signal_t signal)
{
    host_writes_pause();
    if (!traffic.copies || !tool_is_active())
        return;
    pthread_mutex_lock(&traffic.lock);
    read_signals(signal);
    pthread_mutex_unlock(&traffic.lock);
}

#define STORE_HOOK(name)                                                                                               \
    static void name(hsa_signal_t signal, hsa_signal_value_t value)                                                    \
    {                                                                                                                  \
        read_before_change(signal);                                                                                    \
        unheld.name(signal, value);                                                                                    \
    }

STORE_HOOK(signal_store_relaxed)
STORE_HOOK(signal_store_screlease)
STORE_HOOK(signal_silent_store_relaxed)
STORE_HOOK(signal_silent_store_screlease)

static hsa_status_t signal_destroy(hsa_signal_t signal)
{
    read_before_change(signal);
    return unheld.signal_destroy(signal);
}

#define PUT_BENEATH(name, function)                                                                                    \
    (hsa.name = hsa.name ? (function) : NULL, hooks->name = hooks->name ? hooks->name : (function))

void traffic_add_hooks(struct hsa_functions *hooks)
{
    unheld = hsa;
    PUT_BENEATH(memory_copy, copy_in_call);
    PUT_BENEATH(amd_memory_fill, fill_in_call);
    PUT_BENEATH(amd_memory_async_copy, copy_on_any_engine);
    PUT_BENEATH(amd_memory_async_copy_on_engine, copy_on_one_engine);
    PUT_BENEATH(amd_memory_async_copy_rect, copy_rectangle);
    PUT_BENEATH(signal_store_relaxed, signal_store_relaxed);
    PUT_BENEATH(signal_store_screlease, signal_store_screlease);
    PUT_BENEATH(signal_silent_store_relaxed, signal_silent_store_relaxed);
    PUT_BENEATH(signal_silent_store_screlease, signal_silent_store_screlease);
    PUT_BENEATH(signal_destroy, signal_destroy);
}

/* The copy that follows the last kernel in its stream must not wait for the next one's replay too. */
void traffic_hold(void)
{
    pthread_mutex_lock(&traffic.lock);
    start_ready(NULL, NULL);
    traffic.is_held = true;
    pthread_mutex_unlock(&traffic.lock);
}

void traffic_release(void)
{
    pthread_mutex_lock(&traffic.lock);
    traffic.is_held = false;
    traffic.calls_running += traffic.calls_waiting;
    traffic.calls_waiting = 0;
    traffic.releases++;
    pthread_cond_broadcast(&traffic.released);
    start_ready(NULL, NULL);
    pthread_mutex_unlock(&traffic.lock);
}

bool traffic_is_quiet(void)
{
    pthread_mutex_lock(&traffic.lock);
    read_signals((hsa_signal_t){0});
    bool is_quiet = traffic.calls_running == 0 && host_writes_are_quiet();
    for (const struct kept_copy *copy = traffic.copies; copy; copy = copy->next)
        is_quiet &= !copy->has_started;
    pthread_mutex_unlock(&traffic.lock);
    return is_quiet;
}

bool traffic_is_waiting(void)
{
    pthread_mutex_lock(&traffic.lock);
    bool is_waiting = traffic.calls_waiting > 0 || traffic.has_ready_copy;
    pthread_mutex_unlock(&traffic.lock);
    return is_waiting;
}

bool replayer_advance_copies(void)
{
    if (!traffic.copies)
        return false;
    pthread_mutex_lock(&traffic.lock);
    read_signals((hsa_signal_t){0});
    bool has_started = start_ready(NULL, NULL);
    pthread_mutex_unlock(&traffic.lock);
    return has_started;
}

bool replayer_has_copies(void)
{
    return traffic.copies != NULL;
}

void traffic_forget(void)
{
    pthread_mutex_lock(&traffic.lock);
    for (struct kept_copy *copy; (copy = traffic.copies); free(copy)) {
        traffic.copies = copy->next;
        if (!copy->has_started)
            start(copy);
    }
    pthread_mutex_unlock(&traffic.lock);
}
