#include "intercept/hsa/copy_kernels.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/tool.h"
#include "intercept/hsa/turns.h"

/* A copy that the program does not wait for. One that depends on signals also waits for a gate of ours, so that we know
 * when it starts: else it would flag the very kernel that it follows. */
struct runtime_copy {
    struct runtime_copy *next;
    struct hsa_gpu *gpu;
    hsa_signal_t completion, gate;
    hsa_signal_value_t limit; /* Its end takes its signal below this. */
    uint64_t started_at, longest;
    bool has_started, has_fallen;
    atomic_bool is_shared; /* By the list and by the program's call, during which the runtime reads `dependencies`. */
    uint32_t dependency_count, dependencies_met;
    hsa_signal_t dependencies[]; /* The program's, and then the gate. */
};

/* In bytes for each nanosecond, and far below any GPU's. */
enum { SLOWEST_COPY = 1 };

static bool has_engines, has_peer_engines;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct runtime_copy *_Atomic pending;
/* The runtime may still look at the gate of a copy whose end is not certain, so it stays open for many more copies. */
static hsa_signal_t old_gates[1024];
static size_t old_gate_count;

/* NULL if that is no GPU on which we count. */
static struct hsa_gpu *counting_gpu(hsa_agent_t agent)
{
    struct hsa_gpu *gpu = tool_is_active() ? gpus_find(agent) : NULL;
    return gpu && gpu->takes_turns ? gpu : NULL;
}

static bool is_gpu(hsa_agent_t agent)
{
    return gpus_find(agent) != NULL;
}

static hsa_amd_pointer_info_t describe(const void *memory)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    if (!tool_is_active() || hsa.amd_pointer_info((void *)memory, &info, NULL, NULL, NULL) != HSA_STATUS_SUCCESS ||
        info.type == HSA_EXT_POINTER_TYPE_UNKNOWN)
        return (hsa_amd_pointer_info_t){0};
    return info;
}

hsa_status_t copy_kernels_copy(void *to, const void *from, size_t bytes)
{
    struct hsa_gpu *target = counting_gpu(describe(to).agentOwner);
    struct hsa_gpu *source = counting_gpu(describe(from).agentOwner);
    turns_begin_unseen(target);
    turns_begin_unseen(source);
    hsa_status_t status = hsa.memory_copy(to, from, bytes);
    turns_end_unseen(source);
    turns_end_unseen(target);
    return status;
}

/* The host's memory is filled by any GPU that can reach it. */
hsa_status_t copy_kernels_fill(void *memory, uint32_t value, size_t count)
{
    hsa_amd_pointer_info_t info = describe(memory);
    bool by_any = info.type != HSA_EXT_POINTER_TYPE_UNKNOWN && !is_gpu(info.agentOwner);
    const size_t gpu_count = hsa_gpu_count;
    struct hsa_gpu *fillers[gpu_count + 1];
    for (size_t i = 0; i < gpu_count; i++) {
        hsa_agent_t agent = hsa_gpus[i].agent;
        fillers[i] = by_any || agent.handle == info.agentOwner.handle ? counting_gpu(agent) : NULL;
        turns_begin_unseen(fillers[i]);
    }
    hsa_status_t status = hsa.amd_memory_fill(memory, value, count);
    for (size_t i = 0; i < gpu_count; i++)
        turns_end_unseen(fillers[i]);
    return status;
}

static bool is_ready(struct runtime_copy *copy)
{
    while (copy->dependencies_met < copy->dependency_count &&
           hsa.signal_load_scacquire(copy->dependencies[copy->dependencies_met]) == 0)
        copy->dependencies_met++;
    return copy->dependencies_met == copy->dependency_count;
}

static void start(struct runtime_copy *copy)
{
    turns_begin_unseen(copy->gpu);
    copy->has_started = true;
    copy->started_at = clock_now();
    if (copy->gate.handle != 0)
        hsa.signal_store_screlease(copy->gate, 0);
}

static void release(struct runtime_copy *copy)
{
    if (copy && !atomic_exchange(&copy->is_shared, false))
        free(copy);
}

static void destroy(struct runtime_copy *copy)
{
    if (copy->has_started)
        turns_end_unseen(copy->gpu);
    if (copy->gate.handle != 0)
        hsa.signal_destroy(copy->gate);
    release(copy);
}

/* Others may count the signal down too. So unless that has run out, the copy must also have had the time to end. */
static bool has_ended(struct runtime_copy *copy)
{
    hsa_signal_value_t value = hsa.signal_load_scacquire(copy->completion);
    copy->has_fallen |= value < copy->limit;
    if (!copy->has_fallen || value < 1)
        return copy->has_fallen;
    if (clock_now() - copy->started_at < copy->longest)
        return false;
    if (copy->gate.handle != 0) {
        hsa_signal_t *place = &old_gates[old_gate_count++ % COUNT_OF(old_gates)];
        hsa_signal_t oldest = *place;
        *place = copy->gate;
        copy->gate = oldest;
    }
    return true;
}

/* With the lock held. The copies before it on that signal each take 1 first. */
static hsa_signal_value_t limit_for(hsa_signal_t completion)
{
    const hsa_signal_value_t value = hsa.signal_load_scacquire(completion);
    hsa_signal_value_t limit = value;
    for (const struct runtime_copy *copy = pending; copy && limit > 1; copy = copy->next)
        limit -= copy->completion.handle == completion.handle && !copy->has_fallen && value >= copy->limit;
    return limit;
}

/* With the lock held. Drops the copy that the runtime has refused, and those whose signal is going, if any. */
static bool advance(const struct runtime_copy *refused, hsa_signal_t going)
{
    bool moved = false;
    struct runtime_copy *kept = NULL;
    for (struct runtime_copy *next = pending; next;) {
        struct runtime_copy *copy = next;
        next = copy->next;
        if (copy == refused || copy->completion.handle == going.handle || (copy->has_started && has_ended(copy))) {
            if (kept)
                kept->next = next;
            else
                pending = next;
            destroy(copy);
            continue;
        }
        if (!copy->has_started && is_ready(copy)) {
            start(copy);
            moved = true;
        }
        kept = copy;
    }
    return moved;
}

static bool advance_any(const struct runtime_copy *refused, hsa_signal_t going)
{
    if (!pending || !tool_is_active())
        return false;
    pthread_mutex_lock(&lock);
    bool moved = advance(refused, going);
    pthread_mutex_unlock(&lock);
    return moved;
}

bool copy_kernels_advance(hsa_signal_t going)
{
    return advance_any(NULL, going);
}

bool copy_kernels_are_pending(void)
{
    return pending != NULL;
}

void copy_kernels_forget(void)
{
    pthread_mutex_lock(&lock);
    while (pending) {
        struct runtime_copy *copy = pending;
        pending = copy->next;
        /* The runtime's queue may still look at the gate, so it is left to the runtime, open. */
        if (!copy->has_started)
            start(copy);
        copy->gate.handle = 0;
        destroy(copy);
    }
    memset(old_gates, 0, sizeof old_gates);
    pthread_mutex_unlock(&lock);
}

/* The GPU that will do this copy with a kernel, if we count there. */
static struct hsa_gpu *copier(hsa_agent_t to, hsa_agent_t from, bool is_forced_on_engine)
{
    bool is_within = to.handle == from.handle;
    bool by_engine =
        has_engines && (is_within ? is_forced_on_engine : has_peer_engines || !is_gpu(to) || !is_gpu(from));
    return by_engine ? NULL : counting_gpu(is_gpu(from) ? from : to);
}

static struct runtime_copy *track(struct hsa_gpu *gpu, size_t bytes, uint32_t *count, const hsa_signal_t **dependencies,
                                  hsa_signal_t completion)
{
    if (!gpu || bytes == 0 || completion.handle == 0 || (*count > 0) != (*dependencies != NULL) ||
        !collector_is_running())
        return NULL;
    for (uint32_t i = 0; i < *count; i++) {
        if ((*dependencies)[i].handle == 0)
            return NULL;
    }
    struct runtime_copy *copy = malloc(sizeof *copy + (*count + (size_t)1) * sizeof copy->dependencies[0]);
    if (!copy) {
        /* Its end will never be known. */
        turns_begin_unseen(gpu);
        return NULL;
    }
    *copy = (struct runtime_copy){.gpu = gpu,
                                  .completion = completion,
                                  .longest = bytes / SLOWEST_COPY,
                                  .is_shared = true,
                                  .dependency_count = *count};
    for (uint32_t i = 0; i < *count; i++)
        copy->dependencies[i] = (*dependencies)[i];
    if (!is_ready(copy) &&
        hsa.amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &copy->gate) == HSA_STATUS_SUCCESS) {
        copy->dependencies[(*count)++] = copy->gate;
        *dependencies = copy->dependencies;
    } else {
        start(copy);
    }
    pthread_mutex_lock(&lock);
    copy->limit = limit_for(completion);
    copy->next = pending;
    pending = copy;
    pthread_mutex_unlock(&lock);
    collector_wake();
    return copy;
}

struct runtime_copy *copy_kernels_begin(struct async_copy *asked)
{
    return track(copier(asked->to_agent, asked->from_agent, asked->is_forced_on_engine), asked->bytes,
                 &asked->dependency_count, &asked->dependencies, asked->completion);
}

void copy_kernels_end(struct runtime_copy *copy, bool is_accepted)
{
    if (copy && !is_accepted)
        advance_any(copy, (hsa_signal_t){0});
    release(copy);
}

static bool is_switched_off(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value && strcmp(value, "0") == 0;
}

void copy_kernels_prepare(void)
{
    has_engines = !is_switched_off("HSA_ENABLE_SDMA");
    has_peer_engines = !is_switched_off("HSA_ENABLE_PEER_SDMA");
}
