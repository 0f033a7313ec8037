/* The GPU program of pmctap calibrate. Each benchmark starts with one workgroup and grows until a run is long enough
 * for the host's clock, so it takes about as long on any GPU. */
#include "cli/doctor/calibration/benchmark_results.h"
#include "cli/doctor/gpu_program/compiler.h"
#include "cli/doctor/gpu_program/loaded_hip.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text_file.h"

#include <sys/param.h>

static const struct embedded_file source[] = {
#include "cli/calibration/benchmarks.inc"
};

/* As in benchmarks.cl. */
enum { GROUP_SIZE = 256, LOAD_BYTES = 16, LOADS_PER_ROUND = 8, TILE_BYTES = GROUP_SIZE * LOAD_BYTES, LDS_TILES = 2 };

struct kernel_answer {
    uint32_t result, steps;
};

enum {
    GROUPS_PER_CU = 8, /* 32 waves of 64, as many as a CU holds */
    L1_TILES = 2,      /* half of the smallest L1 */
    SMALLEST_L2_BYTES = 512 << 10,
    /* Sums stay exact up to these. FP16 counts only to 2,048, so it gets more workgroups in place of more rounds. */
    MOST_ROUNDS = 1 << 16,
    MOST_FP16_ROUNDS = 256,
    FP16_GROUPS_PER_CU = 128,
    MOST_LAUNCHES = 1 << 12,
    FIRST_ROUNDS = 2,
    TIMED_RUNS = 5,
    CHECKED_GROUPS = 8,
    MATRIX_ERROR_DIVISOR = 1024, /* matrix units need not round as IEEE 754 says */
    CACHE_OVERFLOW_FACTOR = 4,
};

/* Starting a run and waiting for it take about a thousandth of this. */
#define LONG_ENOUGH_NS (20 * MILLISECOND)
/* Sixteen times MI300's last-level cache. */
#define MEMORY_BYTES (UINT64_C(4) << 30)

struct bench {
    struct test_gpu gpu;
    hipModule_t module;
    hipFunction_t fill;
    uint64_t memory_bytes; /* that the input may take */
    void *in, *out;
    uint64_t in_tiles, out_bytes;
};

/* How far a benchmark may grow, and which tiles it loads. */
struct extent {
    uint32_t groups, rounds;
    uint32_t tiles; /* a power of two, or 0 for a benchmark without input */
    bool is_shared; /* the tiles are those of all workgroups, not of each */
};

/* 0 for 0. */
static uint32_t power_of_two_within(uint64_t limit)
{
    uint32_t power = limit > 0;
    while (power > 0 && power <= limit / 2)
        power *= 2;
    return power;
}

/* No groups if the GPU has no such level. Data that are to stay in a cache take at most three quarters of it. */
static struct extent extent_of(const struct bench *bench, enum roof_id id)
{
    uint32_t units = MAX(bench->gpu.model.compute_units, 1), groups = units * GROUPS_PER_CU, tiles;
    switch (id) {
    case ROOF_MEMORY:
        tiles = MAX(bench->memory_bytes / TILE_BYTES / groups, FIRST_ROUNDS * LOADS_PER_ROUND);
        return (struct extent){groups, tiles / LOADS_PER_ROUND, 2 * power_of_two_within(tiles), false};
    case ROOF_LLC:
        tiles = power_of_two_within(bench->gpu.llc_bytes / 4 * 3 / TILE_BYTES / groups);
        return (struct extent){tiles > 0 ? groups : 0, MOST_ROUNDS, tiles, false};
    case ROOF_L2:
        tiles = power_of_two_within(MAX(bench->gpu.model.l2_bytes, SMALLEST_L2_BYTES) / 4 * 3 / TILE_BYTES);
        return (struct extent){groups, MOST_ROUNDS, tiles, true};
    case ROOF_L1:
        return (struct extent){groups, MOST_ROUNDS, L1_TILES, true};
    case ROOF_FP16:
        return (struct extent){.groups = units * FP16_GROUPS_PER_CU, .rounds = MOST_FP16_ROUNDS};
    default:
        return (struct extent){.groups = groups, .rounds = MOST_ROUNDS};
    }
}

static bool launch(struct bench *bench, hipFunction_t kernel, uint32_t groups, uint32_t rounds, uint32_t mask)
{
    void *arguments[] = {&bench->out, &bench->in, &rounds, &groups, &mask};
    return HIP(hipModuleLaunchKernel, kernel, groups, 1, 1, GROUP_SIZE, 1, 1, 0, NULL, arguments, NULL);
}

static bool replace_buffer(void **buffer, uint64_t bytes)
{
    return (!*buffer || HIP(hipFree, *buffer)) && HIP(hipMalloc, buffer, bytes);
}

/* Input that an earlier benchmark has filled stays. The output gets words that no kernel writes. */
static bool prepare_buffers(struct bench *bench, const struct extent *extent, const struct benchmark *size)
{
    uint64_t tiles =
        extent->is_shared ? extent->tiles : (uint64_t)size->groups * MIN(extent->tiles, size->rounds * LOADS_PER_ROUND);
    uint64_t out_bytes = (uint64_t)size->groups * GROUP_SIZE * sizeof(struct kernel_answer);
    if (tiles > bench->in_tiles &&
        !(replace_buffer(&bench->in, tiles * TILE_BYTES) && launch(bench, bench->fill, tiles, 0, 0)))
        return false;
    if (out_bytes > bench->out_bytes && !replace_buffer(&bench->out, out_bytes))
        return false;
    bench->in_tiles = MAX(bench->in_tiles, tiles);
    bench->out_bytes = MAX(bench->out_bytes, out_bytes);
    return HIP(hipMemset, bench->out, UINT8_MAX, out_bytes) && HIP(hipDeviceSynchronize, );
}

/* The best of several runs, or else the first that is too short. So one that was held up does not end the growth. */
static bool time_runs(struct bench *bench, hipFunction_t kernel, const struct extent *extent, struct benchmark *size)
{
    size->best_ns = UINT64_MAX;
    for (unsigned run = 0; run < TIMED_RUNS && size->best_ns >= LONG_ENOUGH_NS; run++) {
        uint64_t start = clock_now();
        for (uint32_t i = 0; i < size->launches; i++)
            if (!launch(bench, kernel, size->groups, size->rounds, extent->tiles - 1))
                return false;
        if (!HIP(hipDeviceSynchronize, ))
            return false;
        uint64_t elapsed = clock_now() - start;
        size->best_ns = MIN(size->best_ns, elapsed);
    }
    return true;
}

/* The pattern of benchmarks.cl is the sum of a part of the tile and a part of the lane. This is the first, over all
 * words that one work-item of `group` loads. */
static uint32_t sum_of_tiles(const struct extent *extent, const struct benchmark *size, uint32_t group)
{
    uint32_t sum = 0, mask = extent->tiles - 1;
    for (uint32_t step = 0; step < size->rounds * LOADS_PER_ROUND; step++) {
        uint32_t tile = extent->tiles == 0  ? step % LDS_TILES
                        : extent->is_shared ? (group + step * (group * 0x9e3779b1U >> 16 | 1)) & mask
                                            : group + (step & mask) * size->groups;
        sum += 4 * (tile * 0x9e3779b1U ^ tile >> 7);
    }
    return sum;
}

static bool is_right(enum roof_id id, struct kernel_answer answer, uint32_t rounds, uint32_t of_tiles, uint32_t lane)
{
    if (id < LEVEL_COUNT)
        return answer.steps == LOADS_PER_ROUND &&
               answer.result == of_tiles + rounds * LOADS_PER_ROUND * (16 * lane + 0 + 1 + 2 + 3) * 0x85ebca6bU;
    int64_t expected = (int64_t)answer.steps * rounds;
    return answer.steps != UINT32_MAX &&
           llabs(answer.result - expected) <= (id >= ROOF_MATRIX_FP64 ? expected / MATRIX_ERROR_DIVISOR : 0);
}

/* Sets the state and the work, from workgroups all over the grid. */
static bool check_answers(const struct bench *bench, enum roof_id id, const struct extent *extent,
                          struct benchmark *size)
{
    struct kernel_answer answers[GROUP_SIZE] = {0};
    uint32_t count = MIN(size->groups, CHECKED_GROUPS), wrong = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t group = i * (size->groups - 1) / MAX(count - 1, 1);
        if (!HIP(hipMemcpy, answers, (char *)bench->out + group * sizeof answers, sizeof answers,
                 hipMemcpyDeviceToHost))
            return false;
        uint32_t of_tiles = id < LEVEL_COUNT ? sum_of_tiles(extent, size, group) : 0;
        for (uint32_t lane = 0; lane < GROUP_SIZE; lane++)
            wrong += !is_right(id, answers[lane], size->rounds, of_tiles, lane);
    }
    size->state = wrong > 0 ? BENCHMARK_WRONG : answers->steps == 0 ? BENCHMARK_LACKING : BENCHMARK_TIMED;
    size->work =
        (uint64_t)size->groups * GROUP_SIZE * size->rounds * answers->steps * (id < LEVEL_COUNT ? LOAD_BYTES : 2);
    return true;
}

/* First the GPU is filled, then each wave gets more to do, and then there are more launches. */
static bool grow(const struct extent *extent, struct benchmark *size)
{
    if (size->groups < extent->groups)
        size->groups = MIN(2 * size->groups, extent->groups);
    else if (size->rounds < extent->rounds)
        size->rounds = MIN(2 * size->rounds, extent->rounds);
    else if (size->launches < MOST_LAUNCHES)
        size->launches *= 2;
    else
        return false;
    return true;
}

static bool is_full(const struct bench *bench, enum roof_id id, const struct extent *extent,
                    const struct benchmark *size)
{
    const struct device *model = &bench->gpu.model;
    uint64_t cached = MAX(bench->gpu.llc_bytes, (uint64_t)model->l2_bytes * model->xccs);
    return size->groups == extent->groups && (id != ROOF_MEMORY || size->work >= CACHE_OVERFLOW_FACTOR * cached);
}

/* The shorter runs warm up the clocks and the caches. */
static bool measure(struct bench *bench, enum roof_id id, struct benchmark *result)
{
    struct extent extent = extent_of(bench, id);
    if (extent.groups == 0) {
        result->state = BENCHMARK_LACKING;
        return true;
    }
    OWNED char *name = format_string("calibrate_%s", roof_kinds[id].name);
    hipFunction_t kernel;
    struct benchmark size = {.groups = 1, .rounds = FIRST_ROUNDS, .launches = 1};
    if (!HIP(hipModuleGetFunction, &kernel, bench->module, name))
        return false;
    do {
        if (!prepare_buffers(bench, &extent, &size) || !time_runs(bench, kernel, &extent, &size) ||
            !check_answers(bench, id, &extent, &size))
            return false;
    } while (size.state == BENCHMARK_TIMED && size.best_ns < LONG_ENOUGH_NS && grow(&extent, &size));
    size.is_full = is_full(bench, id, &extent, &size);
    *result = size;
    return true;
}

static bool choose_gpu(const char *number, struct benchmarks *results)
{
    OWNED struct test_gpu *gpus = NULL;
    size_t count = 0;
    uint64_t chosen;
    if (!hip_list_gpus(&gpus, &count))
        return false;
    if (!parse_decimal(number, &chosen) || chosen >= count) {
        message("there is no GPU %s; HIP sees %zu, which --gpu numbers from 0", number, count);
        return false;
    }
    results->gpu = gpus[chosen];
    for (size_t i = 0; i < count; i++)
        results->has_other_models |= !calibration_fits(&gpus[chosen].model, &gpus[i].model);
    return HIP(hipSetDevice, (int)chosen);
}

static bool load_kernels(struct bench *bench, const char *hip_path, struct text *bundle)
{
    size_t free_bytes = 0, all_bytes = 0;
    bool is_loaded = compile_kernels(hip_path, source->text, &bench->gpu, 1, bundle) &&
                     HIP(hipModuleLoadData, &bench->module, bundle->bytes) &&
                     HIP(hipModuleGetFunction, &bench->fill, bench->module, "calibrate_fill") &&
                     HIP(hipMemGetInfo, &free_bytes, &all_bytes);
    bench->memory_bytes = MIN(MEMORY_BYTES, free_bytes / 2);
    return is_loaded;
}

int benchmark_program(char *const *words)
{
    const char *hip_path = words[0], *folder = words[1];
    struct benchmarks results = {0};
    if (!hip_load(hip_path) || !choose_gpu(words[2], &results))
        return EXIT_FAILURE;
    struct bench bench = {.gpu = results.gpu};
    SCOPED(text) bundle = {0};
    bool is_done = load_kernels(&bench, hip_path, &bundle);
    for (enum roof_id id = 0; id < ROOF_COUNT && is_done; id++)
        is_done = measure(&bench, id, &results.of[id]) &&
                  exchange_write(folder, BENCHMARKS_FILE, &results, 1, sizeof results);
    is_done = is_done && HIP(hipFree, bench.in) && HIP(hipFree, bench.out) && HIP(hipModuleUnload, bench.module);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
