#include "tests/vgpu/device/runtime_kernels.h"

#include "tests/vgpu/device/host.h"
#include "tests/vgpu/device/kernel_names.h"

#include <stdatomic.h>
#include <string.h>

enum { ELEMENT_SIZES = 4, HSA_FILL_ITEMS_PER_SIMD = 16 };
enum { WAIT_AT_LEAST, WAIT_EQUAL, WAIT_AND, WAIT_NOR };

/* In elements. */
struct rectangle {
    uint64_t row_pitch, slice_pitch, start, unused;
};

union arguments {
    struct {
        uint64_t source, target;
    } hsa_copy_phases[5]; /* where each begins, and then where the last ends */
    struct {
        uint64_t start, second_phase, end;
        uint32_t value;
    } hsa_fill;
    struct {
        uint64_t source, target, size;
    } copy;
    struct {
        uint64_t source, target, padding[2];
        struct rectangle from, to;
        uint64_t width, rows, slices, element_size;
    } copy_rectangle;
    struct {
        uint64_t start, pattern;
        uint32_t pattern_elements, element_size;
        uint64_t end;
    } fill;
    struct {
        uint64_t targets[ELEMENT_SIZES]; /* for elements of 1, 2, 4 and 8 bytes; one is set */
        uint64_t pattern;
        uint32_t pattern_elements;
        uint64_t start, width, rows, row_pitch;
    } fill_rectangle;
    struct {
        uint64_t narrow, wide; /* one is set */
        uint64_t value, condition, mask;
    } word;
};

/* Doubles what is filled, so that a gigabyte takes thirty copies. */
static void repeat(struct gpu *gpu, uint64_t target, uint64_t size, uint64_t pattern, uint64_t pattern_size)
{
    uint64_t filled = pattern_size < size ? pattern_size : size;
    bool reached = gpu_copy(gpu, target, pattern, filled);
    for (; reached && filled > 0 && filled < size; filled *= 2)
        reached = gpu_copy(gpu, target + filled, target, filled < size - filled ? filled : size - filled);
}

static bool copy(struct gpu *gpu, const union arguments *with)
{
    gpu_copy(gpu, with->copy.target, with->copy.source, with->copy.size);
    return true;
}

static void copy_rows(struct gpu *gpu, const union arguments *with, uint64_t element_size)
{
    const struct rectangle *from = &with->copy_rectangle.from;
    const struct rectangle *to = &with->copy_rectangle.to;
    for (uint64_t slice = 0; slice < with->copy_rectangle.slices; slice++) {
        for (uint64_t row = 0; row < with->copy_rectangle.rows; row++) {
            uint64_t source = from->start + slice * from->slice_pitch + row * from->row_pitch;
            uint64_t target = to->start + slice * to->slice_pitch + row * to->row_pitch;
            gpu_copy(gpu, with->copy_rectangle.target + target * element_size,
                     with->copy_rectangle.source + source * element_size, with->copy_rectangle.width * element_size);
        }
    }
}

static bool copy_rectangle(struct gpu *gpu, const union arguments *with)
{
    copy_rows(gpu, with, 1);
    return true;
}

static bool copy_aligned_rectangle(struct gpu *gpu, const union arguments *with)
{
    copy_rows(gpu, with, with->copy_rectangle.element_size);
    return true;
}

static bool fill(struct gpu *gpu, const union arguments *with)
{
    repeat(gpu, with->fill.start, with->fill.end - with->fill.start, with->fill.pattern,
           (uint64_t)with->fill.pattern_elements * with->fill.element_size);
    return true;
}

static bool fill_rectangle(struct gpu *gpu, const union arguments *with)
{
    unsigned shift = ELEMENT_SIZES - 1;
    while (shift > 0 && !with->fill_rectangle.targets[shift])
        shift--;
    for (uint64_t row = 0; row < with->fill_rectangle.rows; row++) {
        uint64_t start = with->fill_rectangle.start + row * with->fill_rectangle.row_pitch;
        repeat(gpu, with->fill_rectangle.targets[shift] + (start << shift), with->fill_rectangle.width << shift,
               with->fill_rectangle.pattern, (uint64_t)with->fill_rectangle.pattern_elements << shift);
    }
    return true;
}

static void *reach_word(struct gpu *gpu, const union arguments *with, enum access access)
{
    return with->word.narrow ? gpu_reach(gpu, with->word.narrow, sizeof(uint32_t), access)
                             : gpu_reach(gpu, with->word.wide, sizeof(uint64_t), access);
}

static bool write_word(struct gpu *gpu, const union arguments *with)
{
    void *word = reach_word(gpu, with, ACCESS_WRITE);
    if (word && with->word.narrow)
        atomic_store((_Atomic uint32_t *)word, with->word.value);
    else if (word)
        atomic_store((_Atomic uint64_t *)word, with->word.value);
    return true;
}

static bool wait_for_word(struct gpu *gpu, const union arguments *with)
{
    void *word = reach_word(gpu, with, ACCESS_READ);
    if (!word)
        return true;
    uint64_t found = with->word.narrow ? atomic_load((_Atomic uint32_t *)word) : atomic_load((_Atomic uint64_t *)word);
    uint64_t bits = with->word.narrow ? UINT32_MAX : UINT64_MAX;
    uint64_t value = with->word.value & bits;
    uint64_t mask = with->word.mask & bits;
    switch (with->word.condition) {
    case WAIT_AT_LEAST:
        return (found & mask) >= value;
    case WAIT_EQUAL:
        return (found & mask) == value;
    case WAIT_AND:
        return (found & mask & value) != 0;
    default:
        return (~(found | value) & mask) != 0;
    }
}

/* For what only the program's kernels would use, and those are skipped. */
static bool leave_out(struct gpu *gpu, const union arguments *with)
{
    (void)gpu;
    (void)with;
    return true;
}

static const struct {
    const char *name;
    bool (*step)(struct gpu *gpu, const union arguments *with);
} hip_kernels[] = {
    {"__amd_rocclr_copyBuffer.kd", copy},
    {"__amd_rocclr_copyBufferRect.kd", copy_rectangle},
    {"__amd_rocclr_copyBufferRectAligned.kd", copy_aligned_rectangle},
    {"__amd_rocclr_fillBufferAligned.kd", fill},
    {"__amd_rocclr_fillBufferAligned2D.kd", fill_rectangle},
    {"__amd_rocclr_streamOpsWrite.kd", write_word},
    {"__amd_rocclr_streamOpsWait.kd", wait_for_word},
    {"__amd_rocclr_initHeap.kd", leave_out},
    {"__amd_rocclr_gwsInit.kd", leave_out},
};

/* HSA's kernels have no names. The grid of its two copies is four times that of its fill. */
static bool has_grid_of_fill(const struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch)
{
    return dispatch->grid_size_x ==
           gpu->chip->xccs * gpu->chip->compute_units * gpu->chip->simds_per_unit * HSA_FILL_ITEMS_PER_SIMD;
}

bool runtime_kernel_is_long_fill(struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch)
{
    enum { LONG_BYTES = 4 << 20 };
    if (!has_grid_of_fill(gpu, dispatch) || kernel_name(gpu, dispatch->kernel_object))
        return false;
    const union arguments *with =
        gpu_reach(gpu, (uintptr_t)dispatch->kernarg_address, sizeof with->hsa_fill, ACCESS_READ);
    return with && with->hsa_fill.end - with->hsa_fill.start >= LONG_BYTES;
}

static void run_hsa_kernel(struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch, const union arguments *with)
{
    if (has_grid_of_fill(gpu, dispatch)) {
        repeat(gpu, with->hsa_fill.start, with->hsa_fill.end - with->hsa_fill.start,
               (uintptr_t)dispatch->kernarg_address + offsetof(union arguments, hsa_fill.value), sizeof(uint32_t));
        return;
    }
    uint64_t source = with->hsa_copy_phases[0].source;
    uint64_t target = with->hsa_copy_phases[0].target;
    unsigned phases = (source - target) % sizeof(uint32_t) == 0 ? 4 : 2;
    gpu_copy(gpu, target, source, with->hsa_copy_phases[phases].source - source);
}

bool runtime_kernel_step(struct gpu *gpu, const hsa_kernel_dispatch_packet_t *dispatch)
{
    union arguments with = {0};
    uint64_t size = sizeof with;
    const void *arguments = gpu_reach_part(gpu, (uintptr_t)dispatch->kernarg_address, &size, ACCESS_READ);
    if (!arguments)
        return true;
    memcpy(&with, arguments, size);

    const char *name = kernel_name(gpu, dispatch->kernel_object);
    if (!name) {
        run_hsa_kernel(gpu, dispatch, &with);
        return true;
    }
    for (size_t i = 0; i < sizeof hip_kernels / sizeof *hip_kernels; i++) {
        if (strcmp(name, hip_kernels[i].name) == 0)
            return hip_kernels[i].step(gpu, &with);
    }
    host_stop("the runtime's kernel %s cannot be run on %s", name, gpu->chip->arch);
}
