/* The library may run on another HIP than it was built with, so what differs between them is declared here. */
#include "intercept/host/hip_shapes.h"

#include <limits.h>

enum { FIRST_OF_HIP_6 = 60000000 };

/* Of the driver's copies. HIP 6 gave the kinds of memory other numbers. */
struct driver_side {
    int memory_type;
    const void *host, *device, *array;
};

/* HIP_MEMCPY3D, whose numbers HIP 6 widened. */
#define DRIVER_3D(number)                                                                                              \
    struct {                                                                                                           \
        number from_place[4];                                                                                          \
        struct driver_side from;                                                                                       \
        number from_pitches[2], to_place[4];                                                                           \
        struct driver_side to;                                                                                         \
        number to_pitches[2], width, height, depth;                                                                    \
    }

static bool is_before_hip_6(const struct hip_call *call)
{
    static const struct binding *_Atomic bindings;
    hipError_t (*ask)(int *) = hip_call_sibling(call, &bindings, "hipRuntimeGetVersion");
    int version = 0;
    return ask && ask(&version) == hipSuccess && version < FIRST_OF_HIP_6;
}

static const void *address_of(const struct driver_side *side, bool is_old)
{
    enum { OLD_HOST = 0, OLD_ARRAY = 2, HOST = 1, ARRAY = 10 };
    if (side->memory_type == (is_old ? OLD_ARRAY : ARRAY))
        return NULL;
    return side->memory_type == (is_old ? OLD_HOST : HOST) ? side->host : side->device;
}

static void copied_by_driver(struct hip_call *call, const struct driver_side *to, const struct driver_side *from,
                             uint64_t bytes, bool is_old)
{
    hip_call_copied(call, address_of(to, is_old), address_of(from, is_old), bytes, hipMemcpyDefault);
}

void hip_shapes_driver_2d(struct hip_call *call, const void *shape)
{
    const struct {
        size_t from_place[2];
        struct driver_side from;
        size_t from_pitch, to_place[2];
        struct driver_side to;
        size_t to_pitch, width, height;
    } *copy = shape;
    _Static_assert(sizeof *copy == sizeof(hip_Memcpy2D), "the same in every HIP");
    copied_by_driver(call, &copy->to, &copy->from, copy->width * copy->height, is_before_hip_6(call));
}

void hip_shapes_driver_3d(struct hip_call *call, const void *shape)
{
    const DRIVER_3D(unsigned) *old = shape;
    const DRIVER_3D(size_t) *copy = shape;
    _Static_assert(sizeof *old == sizeof(HIP_MEMCPY3D) || sizeof *copy == sizeof(HIP_MEMCPY3D), "one of the two");
    if (is_before_hip_6(call))
        copied_by_driver(call, &old->to, &old->from, (uint64_t)old->width * old->height * old->depth, true);
    else
        copied_by_driver(call, &copy->to, &copy->from, copy->width * copy->height * copy->depth, false);
}

const void *hip_shapes_symbol(const struct hip_call *call, const void *symbol)
{
    static const struct binding *_Atomic bindings;
    hipError_t (*ask)(void **, const void *) = hip_call_sibling(call, &bindings, "hipGetSymbolAddress");
    void *address = NULL;
    return call->copy && ask && ask(&address, symbol) == hipSuccess ? address : NULL;
}

uint64_t hip_shapes_array(const hipChannelFormatDesc *element, hipExtent extent)
{
    uint64_t bytes = (uint64_t)(element->x + element->y + element->z + element->w) / CHAR_BIT;
    return bytes * extent.width * (extent.height ? extent.height : 1) * (extent.depth ? extent.depth : 1);
}

/* Where an array takes part, the width is in its elements. */
static uint64_t volume_of(const struct hip_call *call, const void *array, hipExtent extent)
{
    static const struct binding *_Atomic bindings;
    const uint64_t count = extent.width * extent.height * extent.depth;
    if (!array || count == 0)
        return count;
    hipError_t (*ask)(hipChannelFormatDesc *, const void *) = hip_call_sibling(call, &bindings, "hipGetChannelDesc");
    hipChannelFormatDesc element;
    return ask && ask(&element, array) == hipSuccess ? hip_shapes_array(&element, extent) : TRACE_UNKNOWN;
}

void hip_shapes_3d(struct hip_call *call, const void *shape)
{
    const hipMemcpy3DParms *copy = shape;
    hip_call_copied(call, copy->dstArray ? NULL : copy->dstPtr.ptr, copy->srcArray ? NULL : copy->srcPtr.ptr,
                    volume_of(call, copy->srcArray ? copy->srcArray : copy->dstArray, copy->extent), (int)copy->kind);
}

void hip_shapes_peer_3d(struct hip_call *call, const void *shape)
{
    const struct {
        struct {
            hipArray_t array;
            hipPos place;
            hipPitchedPtr memory;
            int device;
        } from, to;
        hipExtent extent;
    } *copy = shape;
    hip_shapes_3d(call, &(hipMemcpy3DParms){.srcArray = copy->from.array,
                                            .srcPtr = copy->from.memory,
                                            .dstArray = copy->to.array,
                                            .dstPtr = copy->to.memory,
                                            .extent = copy->extent,
                                            .kind = hipMemcpyDeviceToDevice});
}

uint64_t hip_shapes_sum(const size_t *sizes, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += sizes[i];
    return sum;
}
