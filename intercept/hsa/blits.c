#include "intercept/hsa/blits.h"

#include <string.h>

#include "intercept/host/trace.h"
#include "record/fields.h"

/* The kernels' arguments, in each of their forms. */
union blit_arguments {
    struct {
        uint64_t from, to, bytes;
        uint32_t remainder, unit;
        uint64_t end;
    } linear;
    struct {
        uint64_t from, to, from_offset, to_offset, words_and_one;
        uint32_t remainder;
    } linear_before_6_1;
    struct {
        uint64_t from, to, padding[2], from_pitches[4], to_pitches[4];
        uint64_t width, height, depth, unit;
    } rectangle;
};

/* Both forms have one name, so the numbers must be seen to fit together. */
static uint64_t linear_bytes(const union blit_arguments *with)
{
    if (with->linear.end + with->linear.remainder == with->linear.to + with->linear.bytes)
        return with->linear.bytes;
    const uint64_t words = with->linear_before_6_1.words_and_one - 1, remainder = with->linear_before_6_1.remainder;
    return words < with->linear.to / sizeof(uint32_t) && remainder < sizeof(uint32_t)
               ? words * sizeof(uint32_t) + remainder
               : TRACE_UNKNOWN;
}

struct blit blit_read(const char *kernel, struct kernel_arguments arguments)
{
    /* The host has just written them, so it can read them. */
    union blit_arguments with = {0};
    if (arguments.address != 0)
        memcpy(&with, (const void *)(uintptr_t)arguments.address,
               arguments.bytes < sizeof with ? arguments.bytes : sizeof with);
    const void *first = (const void *)(uintptr_t)with.linear.from, *second = (const void *)(uintptr_t)with.linear.to;
    const uint64_t elements = with.rectangle.width * with.rectangle.height * with.rectangle.depth;
    const char *name = kernel + strlen(RUNTIME_KERNEL_PREFIX);
    if (strcmp(name, "copyBuffer") == 0)
        return (struct blit){second, first, linear_bytes(&with)};
    if (strcmp(name, "copyBufferRect") == 0)
        return (struct blit){second, first, elements};
    if (strcmp(name, "copyBufferRectAligned") == 0)
        return (struct blit){second, first, elements * with.rectangle.unit};
    return (struct blit){.to = strcmp(name, "copyImageToBuffer") == 0 ? second : NULL,
                         .from = strcmp(name, "copyBufferToImage") == 0 ? first : NULL,
                         .bytes = TRACE_UNKNOWN};
}
