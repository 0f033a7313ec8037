/* An AQL kernel dispatch packet, and the limits that the chip sets for it. */
#pragma once

#include "tests/vgpu/shader/architecture.h"

#include <stdint.h>

enum { DIMENSIONS = 3, GROUP_SIZE_LIMIT = 1024, LDS_BYTES_LIMIT = 160 << 10, PACKET_DIMENSIONS_MASK = 3 };

struct dispatch_packet {
    uint16_t header;
    uint16_t setup;
    uint16_t group_size[DIMENSIONS];
    uint16_t reserved;
    uint32_t grid_size[DIMENSIONS]; /* in work-items */
    uint32_t private_bytes;
    uint32_t lds_bytes;
    uint64_t kernel_object;
    uint64_t arguments;
    uint64_t reserved_too;
    uint64_t completion_signal;
};

/* Of a compute unit, all of which one workgroup may take. */
static inline unsigned lds_capacity(enum shader_architecture architecture)
{
    return architecture == SHADER_GFX950 ? LDS_BYTES_LIMIT : 64 << 10;
}

/* Never 0. */
static inline unsigned packet_group_size(const struct dispatch_packet *packet, unsigned axis)
{
    return packet->group_size[axis] > 0 ? packet->group_size[axis] : 1;
}

static inline unsigned packet_grid_size(const struct dispatch_packet *packet, unsigned axis)
{
    const unsigned dimensions = packet->setup & PACKET_DIMENSIONS_MASK;
    return axis > 0 && axis >= dimensions && packet->grid_size[axis] == 0 ? 1 : packet->grid_size[axis];
}
