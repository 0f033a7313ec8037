/* The copy engine. Its queue pointers count bytes, and its packets do not straddle the end of the ring. */
#include "tests/vgpu/device/events.h"
#include "tests/vgpu/device/host.h"
#include "tests/vgpu/device/queue.h"

#include <string.h>

enum {
    OP_NOP = 0,
    OP_COPY = 1,
    OP_FENCE = 5,
    OP_TRAP = 6,
    OP_POLL = 8,
    OP_ATOMIC = 10,
    OP_FILL = 11,
    OP_TIMESTAMP = 13,
    OP_CACHE_CONTROL = 17
};
enum {
    COPY_LINEAR = 0,
    COPY_RECTANGLE = 4,
    TIMESTAMP_GLOBAL = 2,
    ATOMIC_ADD_64 = 47,
    POLL_EQUAL = 3,
    CACHES_OF_USER = 1
};
enum { BYTE_COUNT_BITS = 30 };

struct sdma_queue {
    struct queue queue;
    uint64_t position;
};

static uint32_t field(uint32_t dword, unsigned first, unsigned bits)
{
    return dword >> first & ((UINT64_C(1) << bits) - 1);
}

static uint64_t wide(const uint32_t *dwords)
{
    return (uint64_t)dwords[1] << 32 | dwords[0];
}

static bool copy_linear(struct gpu *gpu, const uint32_t *packet)
{
    return gpu_copy(gpu, wide(&packet[5]), wide(&packet[3]), field(packet[1], 0, BYTE_COUNT_BITS) + 1);
}

/* The widths of a rectangular copy's fields. The row pitch is at the top of its word. */
static const struct rectangle_bits {
    unsigned xy, z, pitch, slice_pitch;
} bits_until_gfx11 = {14, 11, 19, 28}, bits_of_gfx12 = {16, 14, 16, 32};

/* The element that starts a row on one side of a copy. A side is an address, x and y, z and pitch, and slice pitch. */
static uint64_t row_start(const struct rectangle_bits *bits, const uint32_t *side, uint32_t row, uint32_t slice)
{
    uint64_t x = field(side[2], 0, bits->xy);
    uint64_t y = field(side[2], 16, bits->xy) + row;
    uint64_t z = field(side[3], 0, bits->z) + slice;
    uint64_t pitch = field(side[3], 32 - bits->pitch, bits->pitch) + 1;
    uint64_t slice_pitch = (uint64_t)field(side[4], 0, bits->slice_pitch) + 1;
    return x + y * pitch + z * slice_pitch;
}

static bool copy_rectangle(struct gpu *gpu, const uint32_t *packet)
{
    const struct rectangle_bits *bits = gpu->chip->generation >= CHIP_GFX12 ? &bits_of_gfx12 : &bits_until_gfx11;
    const uint32_t *source = &packet[1];
    const uint32_t *target = &packet[6];
    uint64_t element_size = 1U << field(packet[0], 29, 3);
    uint64_t row_size = (field(packet[11], 0, bits->xy) + 1) * element_size;
    for (uint32_t slice = 0; slice <= field(packet[12], 0, bits->z); slice++) {
        for (uint32_t row = 0; row <= field(packet[11], 16, bits->xy); row++) {
            if (!gpu_copy(gpu, wide(target) + row_start(bits, target, row, slice) * element_size,
                          wide(source) + row_start(bits, source, row, slice) * element_size, row_size))
                return false;
        }
    }
    return true;
}

static bool fence(struct gpu *gpu, const uint32_t *packet)
{
    _Atomic uint32_t *target = gpu_reach(gpu, wide(&packet[1]), sizeof *target, ACCESS_WRITE);
    if (target)
        atomic_store(target, packet[3]);
    return target != NULL;
}

static bool trap(struct gpu *gpu, const uint32_t *packet)
{
    events_interrupt(gpu->events, packet[1]);
    return true;
}

static bool poll(struct gpu *gpu, const uint32_t *packet)
{
    bool polls_memory = field(packet[0], 31, 1);
    if (!polls_memory)
        return true; /* a flush of the host data path */
    if (field(packet[0], 28, 3) != POLL_EQUAL)
        host_stop("unknown SDMA poll condition (%08x)", packet[0]);
    _Atomic uint32_t *word = gpu_reach(gpu, wide(&packet[1]), sizeof *word, ACCESS_READ);
    return word && (atomic_load(word) & packet[4]) == packet[3];
}

static bool add(struct gpu *gpu, const uint32_t *packet)
{
    if (field(packet[0], 25, 7) != ATOMIC_ADD_64)
        host_stop("unknown SDMA atomic operation (%08x)", packet[0]);
    _Atomic uint64_t *target = gpu_reach(gpu, wide(&packet[1]), sizeof *target, ACCESS_WRITE);
    if (target)
        atomic_fetch_add(target, wide(&packet[3]));
    return target != NULL;
}

static bool fill(struct gpu *gpu, const uint32_t *packet)
{
    uint32_t count = field(packet[4], 0, BYTE_COUNT_BITS) / sizeof(uint32_t) + 1;
    uint32_t *target = gpu_reach(gpu, wide(&packet[1]), count * sizeof *target, ACCESS_WRITE);
    for (uint32_t i = 0; target && i < count; i++)
        target[i] = packet[3];
    return target != NULL;
}

static bool timestamp(struct gpu *gpu, const uint32_t *packet)
{
    uint64_t *target = gpu_reach(gpu, wide(&packet[1]), sizeof *target, ACCESS_WRITE);
    if (target)
        *target = gpu_ticks();
    return target != NULL;
}

static const struct operation {
    uint8_t code;
    uint8_t variant;
    uint8_t dwords;
    bool (*execute)(struct gpu *gpu, const uint32_t *packet); /* returns whether the packet is done */
} operations[] = {
    {OP_NOP, 0, 1, NULL},
    {OP_COPY, COPY_LINEAR, 7, copy_linear},
    {OP_COPY, COPY_RECTANGLE, 13, copy_rectangle},
    {OP_FENCE, 0, 4, fence},
    {OP_TRAP, 0, 2, trap},
    {OP_POLL, 0, 6, poll},
    {OP_ATOMIC, 0, 8, add},
    {OP_FILL, 0, 5, fill},
    {OP_TIMESTAMP, TIMESTAMP_GLOBAL, 3, timestamp},
    {OP_CACHE_CONTROL, CACHES_OF_USER, 5, NULL},
};

static const struct operation *operation_of(uint32_t header)
{
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
        if (operations[i].code == field(header, 0, 8) && operations[i].variant == field(header, 8, 8))
            return &operations[i];
    }
    host_stop("unknown SDMA packet (%08x)", header);
}

static bool advance(struct queue *queue, uint64_t *due)
{
    (void)due;
    struct sdma_queue *sdma = (struct sdma_queue *)queue;
    if (!queue_has_work(queue, sdma->position))
        return false;
    uint64_t offset = sdma->position & (queue->ring_size - 1);
    const uint32_t *packet = (const uint32_t *)(queue->ring + offset);
    const struct operation *operation = operation_of(packet[0]);
    uint64_t size = (operation->dwords + (operation->code == OP_NOP ? field(packet[0], 16, 14) : 0)) * sizeof *packet;
    if (offset + size > queue->ring_size)
        host_stop("an SDMA packet runs past the end of its ring (%08x)", packet[0]);
    if (operation->execute && !operation->execute(queue->gpu, packet))
        return false;
    sdma->position += size;
    atomic_store_explicit(queue->read_pointer, sdma->position, memory_order_release);
    return true;
}

const struct queue_engine sdma_engine = {.size = sizeof(struct sdma_queue), .advance = advance};
