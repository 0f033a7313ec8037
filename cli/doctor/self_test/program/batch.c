#include "cli/doctor/self_test/program/batch.h"

#include "cli/doctor/self_test/program/loaded_hip.h"
#include "common/clock.h"
#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

typedef uint64_t word;

/* Each launch's output starts on a cache line, and copies go in pieces so that the host needs little memory. */
enum { LINE_WORDS = 32, PIECE_WORDS = 1 << 20 };

static const char kernel_names[][KERNEL_NAME_SIZE] = {
    [KERNEL_NAP] = KERNEL_PREFIX "nap",     [KERNEL_GATHER] = KERNEL_PREFIX "gather",
    [KERNEL_COPY] = KERNEL_PREFIX "copy",   [KERNEL_MEET] = KERNEL_PREFIX "meet",
    [KERNEL_SPILL] = KERNEL_PREFIX "spill",
};

/* A lane's memory, for one batch. */
struct buffers {
    word *in, *out;
    size_t in_words, out_words;
};

void batch_register_kernels(const void *bundle)
{
    hip_register_code(bundle);
    for (size_t i = 0; i < COUNT_OF(kernel_names); i++)
        hip_register_kernel(kernel_names[i], kernel_names[i]);
}

/* No GPU can compress it. */
static word pattern(word index)
{
    word mixed = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 29;
}

static word expected_word(const struct order *order, word id)
{
    word n = order->n, sum = 0;
    switch (order->kernel) {
    case KERNEL_NAP:
        return id + n + 1;
    case KERNEL_GATHER:
        for (word part = 0; part < GATHERED_WORDS; part++)
            sum += pattern(part * n + id);
        return sum;
    case KERNEL_COPY:
        return pattern(id);
    case KERNEL_MEET:
        return n;
    case KERNEL_SPILL:
        return n * id + n * (n - 1) / 2;
    }
    return 0;
}

static bool fill_buffers(struct buffers *buffers, word *piece)
{
    bool is_done =
        HIP(hipMalloc, (void **)&buffers->out, buffers->out_words * sizeof(word)) &&
        (buffers->in_words == 0 || HIP(hipMalloc, (void **)&buffers->in, buffers->in_words * sizeof(word))) &&
        HIP(hipMemset, buffers->out, 0, buffers->out_words * sizeof(word));
    for (size_t first = 0; first < buffers->in_words && is_done; first += PIECE_WORDS) {
        size_t count = MIN(PIECE_WORDS, buffers->in_words - first);
        for (size_t i = 0; i < count; i++)
            piece[i] = pattern(first + i);
        is_done = HIP(hipMemcpy, buffers->in + first, piece, count * sizeof(word), hipMemcpyHostToDevice);
    }
    return is_done;
}

static bool prepare_lane(struct session *session, unsigned lane, struct buffers *buffers, word *piece)
{
    hipStream_t *stream = (hipStream_t *)&session->streams[lane];
    return HIP(hipSetDevice, session->devices[lane]) &&
           (*stream || HIP(hipStreamCreateWithFlags, stream, hipStreamNonBlocking)) && fill_buffers(buffers, piece) &&
           HIP(hipDeviceSynchronize, );
}

static bool launch(struct session *session, const struct order *order, word *in, word *out)
{
    int device = session->devices[order->lane];
    if (!HIP(hipSetDevice, device))
        return false;
    struct test_launch *noted = APPEND(session->launches, session->launch_count);
    *noted =
        (struct test_launch){.device = device,
                             .work_items = order->groups * order->group_size,
                             .waves = order->groups * howmany(order->group_size, session->gpus[device].model.wave_size),
                             .input_bytes = order->input_words * sizeof(word),
                             .before_ns = clock_now()};
    const char *kernel = kernel_names[order->kernel];
    snprintf(noted->kernel, sizeof noted->kernel, "%s", kernel);

    uint32_t size = order->group_size, n = order->n;
    void *arguments[] = {&out, &in, &size, &n};
    dim3 groups = {order->groups, 1, 1}, group = {size, 1, 1};
    hipStream_t stream = session->streams[order->lane];
    return order->kernel == KERNEL_MEET ? HIP(hipLaunchCooperativeKernel, kernel, groups, group, arguments, 0, stream)
                                        : HIP(hipLaunchKernel, kernel, groups, group, arguments, 0, stream);
}

static bool count_wrong_words(const struct order *order, const word *out, word *piece, struct test_launch *noted)
{
    for (size_t first = 0; first < noted->work_items; first += PIECE_WORDS) {
        size_t count = MIN(PIECE_WORDS, noted->work_items - first);
        if (!HIP(hipMemcpy, piece, out + first, count * sizeof(word), hipMemcpyDeviceToHost))
            return false;
        for (size_t i = 0; i < count; i++)
            noted->wrong_words += piece[i] != expected_word(order, first + i);
    }
    return true;
}

bool batch_run(struct session *session, const struct order *orders, size_t count)
{
    struct buffers lanes[LANE_COUNT] = {0};
    size_t *offsets = allocate(count, sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
        struct buffers *buffers = &lanes[orders[i].lane];
        offsets[i] = buffers->out_words;
        buffers->out_words += roundup((size_t)orders[i].groups * orders[i].group_size + 1, LINE_WORDS);
        buffers->in_words = MAX(buffers->in_words, orders[i].input_words);
    }
    word *piece = allocate(PIECE_WORDS, sizeof *piece);
    size_t first = session->launch_count;
    bool is_done = true;
    for (unsigned lane = 0; lane < LANE_COUNT && is_done; lane++)
        is_done = lanes[lane].out_words == 0 || prepare_lane(session, lane, &lanes[lane], piece);
    for (size_t i = 0; i < count && is_done; i++)
        is_done = launch(session, &orders[i], lanes[orders[i].lane].in, lanes[orders[i].lane].out + offsets[i]);
    for (unsigned lane = 0; lane < LANE_COUNT && is_done; lane++)
        is_done = !session->streams[lane] || HIP(hipStreamSynchronize, session->streams[lane]);

    uint64_t after_ns = clock_now();
    for (size_t i = 0; i < count && is_done; i++) {
        struct test_launch *noted = &session->launches[first + i];
        noted->after_ns = after_ns;
        is_done = count_wrong_words(&orders[i], lanes[orders[i].lane].out + offsets[i], piece, noted);
        session->has_wrong_words |= noted->wrong_words > 0;
    }
    for (unsigned lane = 0; lane < LANE_COUNT && is_done; lane++)
        is_done = HIP(hipFree, lanes[lane].in) && HIP(hipFree, lanes[lane].out);
    free(piece);
    free(offsets);
    return is_done;
}

uint64_t session_last_ns(const struct session *session)
{
    const struct test_launch *last = &session->launches[session->launch_count - 1];
    return last->after_ns - last->before_ns;
}

bool session_end(struct session *session)
{
    bool is_done = true;
    for (unsigned lane = 0; lane < LANE_COUNT; lane++)
        is_done &= !session->streams[lane] || HIP(hipStreamDestroy, session->streams[lane]);
    free(session->launches);
    return is_done;
}
