/* The packet processor of an AQL queue. */
#include "tests/vgpu/device/counters.h"
#include "tests/vgpu/device/host.h"
#include "tests/vgpu/device/kernel_names.h"
#include "tests/vgpu/device/pm4.h"
#include "tests/vgpu/device/queue.h"
#include "tests/vgpu/device/runtime_kernels.h"
#include "tests/vgpu/device/signals.h"
#include "tests/vgpu/shader/shader.h"

#include <errno.h>
#include <fcntl.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KERNELS_IN_FLIGHT = 8, BARRIER_DEPENDENCIES = 5, WAVE32 = 32, WAVE64 = 64 };

/* What a queue leaves in its inactive signal to say why it has stopped. */
#define ERROR_NO_SCRATCH INT64_C(0x1)
#define ERROR_BAD_DISPATCH INT64_C(0x2)
#define ERROR_BAD_PACKET INT64_C(0x20)
#define ERROR_FOR_WAVE32 INT64_C(0x400) /* with ERROR_NO_SCRATCH */
#define ERROR_TRAP INT64_C(0x80000000)

struct barrier_value_packet {
    uint16_t header;
    uint8_t format;
    uint64_t signal;
    int64_t value;
    int64_t mask;
    uint32_t condition;
};

union packet {
    uint16_t header;
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
    struct barrier_value_packet barrier_value;
    struct aql_pm4_packet pm4;
};

struct flight {
    union packet packet;
    uint64_t index;
    struct kernel_size size;
    uint64_t began_ns;
    uint64_t least_ns;
    bool executing;
    struct shader_run *run;
};

struct aql_queue {
    struct queue queue;
    uint64_t next; /* the packet to launch */
    bool broken;

    /* Of a barrier that is waiting. */
    uint64_t barrier_began;
    unsigned dependencies_met;

    struct flight flights[KERNELS_IN_FLIGHT];
    unsigned oldest;
    unsigned in_flight;
};

static uint64_t descriptor_address(const struct aql_queue *aql)
{
    return aql->queue.read_pointer_address - offsetof(amd_queue_t, read_dispatch_id);
}

static const amd_queue_t *descriptor(const struct aql_queue *aql)
{
    return (const amd_queue_t *)((const char *)aql->queue.read_pointer - offsetof(amd_queue_t, read_dispatch_id));
}

static uint64_t slot_offset(const struct aql_queue *aql, uint64_t index)
{
    return index * sizeof(union packet) & (aql->queue.ring_size - 1);
}

static _Atomic uint16_t *slot_header(const struct aql_queue *aql, uint64_t index)
{
    return (_Atomic uint16_t *)(aql->queue.ring + slot_offset(aql, index));
}

static struct flight *flight_at(struct aql_queue *aql, unsigned age)
{
    return &aql->flights[(aql->oldest + age) % KERNELS_IN_FLIGHT];
}

static void break_queue(struct aql_queue *aql, int64_t error)
{
    if (aql->queue.gpu->sampling.method)
        host_stop("a queue's error cannot reach a runtime that samples");
    aql->broken = true;
    signal_raise(aql->queue.gpu, descriptor(aql)->queue_inactive_signal.handle, error);
}

/* Hands the packet's slot back and completes its signal. The read pointer passes no kernel that still runs. */
static void retire(struct aql_queue *aql, uint64_t index, const union packet *packet, uint64_t began)
{
    uint64_t signal = packet->dispatch.completion_signal.handle;
    bool timed = signal && descriptor(aql)->queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING;
    struct timestamps timestamps = {0};
    if (timed) {
        timestamps.end = gpu_ticks();
        timestamps.start = began ? began : timestamps.end;
    }
    atomic_store_explicit(slot_header(aql, index), HSA_PACKET_TYPE_INVALID, memory_order_relaxed);
    uint64_t read = aql->in_flight ? flight_at(aql, 0)->index : aql->next;
    atomic_store_explicit(aql->queue.read_pointer, read, memory_order_release);
    signal_complete(aql->queue.gpu, signal, timed ? &timestamps : NULL);
}

/* On RDNA the kernel's descriptor chooses. */
static unsigned wave_size_of(struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch)
{
    enum { PROPERTIES_OFFSET = 56, PROPERTY_WAVE32 = 1 << 10 };
    if (gpu->chip->generation == CHIP_GFX9)
        return WAVE64;
    const uint16_t *properties =
        gpu_reach(gpu, dispatch->kernel_object + PROPERTIES_OFFSET, sizeof *properties, ACCESS_READ);
    return properties && *properties & PROPERTY_WAVE32 ? WAVE32 : WAVE64;
}

/* Along each axis there are whole workgroups, and then perhaps one that the grid cuts short. */
static uint64_t waves_of(const hsa_kernel_dispatch_packet_t *dispatch, unsigned wave_size)
{
    enum { AXES = 3 };
    const uint32_t grid[AXES] = {dispatch->grid_size_x, dispatch->grid_size_y, dispatch->grid_size_z};
    const uint32_t group[AXES] = {dispatch->workgroup_size_x, dispatch->workgroup_size_y, dispatch->workgroup_size_z};
    uint64_t waves = 0;
    for (unsigned cut_axes = 0; cut_axes < 1 << AXES; cut_axes++) {
        uint64_t groups = 1;
        uint64_t items = 1;
        for (unsigned axis = 0; axis < AXES; axis++) {
            uint32_t whole = group[axis] ? group[axis] : 1;
            groups *= cut_axes >> axis & 1 ? 1 : grid[axis] / whole;
            items *= cut_axes >> axis & 1 ? grid[axis] % whole : whole;
        }
        waves += groups * ((items + wave_size - 1) / wave_size);
    }
    return waves;
}

/* ROCm 7 insists on this bit from MI300's firmware, which lets it take scratch memory back at any time. That is safe
 * here, as the interpreter holds a running kernel's stack itself. Older headers call the word reserved. */
static void offer_scratch_reclaim(struct aql_queue *aql)
{
    enum { CAN_RECLAIM_SCRATCH = 1 };
    _Atomic uint32_t *capabilities =
        gpu_reach(aql->queue.gpu, descriptor_address(aql) + sizeof(hsa_queue_t), sizeof *capabilities, ACCESS_WRITE);
    if (capabilities)
        atomic_fetch_or(capabilities, CAN_RECLAIM_SCRATCH);
}

/* If the queue's scratch memory is too small for the kernel, the queue stops until the runtime has enlarged it. The
 * runtime looks for the packet at the read pointer, so earlier kernels must have ended. */
static bool has_scratch_for(struct aql_queue *aql, const hsa_kernel_dispatch_packet_t *dispatch)
{
    enum { WAVE_BYTES_SHIFT = 12, GFX9_UNIT = 1024, RDNA_UNIT = 256 };
    struct gpu *gpu = aql->queue.gpu;
    uint64_t inactive = descriptor(aql)->queue_inactive_signal.handle;
    int64_t error;
    if (dispatch->private_segment_size == 0)
        return true;
    if (!signal_load(gpu, inactive, &error) || error != 0)
        return false;
    uint32_t unit = gpu->chip->generation == CHIP_GFX9 ? GFX9_UNIT : RDNA_UNIT;
    uint32_t wave_bytes = (descriptor(aql)->compute_tmpring_size >> WAVE_BYTES_SHIFT) * unit;
    unsigned lanes = wave_size_of(gpu, dispatch);
    if (dispatch->private_segment_size <= wave_bytes / lanes)
        return true;
    if (aql->in_flight)
        return false;
    offer_scratch_reclaim(aql);
    signal_raise(gpu, inactive, ERROR_NO_SCRATCH | (lanes == WAVE32 ? ERROR_FOR_WAVE32 : 0));
    return false;
}

/* The file is opened each time, because the program may close any descriptor. One write keeps a line whole. */
static void log_dispatch(const struct aql_queue *aql, const struct flight *flight)
{
    struct gpu *gpu = aql->queue.gpu;
    uint64_t kernel_object = flight->packet.dispatch.kernel_object;
    const char *name = kernel_name(gpu, kernel_object);
    const char *origin = !name ? "hsa" : kernel_belongs_to_runtime(gpu, kernel_object) ? "hip" : "program";
    char *line;
    int length = asprintf(&line, "%d %u %u %" PRIu64 " %s %s\n", getpid(), gpu->index, aql->queue.id, flight->size.grid,
                          origin, name ? name : "-");
    int file = open(gpu->setup->dispatch_log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (length < 0 || file < 0 || write(file, line, length) != length)
        host_stop("cannot write %s: %s", gpu->setup->dispatch_log, strerror(errno));
    close(file);
    free(line);
}

static void launch_kernel(struct aql_queue *aql, const union packet *packet)
{
    struct gpu *gpu = aql->queue.gpu;
    const struct setup *setup = gpu->setup;
    const hsa_kernel_dispatch_packet_t *dispatch = &packet->dispatch;
    bool altered =
        (setup->skip_kernels || setup->kernel_ns) && !kernel_belongs_to_runtime(gpu, dispatch->kernel_object);

    struct flight *flight = flight_at(aql, aql->in_flight++);
    flight->packet = *packet;
    flight->index = aql->next++;
    flight->size.grid = (uint64_t)dispatch->grid_size_x * dispatch->grid_size_y * dispatch->grid_size_z;
    flight->size.waves = gpu->shader ? 0 : waves_of(dispatch, wave_size_of(gpu, dispatch));
    flight->least_ns = altered ? setup->kernel_ns : 0;
    flight->began_ns = dispatch->completion_signal.handle || flight->least_ns ? host_now() : 0;
    flight->executing = !(altered && setup->skip_kernels);
    counters_kernel_began(gpu->counters, &flight->size);
    if (*setup->dispatch_log)
        log_dispatch(aql, flight);
    /* Emptying the caches before each run of a replay would take most of a test's time. */
    if (!counters_are_running(gpu->counters) && runtime_kernel_is_long_fill(gpu, dispatch))
        flight->executing = !runtime_kernel_step(gpu, dispatch);
    if (!flight->executing) {
        if (gpu->model)
            model_skip_dispatch(gpu->model, packet);
        return;
    }
    if (!gpu->shader)
        return;
    if (!flight->run)
        flight->run = shader_run_create(gpu->shader);
    if (!flight->run)
        host_stop("out of memory");
    shader_run_start(flight->run, &(struct shader_dispatch){
                                      .packet = packet,
                                      .packet_address = aql->queue.ring_address + slot_offset(aql, flight->index),
                                      .queue_address = descriptor_address(aql),
                                      .dispatch_id = flight->index,
                                      .packet_slot = slot_offset(aql, flight->index) / sizeof *packet,
                                      .doorbell = aql->queue.id});
}

static void report_failure(struct aql_queue *aql, const struct flight *flight, enum shader_status status)
{
    struct gpu *gpu = aql->queue.gpu;
    const struct shader_failure *failure = shader_run_failure(flight->run);
    if (status == SHADER_MEMORY_FAULT) {
        gpu_fault(gpu, failure->address, failure->writing ? ACCESS_WRITE : ACCESS_READ);
        return;
    }
    const char *name = kernel_name(gpu, flight->packet.dispatch.kernel_object);
    if (!name)
        name = "a kernel without a name";
    if (status == SHADER_UNKNOWN_INSTRUCTION)
        host_stop("%s, in %s", failure->text, name);
    host_say("%s, in %s", failure->text, name);
    break_queue(aql, status == SHADER_TRAP ? ERROR_TRAP : ERROR_BAD_DISPATCH);
}

static bool execute_kernels(struct aql_queue *aql)
{
    bool worked = false;
    for (unsigned age = 0; age < aql->in_flight; age++) {
        struct flight *flight = flight_at(aql, age);
        if (!flight->executing)
            continue;
        worked = true;
        if (!aql->queue.gpu->shader) {
            flight->executing = !runtime_kernel_step(aql->queue.gpu, &flight->packet.dispatch);
            continue;
        }
        enum shader_status status = shader_run_step(flight->run, SHADER_USUAL_BUDGET);
        if (status == SHADER_DONE) {
            flight->executing = false;
        } else if (status != SHADER_RUNNING) {
            report_failure(aql, flight, status);
            break;
        }
    }
    return worked;
}

/* Kernels of one queue overlap, but they end in order. */
static bool retire_kernel(struct aql_queue *aql, uint64_t *due)
{
    const struct flight *flight = flight_at(aql, 0);
    if (!aql->in_flight || flight->executing)
        return false;
    uint64_t end = flight->began_ns + flight->least_ns;
    if (flight->least_ns && host_now() < end) {
        *due = end < *due ? end : *due;
        return false;
    }
    aql->oldest++;
    aql->in_flight--;
    counters_kernel_ended(aql->queue.gpu->counters, &flight->size);
    retire(aql, flight->index, &flight->packet, flight->began_ns / GPU_TICK_NS);
    return true;
}

/* A dependency that has been seen at 0 stays met, whatever becomes of its signal. */
static bool dependencies_are_met(struct aql_queue *aql, const hsa_barrier_and_packet_t *barrier, bool any)
{
    unsigned named = 0;
    for (unsigned i = 0; i < BARRIER_DEPENDENCIES; i++) {
        uint64_t handle = barrier->dep_signal[i].handle;
        int64_t value;
        if (!handle)
            continue;
        named |= 1U << i;
        if (!(aql->dependencies_met >> i & 1) && signal_load(aql->queue.gpu, handle, &value) && value == 0)
            aql->dependencies_met |= 1U << i;
    }
    return any ? aql->dependencies_met != 0 : aql->dependencies_met == named;
}

static bool value_is_reached(struct aql_queue *aql, const struct barrier_value_packet *barrier)
{
    int64_t value;
    if (!barrier->signal)
        return true;
    if (!signal_load(aql->queue.gpu, barrier->signal, &value))
        return false;
    value &= barrier->mask;
    switch (barrier->condition) {
    case HSA_SIGNAL_CONDITION_EQ:
        return value == barrier->value;
    case HSA_SIGNAL_CONDITION_NE:
        return value != barrier->value;
    case HSA_SIGNAL_CONDITION_LT:
        return value < barrier->value;
    default:
        return value >= barrier->value;
    }
}

/* Tries a packet that is not a kernel, and returns whether it is done. */
static bool try_packet(struct aql_queue *aql, const union packet *packet, hsa_packet_type_t type)
{
    if (type == HSA_PACKET_TYPE_BARRIER_AND || type == HSA_PACKET_TYPE_BARRIER_OR)
        return dependencies_are_met(aql, &packet->barrier, type == HSA_PACKET_TYPE_BARRIER_OR);
    if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet->barrier_value.format == AQL_FORMAT_BARRIER_VALUE)
        return value_is_reached(aql, &packet->barrier_value);
    if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet->pm4.format == AQL_FORMAT_PM4) {
        if (aql->in_flight && pm4_waits_for_kernels(aql->queue.gpu, &packet->pm4))
            return false;
        pm4_execute(aql->queue.gpu, &packet->pm4);
        return !aql->queue.gpu->faulted;
    }
    host_say("unknown AQL packet of type %u, format %u", type, packet->barrier_value.format);
    break_queue(aql, ERROR_BAD_PACKET);
    return false;
}

static bool launch_packet(struct aql_queue *aql)
{
    if (!queue_has_work(&aql->queue, aql->next))
        return false;
    _Atomic uint16_t *slot = slot_header(aql, aql->next);
    uint16_t header = atomic_load_explicit(slot, memory_order_acquire);
    hsa_packet_type_t type = (uint8_t)header;
    if (type == HSA_PACKET_TYPE_INVALID || (aql->in_flight && header >> HSA_PACKET_HEADER_BARRIER & 1))
        return false;
    /* A producer that has reserved a slot of the next lap waits for the kernel that still holds it. */
    if (aql->in_flight && slot == slot_header(aql, flight_at(aql, 0)->index))
        return false;

    union packet packet;
    memcpy(&packet, (const void *)slot, sizeof packet);
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
        if (aql->in_flight == KERNELS_IN_FLIGHT || !has_scratch_for(aql, &packet.dispatch))
            return false;
        launch_kernel(aql, &packet);
        return true;
    }
    if (!try_packet(aql, &packet, type)) {
        if (!aql->barrier_began)
            aql->barrier_began = gpu_ticks();
        return false;
    }
    retire(aql, aql->next++, &packet, aql->barrier_began);
    aql->barrier_began = 0;
    aql->dependencies_met = 0;
    return true;
}

/* One packet a turn, and a kernel never ends in the turn that began it, so even empty kernels meet other queues'. */
static bool advance(struct queue *queue, uint64_t *due)
{
    struct aql_queue *aql = (struct aql_queue *)queue;
    if (aql->broken)
        return false;
    bool worked = execute_kernels(aql);
    if (aql->broken || queue->gpu->faulted)
        return false;
    worked |= retire_kernel(aql, due);
    return launch_packet(aql) || worked;
}

static void release(struct queue *queue)
{
    struct aql_queue *aql = (struct aql_queue *)queue;
    for (unsigned age = 0; age < KERNELS_IN_FLIGHT; age++) {
        struct flight *flight = flight_at(aql, age);
        if (age < aql->in_flight)
            counters_kernel_ended(queue->gpu->counters, &flight->size);
        if (flight->run)
            shader_run_destroy(flight->run);
    }
}

const struct queue_engine aql_engine = {.size = sizeof(struct aql_queue), .advance = advance, .release = release};
