/* The GPU program of the self-test. It knows nothing of counters, and runs with or without the library. */
#include "cli/doctor/gpu_program/compiler.h"
#include "cli/doctor/gpu_program/loaded_hip.h"
#include "cli/doctor/self_test/exchange.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/problems.h"
#include "common/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static const struct embedded_file source[] = {
#include "cli/self_test/kernels.inc"
};

enum test_kernel { KERNEL_NAP, KERNEL_GATHER, KERNEL_COPY, KERNEL_MEET, KERNEL_SPILL };

enum { GATHERED_WORDS = 8 /* as in kernels.cl */, LANE_COUNT = 2 };

/* One launch. */
struct order {
    enum test_kernel kernel;
    unsigned lane;
    uint32_t groups, group_size;
    uint32_t n;           /* the kernel's last argument */
    uint64_t input_words; /* that it reads */
};

struct session {
    const struct test_gpu *gpus;
    int devices[LANE_COUNT]; /* A lane is a stream on that GPU. */

    hipStream_t streams[LANE_COUNT];
    struct test_launch *launches; /* all so far */
    size_t launch_count;
    bool has_wrong_words;
};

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

/* Before the first batch, and before any other call to HIP. `bundle` must last until the process ends. */
static void batch_register_kernels(const void *bundle)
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
    hipStream_t *stream = &session->streams[lane];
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

/* Launches them all before it waits for any, and compares what they wrote with the host's own results. False, after a
 * message, if HIP fails. */
static bool batch_run(struct session *session, const struct order *orders, size_t count)
{
    struct buffers lanes[LANE_COUNT] = {0};
    OWNED size_t *offsets = allocate(count, sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
        struct buffers *buffers = &lanes[orders[i].lane];
        offsets[i] = buffers->out_words;
        buffers->out_words += roundup((size_t)orders[i].groups * orders[i].group_size + 1, LINE_WORDS);
        buffers->in_words = MAX(buffers->in_words, orders[i].input_words);
    }
    OWNED word *piece = allocate(PIECE_WORDS, sizeof *piece);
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
    return is_done;
}

/* From the last launch call to the end of the wait. */
static uint64_t session_last_ns(const struct session *session)
{
    const struct test_launch *last = &session->launches[session->launch_count - 1];
    return last->after_ns - last->before_ns;
}

static bool session_end(struct session *session)
{
    bool is_done = true;
    for (unsigned lane = 0; lane < LANE_COUNT; lane++)
        is_done &= !session->streams[lane] || HIP(hipStreamDestroy, session->streams[lane]);
    free(session->launches);
    return is_done;
}

/* Work grows only while it is quick, so a slow GPU gets less of it. */
enum {
    WAVE_LAUNCHES = 10000,
    WAVE_BATCH = 100,
    SMALLEST_STREAM_BYTES = 16 << 20,
    LARGEST_STREAM_BYTES = 1 << 30,
    STREAM_GROWTH = 4,
    STREAM_GROUP_SIZE = 256,
    SHORT_NAP_ROUNDS = 1000, /* 8 million cycles: far above the cost of counting, and within RDNA's 32 bits */
    NAP_GROWTH_LIMIT = 300,
    NAP_TRIES = 4,
    FEW_GROUPS = 8,
    SIDE_BY_SIDE_LAUNCHES = 40,
    SIDE_BY_SIDE_ROUNDS = 50,
};

static const struct test_gpu *first_gpu(const struct session *session)
{
    return &session->gpus[session->devices[0]];
}

static bool launch_single_waves(struct session *session)
{
    struct order orders[WAVE_BATCH];
    for (size_t i = 0; i < WAVE_BATCH; i++)
        orders[i] =
            (struct order){.kernel = KERNEL_NAP, .groups = 1, .group_size = first_gpu(session)->model.wave_size};
    bool is_done = batch_run(session, orders, WAVE_BATCH);
    for (uint64_t end = clock_now() + 2 * SECOND;
         is_done && session->launch_count < WAVE_LAUNCHES && clock_now() < end;)
        is_done = batch_run(session, orders, WAVE_BATCH);
    return is_done;
}

/* The first launch of a process also loads the code, so its time says nothing. */
static bool warm_up(struct session *session)
{
    return batch_run(session, &(struct order){.kernel = KERNEL_NAP, .groups = 1, .group_size = 1}, 1);
}

static bool stream_memory(struct session *session, enum test_kernel kernel, unsigned words_per_item)
{
    size_t free_bytes = 0, total_bytes = 0;
    bool is_done = warm_up(session) && HIP(hipMemGetInfo, &free_bytes, &total_bytes);
    for (size_t bytes = SMALLEST_STREAM_BYTES; is_done; bytes *= STREAM_GROWTH) {
        uint32_t words = bytes / sizeof(uint64_t), items = words / words_per_item;
        struct order order = {.kernel = kernel,
                              .groups = items / STREAM_GROUP_SIZE,
                              .group_size = STREAM_GROUP_SIZE,
                              .n = items,
                              .input_words = words};
        is_done = batch_run(session, &order, 1);
        if (!is_done || session->has_wrong_words || session_last_ns(session) > 100 * MILLISECOND ||
            bytes * STREAM_GROWTH > MIN(LARGEST_STREAM_BYTES, free_bytes / 4))
            break;
    }
    return is_done;
}

static bool read_memory(struct session *session)
{
    return stream_memory(session, KERNEL_GATHER, GATHERED_WORDS);
}

static bool copy_memory(struct session *session)
{
    return stream_memory(session, KERNEL_COPY, 1);
}

/* The second launch is the short nap, and the last takes about a second. */
static bool take_naps(struct session *session)
{
    const struct test_gpu *gpu = first_gpu(session);
    struct order order = {.kernel = KERNEL_NAP,
                          .groups = gpu->model.compute_units,
                          .group_size = NAP_WAVES_PER_CU * gpu->model.wave_size,
                          .n = SHORT_NAP_ROUNDS};
    bool is_done = warm_up(session) && batch_run(session, &order, 1);
    for (unsigned try = 0; try < NAP_TRIES && is_done && !session->has_wrong_words; try++) {
        uint64_t taken = session_last_ns(session);
        if (taken > SECOND / 2)
            break;
        order.n = MIN(UINT32_MAX, order.n * SECOND / MAX(taken, SECOND / NAP_GROWTH_LIMIT));
        is_done = batch_run(session, &order, 1);
    }
    return is_done;
}

/* Several times, since the runtime sets a queue up for the first such launch, and may take that back after each. */
static bool launch_thrice(struct session *session, enum test_kernel kernel, uint32_t n)
{
    struct order order = {
        .kernel = kernel, .groups = FEW_GROUPS, .group_size = first_gpu(session)->model.wave_size, .n = n};
    struct order orders[] = {order, order, order};
    return batch_run(session, orders, COUNT_OF(orders));
}

static bool cooperate(struct session *session)
{
    return launch_thrice(session, KERNEL_MEET, FEW_GROUPS * first_gpu(session)->model.wave_size);
}

static bool spill(struct session *session)
{
    return launch_thrice(session, KERNEL_SPILL, SPILLED_WORDS);
}

/* Every launch has a size of its own, so a count in the wrong row shows. */
static bool launch_side_by_side(struct session *session)
{
    struct order orders[SIDE_BY_SIDE_LAUNCHES];
    for (unsigned i = 0; i < COUNT_OF(orders); i++)
        orders[i] = (struct order){.kernel = KERNEL_NAP,
                                   .lane = i % LANE_COUNT,
                                   .groups = i + 1,
                                   .group_size = STREAM_GROUP_SIZE,
                                   .n = SIDE_BY_SIDE_ROUNDS};
    return batch_run(session, orders, COUNT_OF(orders));
}

static const struct workload {
    const char *name;
    bool (*run)(struct session *session);
} workloads[] = {
    {"waves", launch_single_waves},
    {"read", read_memory},
    {"copy", copy_memory},
    {"occupancy", take_naps},
    {"cooperative", cooperate},
    {"scratch", spill},
    {"streams", launch_side_by_side},
    {"two-gpus", launch_side_by_side},
};

static bool prepare(const char *hip_path, const char *folder)
{
    OWNED struct test_gpu *gpus = NULL;
    size_t count = 0;
    SCOPED(text) bundle = {0};
    return hip_list_gpus(&gpus, &count) && compile_kernels(hip_path, source->text, gpus, count, &bundle) &&
           exchange_write(folder, CODE_FILE, bundle.bytes, bundle.length, 1) &&
           exchange_write(folder, GPUS_FILE, gpus, count, sizeof *gpus);
}

static bool run_workload(const char *name, const char *folder, char *const *devices)
{
    static const void *bundle;
    size_t gpu_count, bundle_bytes;
    OWNED struct test_gpu *gpus = exchange_read(folder, GPUS_FILE, &gpu_count, sizeof *gpus);
    bundle = exchange_read(folder, CODE_FILE, &bundle_bytes, 1);
    const struct workload *workload = NULL;
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        workload = strcmp(name, workloads[i].name) == 0 ? &workloads[i] : workload;
    struct session session = {.gpus = gpus};
    bool is_done = workload && bundle;
    for (unsigned lane = 0; lane < LANE_COUNT && is_done; lane++) {
        uint64_t device = 0;
        is_done = parse_decimal(devices[lane], &device) && device < gpu_count;
        session.devices[lane] = (int)device;
    }
    if (is_done) {
        batch_register_kernels(bundle);
        is_done = workload->run(&session) && exchange_write(folder, LAUNCHES_FILE, session.launches,
                                                            session.launch_count, sizeof *session.launches);
        is_done &= session_end(&session);
    } else {
        message("%s is not prepared for that workload; run pmctap doctor --self-test", folder);
    }
    return is_done;
}

int self_test_program(char *const *words)
{
    const char *hip_path = words[0], *folder = words[1], *name = words[2];
    bool is_done = hip_load(hip_path) &&
                   (strcmp(name, PREPARATION) == 0 ? prepare(hip_path, folder) : run_workload(name, folder, words + 3));
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
