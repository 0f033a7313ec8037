#include "tests/vgpu/device/gpu.h"

#include "tests/vgpu/device/counters.h"
#include "tests/vgpu/device/events.h"
#include "tests/vgpu/device/host.h"
#include "tests/vgpu/device/kernel_names.h"
#include "tests/vgpu/shader/shader.h"

#include <string.h>
#include <sys/mman.h>

static bool translate_for_shader(void *context, uint64_t address, struct shader_mapping *mapping)
{
    const struct allocation *allocation = gpu_look_up(context, address);
    if (allocation)
        *mapping = (struct shader_mapping){allocation->address, allocation->size, allocation->host,
                                           allocation->rights & ACCESS_WRITE};
    return allocation != NULL;
}

static void interrupt_from_shader(void *context, uint32_t event_id)
{
    const struct gpu *gpu = context;
    events_interrupt(gpu->events, event_id);
}

static void make_shader(struct gpu *gpu)
{
    const struct virtual_chip *chip = gpu->chip;
    if (!gpu->setup->fingerprint) {
        gpu->model = model_create(
            &(struct model_chip){chip->architecture, chip->xccs, chip->shader_engines, chip->compute_units});
        if (!gpu->model)
            host_stop("out of memory");
    }
    gpu->shader = shader_create(chip->architecture, gpu->model, translate_for_shader, gpu);
    if (!gpu->shader)
        host_stop("out of memory");
    shader_on_interrupt(gpu->shader, interrupt_from_shader);
}

void gpu_power_up(struct gpu *gpu)
{
    if (gpu->counters)
        return;
    if (gpu->chip->generation == CHIP_GFX9)
        make_shader(gpu);
    gpu->counters = counters_create(gpu->chip, gpu->setup, gpu->model);
    gpu->kernel_names = kernel_names_create();
}

const struct allocation *gpu_look_up(struct gpu *gpu, uint64_t address)
{
    if (gpu->recent_revocations != gpu->space->revocations) {
        gpu->recent_revocations = gpu->space->revocations;
        memset(gpu->recent, 0, sizeof gpu->recent);
    }
    struct allocation *recent = &gpu->recent[(address >> GPU_PAGE_SHIFT) % GPU_RECENT_ALLOCATIONS];
    if (address - recent->address < recent->size)
        return recent;
    const struct allocation *allocation = address_space_find(gpu->space, address);
    uint64_t page = address >> GPU_PAGE_SHIFT << GPU_PAGE_SHIFT;
    const struct allocation ordinary = {.address = page,
                                        .size = 1 << GPU_PAGE_SHIFT,
                                        .host = host_pointer(page),
                                        .mapped_gpus = UINT32_MAX,
                                        .rights = ACCESS_READ | ACCESS_WRITE};
    if (!allocation && gpu->space->has_xnack && msync(ordinary.host, ordinary.size, MS_ASYNC) == 0)
        allocation = &ordinary;
    if (!allocation || !(allocation->mapped_gpus >> gpu->index & 1))
        return NULL;
    *recent = *allocation;
    return recent;
}

void *gpu_reach_part(struct gpu *gpu, uint64_t address, uint64_t *size, enum access access)
{
    const struct allocation *allocation = gpu_look_up(gpu, address);
    if (!allocation || !(allocation->rights & access)) {
        gpu_fault(gpu, address, access);
        return NULL;
    }
    uint64_t offset = address - allocation->address;
    if (*size > allocation->size - offset)
        *size = allocation->size - offset;
    return allocation->host + offset;
}

void *gpu_reach(struct gpu *gpu, uint64_t address, uint64_t size, enum access access)
{
    uint64_t reached = size;
    void *host = gpu_reach_part(gpu, address, &reached, access);
    if (reached == size)
        return host;
    gpu_fault(gpu, address + reached, access);
    return NULL;
}

bool gpu_copy(struct gpu *gpu, uint64_t target, uint64_t source, uint64_t size)
{
    while (size > 0) {
        uint64_t part = size;
        const void *from = gpu_reach_part(gpu, source, &part, ACCESS_READ);
        void *to = gpu_reach_part(gpu, target, &part, ACCESS_WRITE);
        if (!from || !to)
            return false;
        memmove(to, from, part);
        source += part;
        target += part;
        size -= part;
    }
    return true;
}

void gpu_fault(struct gpu *gpu, uint64_t address, enum access access)
{
    if (gpu->faulted)
        return;
    gpu->faulted = true;
    bool present = gpu_look_up(gpu, address) != NULL;
    const struct kfd_hsa_memory_exception_data fault = {.failure = {.NotPresent = !present,
                                                                    .ReadOnly = present && access == ACCESS_WRITE,
                                                                    .NoExecute = present && access == ACCESS_EXECUTE},
                                                        .va = address >> GPU_PAGE_SHIFT << GPU_PAGE_SHIFT,
                                                        .gpu_id = gpu_id_of(gpu->index)};
    events_report_fault(gpu->events, &fault);
}

uint64_t gpu_ticks(void)
{
    return host_now() / GPU_TICK_NS;
}
