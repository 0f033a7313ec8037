/* Sampling of program counters, which AMD's own driver has and Linux's lacks. A GPU has one session at a time. */
#include "tests/vgpu/driver/kfd.h"

#include "tests/vgpu/device/host.h"
#include "tests/vgpu/device/trap_handler.h"

#include <errno.h>
#include <string.h>

enum { QUERY, CREATE, DESTROY, START, STOP };
enum { IN_MICROSECONDS, IN_CYCLES };
enum { POWERS_OF_TWO = 1, SESSION_ID = 1, INTERFACE_VERSION = 1 << 16 | 5 };

struct sampling_offer {
    uint64_t interval, least, most, flags;
    uint32_t method, unit;
};

struct sampling_request {
    uint64_t offers;
    uint32_t offer_count, operation, gpu_id, session, flags, version;
};

/* In the order of enum virtual_sampling. */
static const struct sampling_offer offers[] = {
    {.least = 1, .most = UINT64_MAX, .method = BY_HOST_TRAP, .unit = IN_MICROSECONDS},
    {.least = 256, .most = UINT64_C(1) << 31, .flags = POWERS_OF_TWO, .method = BY_SNAPSHOT, .unit = IN_CYCLES},
};

/* While there is a session, it is the only offer. */
static int query(const struct gpu *gpu, struct sampling_request *request)
{
    uint32_t room = request->offer_count;
    request->offer_count = gpu->sampling.method ? 1 : gpu->chip->best_sampling;
    if (!request->offers)
        return 0;
    if (room < request->offer_count)
        return ENOSPC;
    struct sampling_offer *answer = host_pointer(request->offers);
    memcpy(answer, &offers[gpu->sampling.method ? gpu->sampling.method - 1 : 0], request->offer_count * sizeof *answer);
    answer->interval = gpu->sampling.interval;
    return 0;
}

static int create(struct gpu *gpu, struct sampling_request *request)
{
    const struct sampling_offer *wish = host_pointer(request->offers);
    if (!wish || request->offer_count != 1 || wish->method < BY_HOST_TRAP || wish->method > gpu->chip->best_sampling)
        return EINVAL;
    const struct sampling_offer *offer = &offers[wish->method - 1];
    if (wish->unit != offer->unit || wish->interval < offer->least || wish->interval > offer->most ||
        (offer->flags & POWERS_OF_TWO && __builtin_popcountll(wish->interval) != 1))
        return EINVAL;
    if (gpu->sampling.method)
        return EEXIST;
    gpu->sampling.method = wish->method;
    gpu->sampling.interval = wish->interval;
    request->session = SESSION_ID;
    return 0;
}

static int change_session(struct gpu *gpu, const struct sampling_request *request)
{
    struct gpu_sampling *sampling = &gpu->sampling;
    bool starts = request->operation == START;
    if (!sampling->method || request->session != SESSION_ID || request->operation > STOP)
        return EINVAL;
    if (request->operation == DESTROY) {
        if (sampling->is_on)
            return EBUSY;
        *sampling = (struct gpu_sampling){.handler_memory = sampling->handler_memory};
        return 0;
    }
    if (sampling->is_on == starts)
        return EALREADY;
    sampling->is_on = starts;
    uint64_t cycles = sampling->interval * (sampling->method == BY_HOST_TRAP ? gpu->chip->clock_mhz : 1);
    trap_handler_sample_every(gpu, starts ? cycles : 0);
    return 0;
}

int kfd_sample(const struct kfd_call *call)
{
    struct sampling_request *request = call->arguments;
    struct gpu *gpu = driver_find_gpu(call->driver, request->gpu_id);
    if (!gpu)
        return EINVAL;
    if (!gpu->chip->best_sampling)
        return EOPNOTSUPP;
    request->version = INTERFACE_VERSION;
    if (request->operation == QUERY)
        return query(gpu, request);
    return request->operation == CREATE ? create(gpu, request) : change_session(gpu, request);
}

int kfd_set_trap_handler(const struct kfd_call *call)
{
    const struct kfd_ioctl_set_trap_handler_args *request = call->arguments;
    struct gpu *gpu = driver_find_gpu(call->driver, request->gpu_id);
    if (gpu)
        gpu->sampling.handler_memory = request->tma_addr;
    return gpu ? 0 : EINVAL;
}
