#include "intercept/hsa/copies.h"

#include "intercept/hsa/copy_kernels.h"
#include "intercept/hsa/copy_rows.h"
#include "intercept/hsa/queue.h"
#include "intercept/hsa/queue_hooks.h"

static const hsa_signal_t no_signal;
static bool is_traced;

/* What is kept across the runtime's call. */
struct copy_in_call {
    struct async_copy asked;
    struct runtime_copy *kernel;
    struct traced_copy *traced;
};

static void begin(struct copy_in_call *call, bool may_be_kernel)
{
    call->kernel = may_be_kernel ? copy_kernels_begin(&call->asked) : NULL;
    call->traced = is_traced ? copy_rows_begin(&call->asked) : NULL;
}

static hsa_status_t end(const struct copy_in_call *call, hsa_status_t status)
{
    copy_kernels_end(call->kernel, status == HSA_STATUS_SUCCESS);
    if (is_traced)
        copy_rows_end(call->traced, &call->asked, status == HSA_STATUS_SUCCESS);
    return status;
}

/* HIP and OpenCL use this one only for data of their own. */
static hsa_status_t copy_now(void *to, const void *from, size_t bytes)
{
    if (is_traced && !caller_is_clr(__builtin_return_address(0)))
        return copy_rows_wait_for(copy_kernels_copy, to, from, bytes);
    return copy_kernels_copy(to, from, bytes);
}

static hsa_status_t copy_later(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent, size_t bytes,
                               uint32_t count, const hsa_signal_t *dependencies, hsa_signal_t completion)
{
    struct copy_in_call call = {
        .asked = {to, from, to_agent, from_agent, bytes, count, dependencies, completion, false}};
    begin(&call, true);
    return end(&call, hsa.amd_memory_async_copy(to, to_agent, from, from_agent, bytes, call.asked.dependency_count,
                                                call.asked.dependencies, completion));
}

static hsa_status_t copy_on_engine(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                                   size_t bytes, uint32_t count, const hsa_signal_t *dependencies,
                                   hsa_signal_t completion, int engine, bool is_forced)
{
    struct copy_in_call call = {
        .asked = {to, from, to_agent, from_agent, bytes, count, dependencies, completion, is_forced}};
    begin(&call, true);
    return end(&call,
               hsa.amd_memory_async_copy_on_engine(to, to_agent, from, from_agent, bytes, call.asked.dependency_count,
                                                   call.asked.dependencies, completion, engine, is_forced));
}

/* Only a copy engine does these. */
static hsa_status_t copy_rectangle(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_offset,
                                   const hsa_pitched_ptr_t *from, const hsa_dim3_t *from_offset,
                                   const hsa_dim3_t *range, hsa_agent_t agent, hsa_amd_copy_direction_t direction,
                                   uint32_t count, const hsa_signal_t *dependencies, hsa_signal_t completion)
{
    const hsa_agent_t host = {0};
    struct copy_in_call call = {0};
    if (to && from && range)
        call.asked = (struct async_copy){.to = to->base,
                                         .from = from->base,
                                         .to_agent = direction == hsaDeviceToHost ? host : agent,
                                         .from_agent = direction == hsaHostToDevice ? host : agent,
                                         .bytes = (uint64_t)range->x * range->y * range->z,
                                         .completion = completion};
    begin(&call, false);
    return end(&call, hsa.amd_memory_async_copy_rect(to, to_offset, from, from_offset, range, agent, direction, count,
                                                     dependencies, completion));
}

/* The switch is one for the whole process, and HIP turns it off when it has no use for it. */
static hsa_status_t keep_times_on(bool is_wanted)
{
    return is_wanted ? hsa.amd_profiling_async_copy_enable(true) : HSA_STATUS_SUCCESS;
}

/* A signal that the program is about to use again or destroy must be read first. */
#define STORE_HOOK(name)                                                                                               \
    static void name(hsa_signal_t signal, hsa_signal_value_t value)                                                    \
    {                                                                                                                  \
        copy_kernels_advance(no_signal);                                                                               \
        if (is_traced)                                                                                                 \
            copy_rows_before_change(signal, false);                                                                    \
        queue_store_signal(signal, value, hsa.name);                                                                   \
    }

STORE_HOOK(signal_store_relaxed)
STORE_HOOK(signal_store_screlease)
STORE_HOOK(signal_silent_store_relaxed)
STORE_HOOK(signal_silent_store_screlease)

static hsa_status_t destroy_signal(hsa_signal_t signal)
{
    copy_kernels_advance(signal);
    if (is_traced)
        copy_rows_before_change(signal, true);
    return hsa.signal_destroy(signal);
}

void copies_add_hooks(struct hsa_functions *hooks)
{
    copy_kernels_prepare();
    is_traced = copy_rows_prepare();
    hooks->memory_copy = copy_now;
    hooks->amd_memory_fill = copy_kernels_fill;
    hooks->amd_memory_async_copy = copy_later;
    hooks->amd_memory_async_copy_on_engine = copy_on_engine;
    hooks->amd_memory_async_copy_rect = copy_rectangle;
    hooks->amd_profiling_async_copy_enable = is_traced ? keep_times_on : NULL;
    hooks->signal_store_relaxed = signal_store_relaxed;
    hooks->signal_store_screlease = signal_store_screlease;
    hooks->signal_silent_store_relaxed = signal_silent_store_relaxed;
    hooks->signal_silent_store_screlease = signal_silent_store_screlease;
    hooks->signal_destroy = destroy_signal;
}

bool copies_advance(void)
{
    return copy_kernels_advance(no_signal);
}

bool copies_collect(void)
{
    return is_traced && copy_rows_collect();
}

bool copies_are_pending(void)
{
    return copy_kernels_are_pending() || (is_traced && copy_rows_are_pending());
}

void copies_forget(void)
{
    copy_kernels_forget();
    if (is_traced)
        copy_rows_forget();
}
