#include "cli/doctor/self_test/program/workloads.h"

#include "cli/doctor/self_test/program/batch.h"
#include "cli/doctor/self_test/program/compiler.h"
#include "cli/doctor/self_test/program/loaded_hip.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/problems.h"

#include <stdlib.h>
#include <sys/param.h>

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
    struct test_gpu *gpus = NULL;
    size_t count = 0;
    struct text bundle = {0};
    bool is_done = hip_list_gpus(&gpus, &count) && compile_kernels(hip_path, gpus, count, &bundle) &&
                   exchange_write(folder, CODE_FILE, bundle.bytes, bundle.length, 1) &&
                   exchange_write(folder, GPUS_FILE, gpus, count, sizeof *gpus);
    text_destroy(&bundle);
    free(gpus);
    return is_done;
}

static bool run_workload(const char *name, const char *folder, char *const *devices)
{
    static const void *bundle;
    size_t gpu_count, bundle_bytes;
    struct test_gpu *gpus = exchange_read(folder, GPUS_FILE, &gpu_count, sizeof *gpus);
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
    free(gpus);
    return is_done;
}

int self_test_program(char *const *words)
{
    const char *hip_path = words[0], *folder = words[1], *name = words[2];
    bool is_done = hip_load(hip_path) &&
                   (strcmp(name, PREPARATION) == 0 ? prepare(hip_path, folder) : run_workload(name, folder, words + 3));
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
