#include "tests/vgpu/device/trap_handler.h"

#include "tests/vgpu/device/signals.h"
#include "tests/vgpu/shader/shader.h"

#include <stdatomic.h>

struct stored_sample {
    uint64_t pc, exec;
    uint32_t group[3];
    uint32_t xcc_and_wave, hardware_id;
    uint32_t snapshot, waves, unused; /* 0 in a host-trap sample */
    uint64_t ticks;
    uint32_t packet_slot, doorbell;
};

/* The runtime empties one half while the other fills. */
struct sample_buffers {
    _Atomic uint64_t next; /* its top bit is the half */
    uint32_t capacity;     /* of a half */
    uint32_t padding;
    struct {
        _Atomic uint32_t written;
        uint32_t watermark;
        uint64_t signal;
    } halves[2];
    uint64_t unused[2];
};

enum { XCC_SHIFT = 8, HARDWARE_UNIT_SHIFT = 8, HARDWARE_ENGINE_SHIFT = 13, HALF_SHIFT = 63 };
enum { SNAPSHOT_VALID = 1, SNAPSHOT_ISSUED = 2, SNAPSHOT_TYPE_SHIFT = 3, SNAPSHOT_STALL_SHIFT = 7 };

static struct stored_sample encode(const struct shader_sample *sample, enum virtual_sampling method)
{
    struct stored_sample stored = {.pc = sample->pc,
                                   .exec = sample->exec,
                                   .group = {sample->group[0], sample->group[1], sample->group[2]},
                                   .xcc_and_wave = sample->xcc << XCC_SHIFT | sample->wave_in_group,
                                   .hardware_id = sample->unit << HARDWARE_UNIT_SHIFT | sample->shader_engine
                                                                                            << HARDWARE_ENGINE_SHIFT,
                                   .ticks = gpu_ticks(),
                                   .packet_slot = sample->dispatch->packet_slot,
                                   .doorbell = sample->dispatch->doorbell};
    if (method == BY_SNAPSHOT) {
        stored.snapshot = sample->issued ? SNAPSHOT_ISSUED | sample->type << SNAPSHOT_TYPE_SHIFT
                                         : ISSUE_NOTHING << SNAPSHOT_TYPE_SHIFT | sample->stall << SNAPSHOT_STALL_SHIFT;
        stored.snapshot |= SNAPSHOT_VALID;
        stored.waves = sample->waves;
    }
    return stored;
}

/* The handler's memory starts with the address of each method's buffers. A full half drops the sample. */
static void store_sample(void *context, const struct shader_sample *sample)
{
    struct gpu *gpu = context;
    const uint64_t *addresses = gpu_reach(gpu, gpu->sampling.handler_memory, 2 * sizeof *addresses, ACCESS_READ);
    uint64_t address = addresses ? addresses[gpu->sampling.method == BY_SNAPSHOT] : 0;
    struct sample_buffers *buffers = gpu_reach(gpu, address, sizeof *buffers, ACCESS_WRITE);
    if (!buffers)
        return;
    uint64_t next = atomic_fetch_add(&buffers->next, 1), half = next >> HALF_SHIFT, index = next & INT64_MAX;
    if (index >= buffers->capacity)
        return;
    struct stored_sample *stored =
        gpu_reach(gpu, address + sizeof *buffers + (half * buffers->capacity + index) * sizeof *stored, sizeof *stored,
                  ACCESS_WRITE);
    if (!stored)
        return;
    *stored = encode(sample, gpu->sampling.method);
    if (atomic_fetch_add(&buffers->halves[half].written, 1) == buffers->halves[half].watermark)
        signal_raise(gpu, buffers->halves[half].signal, 0);
}

void trap_handler_sample_every(struct gpu *gpu, uint64_t cycles)
{
    gpu_power_up(gpu);
    shader_sample_every(gpu->shader, cycles, cycles ? store_sample : NULL);
}
