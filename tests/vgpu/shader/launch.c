/* Reads a kernel's descriptor, and gives its waves the registers that the AMDHSA calling convention promises. */
#include "tests/vgpu/shader/numbers.h"
#include "tests/vgpu/shader/vector_memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* The older amd_kernel_code_t, which the HSA runtime's own kernels have, agrees in the fields that matter. */
struct kernel_descriptor {
    uint8_t sizes[16];
    int64_t entry_offset;
    uint8_t reserved[24];
    uint32_t resources;      /* COMPUTE_PGM_RSRC1 */
    uint32_t more_resources; /* COMPUTE_PGM_RSRC2 */
    uint16_t properties;
    uint16_t preload; /* which words of the arguments are to be in registers from the start */
    uint8_t reserved_too[4];
};

enum {
    REGISTER_GRANULES_WIDTH = 6,
    FLOAT_MODE_SHIFT = 12,
    FLOAT_MODE_WIDTH = 8,

    WANTS_WAVE_OFFSET = 1 << 0,
    USER_REGISTERS_SHIFT = 1,
    USER_REGISTERS_WIDTH = 5,
    WANTS_GROUP_ID_X = 1 << 7,
    WANTS_GROUP_INFO = 1 << 10,
    ITEM_ID_AXES_SHIFT = 11,

    USES_DYNAMIC_STACK = 1 << 11,
    PRELOAD_LENGTH_WIDTH = 7,
    PRELOAD_FALLBACK_BYTES = 256, /* code at the entry, for firmware that cannot preload */
    PACKED_ID_WIDTH = 10,
    LDS_GRANULES = 128,
    STACK_GRANULE = 16,
    DYNAMIC_STACK_BYTES = 16 << 10,
    STACK_BYTES_LIMIT = 128 << 10,
};

#define FIRST_WAVE_OF_GROUP (UINT32_C(1) << 31)

static bool measure_grid(struct shader_run *run)
{
    struct launch *launch = &run->launch;
    const struct dispatch_packet *packet = &launch->packet;
    const unsigned capacity = lds_capacity(run->shader->architecture);
    uint64_t work_items = 1;
    launch->group_count = 1;
    for (unsigned axis = 0; axis < DIMENSIONS; axis++) {
        launch->group_size[axis] = packet_group_size(packet, axis);
        launch->grid_size[axis] = packet_grid_size(packet, axis);
        launch->group_counts[axis] = howmany((uint64_t)launch->grid_size[axis], launch->group_size[axis]);
        launch->group_count *= launch->group_counts[axis];
        work_items *= launch->group_size[axis];
    }
    if (work_items > GROUP_SIZE_LIMIT || packet->lds_bytes > capacity || packet->private_bytes > STACK_BYTES_LIMIT) {
        run_fail(run, SHADER_BAD_DISPATCH,
                 "the chip cannot run workgroups of %llu work-items with %u bytes of LDS and %u of stack",
                 (unsigned long long)work_items, packet->lds_bytes, packet->private_bytes);
        return false;
    }
    launch->kernel.waves_per_group = howmany(work_items, WAVE_SIZE);
    launch->kernel.lds_bytes = roundup(packet->lds_bytes, capacity / LDS_GRANULES);
    return true;
}

/* Returns how many registers the offers took. */
static unsigned offer_user_registers(struct launch *launch, unsigned properties)
{
    /* In the order of the bits by which a kernel asks for them. */
    const struct {
        unsigned registers;
        uint64_t value;
    } offers[] = {
        {4, BUFFER_IS_SWIZZLED}, /* the stack's buffer descriptor */
        {2, launch->dispatch.packet_address},
        {2, launch->dispatch.queue_address},
        {2, launch->packet.arguments},
        {2, launch->dispatch.dispatch_id},
        {2, 0}, /* the base of flat scratch */
        {1, launch->stack_bytes},
    };
    unsigned next = 0;
    for (unsigned index = 0; index < LENGTH(offers); index++) {
        if (properties >> index & 1) {
            memcpy(&launch->user_registers[next], &offers[index].value, sizeof offers[index].value);
            next += offers[index].registers;
        }
    }
    return next;
}

static bool read_memory(struct shader_run *run, uint64_t address, void *destination, size_t bytes)
{
    const struct shader_mapping *mapping = shader_find_mapping(run->shader, address, bytes, false);
    if (mapping)
        memcpy(destination, mapping_host(mapping, address), bytes);
    else
        run_fault(run, address, false);
    return mapping != NULL;
}

static bool prepare_user_registers(struct shader_run *run, const struct kernel_descriptor *descriptor)
{
    struct launch *launch = &run->launch;
    const unsigned taken = offer_user_registers(launch, descriptor->properties);
    const unsigned words = bit_field(descriptor->preload, 0, PRELOAD_LENGTH_WIDTH);
    if (run->shader->architecture == SHADER_GFX908 || words == 0 || taken + words > USER_REGISTER_LIMIT)
        return true;
    launch->entry += PRELOAD_FALLBACK_BYTES;
    const uint64_t first = launch->packet.arguments + (descriptor->preload >> PRELOAD_LENGTH_WIDTH) * sizeof(uint32_t);
    return read_memory(run, first, &launch->user_registers[taken], words * sizeof(uint32_t));
}

bool launch_prepare(struct shader_run *run)
{
    struct launch *launch = &run->launch;
    struct shader *shader = run->shader;
    struct kernel_descriptor descriptor;
    const uint64_t address = launch->packet.kernel_object;
    if (!read_memory(run, address, &descriptor, sizeof descriptor) || !measure_grid(run))
        return false;

    launch->entry = address + descriptor.entry_offset;
    launch->resources = descriptor.resources;
    launch->more_resources = descriptor.more_resources;
    launch->stack_bytes = roundup(launch->packet.private_bytes, STACK_GRANULE);
    if (descriptor.properties & USES_DYNAMIC_STACK)
        launch->stack_bytes = MAX(launch->stack_bytes, DYNAMIC_STACK_BYTES);
    launch->kernel.vector_registers = (bit_field(descriptor.resources, 0, REGISTER_GRANULES_WIDTH) + 1) *
                                      (shader->architecture == SHADER_GFX908 ? 4 : 8);
    if (shader->model)
        model_begin_dispatch(shader->model, &run->account, &launch->kernel);
    return prepare_user_registers(run, &descriptor);
}

static void set_system_registers(struct wave *wave, const struct launch *launch, const uint32_t *group_id,
                                 bool is_first)
{
    unsigned next = bit_field(launch->more_resources, USER_REGISTERS_SHIFT, USER_REGISTERS_WIDTH);
    for (unsigned axis = 0; axis < DIMENSIONS; axis++)
        if (launch->more_resources & WANTS_GROUP_ID_X << axis)
            wave->scalars[next++] = group_id[axis];
    if (launch->more_resources & WANTS_GROUP_INFO)
        wave->scalars[next++] = (is_first ? FIRST_WAVE_OF_GROUP : 0) | wave->group->wave_count;
    if (launch->more_resources & WANTS_WAVE_OFFSET)
        wave->scalars[next] = 0;
}

static void set_item_ids(struct wave *wave, const struct launch *launch, const uint32_t *size, unsigned first_item)
{
    uint32_t *x = wave_vector(wave, 0);
    const unsigned more_axes = bit_field(launch->more_resources, ITEM_ID_AXES_SHIFT, 2);
    if (more_axes == 0 && size[1] * size[2] == 1) {
        for (unsigned lane = 0; lane < WAVE_SIZE; lane++)
            x[lane] = first_item + lane;
        return;
    }

    const bool packs = wave->shader->architecture != SHADER_GFX908;
    uint32_t id[DIMENSIONS] = {first_item % size[0], first_item / size[0] % size[1], first_item / size[0] / size[1]};
    FOR_LANES (lane, wave_exec(wave)) {
        x[lane] = id[0];
        for (unsigned axis = 1; axis < DIMENSIONS && axis <= more_axes; axis++) {
            if (packs)
                x[lane] |= id[axis] << axis * PACKED_ID_WIDTH;
            else
                wave_vector(wave, axis)[lane] = id[axis];
        }
        for (unsigned axis = 0; axis < DIMENSIONS && ++id[axis] == size[axis]; axis++)
            id[axis] = 0;
    }
}

static struct wave *provide_wave(struct workgroup *group, unsigned index, size_t stack_bytes)
{
    if (!group->waves[index])
        group->waves[index] = calloc(1, sizeof(struct wave));
    struct wave *wave = group->waves[index];
    if (wave && wave->stacks.capacity < stack_bytes) {
        free(wave->stacks.bytes);
        wave->stacks.bytes = calloc(1, stack_bytes);
        wave->stacks.capacity = wave->stacks.bytes ? stack_bytes : 0;
    }
    return wave && wave->stacks.capacity >= stack_bytes ? wave : NULL;
}

static void reset_wave(struct wave *wave, struct workgroup *group, unsigned lanes)
{
    const struct launch *launch = &group->run->launch;
    wave->shader = group->run->shader;
    wave->group = group;
    wave->state = WAVE_READY;
    wave->pc = launch->entry;
    wave->fetched_block = wave->issue_steps = wave->wait_steps = wave->unseen_wait_steps = wave->awaited_round = 0;
    wave->mode = bit_field(launch->resources, FLOAT_MODE_SHIFT, FLOAT_MODE_WIDTH);
    wave_set_pair(wave, REGISTER_EXEC, low_ones(lanes));
    memcpy(wave->scalars, launch->user_registers, sizeof launch->user_registers);
}

bool launch_group(struct shader_run *run, struct workgroup *group, uint64_t index)
{
    const struct launch *launch = &run->launch;
    uint32_t id[DIMENSIONS];
    uint32_t size[DIMENSIONS];
    unsigned work_items = 1;
    uint64_t rest = index;
    for (unsigned axis = 0; axis < DIMENSIONS; axis++) {
        id[axis] = rest % launch->group_counts[axis];
        rest /= launch->group_counts[axis];
        size[axis] = MIN(launch->group_size[axis], launch->grid_size[axis] - id[axis] * launch->group_size[axis]);
        work_items *= size[axis];
    }

    group->run = run;
    group->wave_count = group->waves_alive = howmany(work_items, WAVE_SIZE);
    group->waves_at_barrier = 0;
    if (run->shader->model)
        model_begin_group(&run->account, index, work_items, &group->place);
    else
        group->place.engine = &run->shader->unmodelled;

    for (unsigned number = 0; number < group->wave_count; number++) {
        struct wave *wave = provide_wave(group, number, (size_t)launch->stack_bytes * WAVE_SIZE);
        if (!wave) {
            run_fail(run, SHADER_BAD_DISPATCH, "no host memory for a wave");
            return false;
        }
        reset_wave(wave, group, work_items - number * WAVE_SIZE);
        wave->serial = index * launch->kernel.waves_per_group + number;
        set_system_registers(wave, launch, id, number == 0);
        set_item_ids(wave, launch, size, number * WAVE_SIZE);
    }
    return true;
}
