#include "intercept/hsa/packet.h"

#include <sys/uio.h>
#include <unistd.h>

#include "common/memory.h"

enum { LDS_GRANULE = 512 };

/* How gfx1250 launches: the grid is made of clusters of workgroups. */
struct extended_dispatch {
    uint16_t header;
    uint8_t format;
    uint8_t setup;
    uint16_t workgroup_size[3];
    uint16_t reserved;
    uint32_t cluster_count_x;
    uint16_t cluster_count_y, cluster_count_z;
    uint8_t cluster_size[3];
    uint8_t hint;
    uint32_t private_segment_size;
    uint32_t group_segment_size;
    uint64_t kernel_object;
    uint64_t arguments;
    hsa_signal_t dependency;
    hsa_signal_t completion_signal;
};

/* Its commands lie in a buffer of their own. */
struct pm4_jump {
    uint32_t header_and_format, command;
    uint64_t address;
    uint32_t words : 20;
};

union any_packet {
    struct aql_packet plain;
    hsa_kernel_dispatch_packet_t dispatch;
    struct extended_dispatch extended;
    hsa_barrier_and_packet_t barrier;
    struct pm4_jump jump;
    struct marker marker;
};

_Static_assert(sizeof(union any_packet) == 64, "an AQL packet has 64 bytes");

static unsigned type_of(const struct aql_packet *packet)
{
    return (packet->header >> HSA_PACKET_HEADER_TYPE) & ((1U << HSA_PACKET_HEADER_WIDTH_TYPE) - 1);
}

static bool has_dependency(const hsa_barrier_and_packet_t *barrier)
{
    for (size_t i = 0; i < COUNT_OF(barrier->dep_signal); i++) {
        if (barrier->dep_signal[i].handle != 0)
            return true;
    }
    return false;
}

static enum packet_kind vendor_kind(const union any_packet *packet)
{
    switch ((enum vendor_format)packet->extended.format) {
    case FORMAT_EXTENDED_DISPATCH:
        return PACKET_DISPATCH;
    case FORMAT_VALUE_BARRIER:
        /* HIP records events with these on MI200 and later. Its one signal lies where a barrier has its first. */
        return packet->barrier.dep_signal[0].handle != 0 ? PACKET_MAY_WAIT : PACKET_PLAIN;
    case FORMAT_PM4:
    case FORMAT_MARKER:
        return PACKET_MAY_WAIT;
    default:
        return PACKET_UNKNOWN;
    }
}

enum packet_kind packet_kind(const struct aql_packet *packet)
{
    union any_packet any = {.plain = *packet};
    switch (type_of(packet)) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
        return PACKET_DISPATCH;
    case HSA_PACKET_TYPE_BARRIER_AND:
        return has_dependency(&any.barrier) ? PACKET_MAY_WAIT : PACKET_PLAIN;
    case HSA_PACKET_TYPE_BARRIER_OR:
        return PACKET_MAY_WAIT;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        return vendor_kind(&any);
    default:
        return PACKET_UNKNOWN;
    }
}

/* Whether they may wait for their queue's kernels, or set its registers for later ones. True also if they cannot be
 * read, since the memory may be the GPU's alone. */
static bool may_need_their_queue(struct pm4_jump jump)
{
    enum { INDIRECT_BUFFER = 0x3F, EVENT_WRITE = 0x46, RELEASE_MEM = 0x49, SET_SH_REG = 0x76, COUNT_MASK = 0x3FFF };
    for (uint64_t word = 0; word < jump.words;) {
        uint32_t head = 0;
        struct iovec from = {(uint32_t *)(uintptr_t)jump.address + word, sizeof head};
        if (process_vm_readv(getpid(), &(struct iovec){&head, sizeof head}, 1, &from, 1, 0) < 0)
            return true;
        uint8_t opcode = (uint8_t)(head >> 8);
        if (opcode == EVENT_WRITE || opcode == RELEASE_MEM || opcode == SET_SH_REG || opcode == INDIRECT_BUFFER)
            return true;
        /* The largest count stands for a command of one word. */
        word += (((head >> 16) + 1) & COUNT_MASK) + 1;
    }
    return false;
}

bool packet_is_movable(const struct aql_packet *packet)
{
    union any_packet any = {.plain = *packet};
    if (type_of(packet) != HSA_PACKET_TYPE_VENDOR_SPECIFIC)
        return type_of(packet) == HSA_PACKET_TYPE_BARRIER_AND || type_of(packet) == HSA_PACKET_TYPE_BARRIER_OR;
    return any.extended.format == FORMAT_VALUE_BARRIER ||
           (any.extended.format == FORMAT_PM4 && !may_need_their_queue(any.jump));
}

static void set_grid(struct submission *dispatch, const uint64_t sizes[3])
{
    dispatch->grid_size = sizes[0] * sizes[1] * sizes[2];
    for (size_t axis = 0; axis < COUNT_OF(dispatch->grid); axis++)
        dispatch->grid[axis] = sizes[axis] <= UINT32_MAX ? (uint32_t)sizes[axis] : 0;
}

hsa_signal_t packet_read_dispatch(const struct aql_packet *packet, struct submission *dispatch)
{
    /* Both forms have the workgroup, the segment sizes, the object and the signal in the same places. */
    union any_packet any = {.plain = *packet};
    const hsa_kernel_dispatch_packet_t *common = &any.dispatch;
    dispatch->workgroup[0] = common->workgroup_size_x;
    dispatch->workgroup[1] = common->workgroup_size_y;
    dispatch->workgroup[2] = common->workgroup_size_z;
    dispatch->workgroup_size = (uint32_t)common->workgroup_size_x * common->workgroup_size_y * common->workgroup_size_z;
    dispatch->lds_bytes = (common->group_segment_size + LDS_GRANULE - 1) / LDS_GRANULE * LDS_GRANULE;
    dispatch->scratch_bytes = common->private_segment_size;
    dispatch->object = common->kernel_object;
    dispatch->signal = common->completion_signal.handle;
    if (type_of(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
        set_grid(dispatch, (uint64_t[]){common->grid_size_x, common->grid_size_y, common->grid_size_z});
        return (hsa_signal_t){0};
    }
    const struct extended_dispatch *extended = &any.extended;
    uint64_t sizes[] = {extended->cluster_count_x, extended->cluster_count_y, extended->cluster_count_z};
    for (size_t axis = 0; axis < COUNT_OF(sizes); axis++)
        sizes[axis] *= (uint64_t)extended->cluster_size[axis] * extended->workgroup_size[axis];
    set_grid(dispatch, sizes);
    return extended->dependency;
}

uint64_t packet_arguments(const struct aql_packet *packet)
{
    return (union any_packet){.plain = *packet}.extended.arguments;
}

struct aql_packet barrier_packet(hsa_signal_t dependency, hsa_signal_t completion, bool after_earlier)
{
    union any_packet any = {
        .barrier = {
            .header = HSA_PACKET_TYPE_BARRIER_AND << HSA_PACKET_HEADER_TYPE | (after_earlier ? HEADER_BARRIER_BIT : 0),
            .dep_signal = {dependency},
            .completion_signal = completion,
        }};
    return any.plain;
}

struct aql_packet marker_packet(struct marker marker)
{
    marker.format = FORMAT_MARKER;
    return (union any_packet){.marker = marker}.plain;
}

struct marker marker_in(const struct aql_packet *packet)
{
    struct marker marker = (union any_packet){.plain = *packet}.marker;
    bool is_marker = type_of(packet) == HSA_PACKET_TYPE_VENDOR_SPECIFIC && marker.format == FORMAT_MARKER;
    return is_marker ? marker : (struct marker){0};
}
