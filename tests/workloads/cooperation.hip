// Kernels in which lanes, waves and workgroups work together, or that need a stack: cooperation [SCENARIO]...
// Variant unoptimised: -O0 gfx908 gfx950
// Variant preloaded: -mllvm -amdgpu-kernarg-preload-count=16 -mcode-object-version=5 gfx942
#include "tests/workloads/checked.h"
#include "tests/workloads/scenarios.h"

constexpr int WAVE = 64;
constexpr int GROUP_SIZE = 256;

// Launches a kernel that writes one number for each work-item, and compares them with `expected(id)`.
template <typename Expected> static bool gives(void (*kernel)(int *), dim3 groups, dim3 group, Expected expected)
{
    const int count = groups.x * groups.y * groups.z * group.x * group.y * group.z;
    Mirrored<int> out(count);
    out.upload();
    kernel<<<groups, group>>>(out.device);
    out.download();
    for (int id = 0; id < count; id++) {
        if (out[id] != int(expected(id))) {
            std::printf("work-item %d has %d, not %d\n", id, out[id], int(expected(id)));
            return false;
        }
    }
    return true;
}

__global__ void coordinates(int *out)
{
    const int group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const int item = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const int id = group * blockDim.x * blockDim.y * blockDim.z + item;
    out[id] += id + 1;
}

__global__ void shuffles(int *out)
{
    int sum = threadIdx.x;
    for (int distance = WAVE / 2; distance > 0; distance /= 2)
        sum += __shfl_xor(sum, distance);
    const int lane = __lane_id();
    out[threadIdx.x] = sum + __popcll(__ballot(lane % 3 == 0)) + __shfl_up(lane, 2) +
                       __builtin_amdgcn_readlane(lane * 2, 5) + __builtin_amdgcn_ds_swizzle(lane, 0x041f) +
                       __builtin_amdgcn_ds_permute((lane + 1) * 4, lane);
}

static int shuffled(int id)
{
    const int lane = id % WAVE;
    const int sum = (id - lane) * WAVE + WAVE * (WAVE - 1) / 2;
    return sum + (WAVE + 2) / 3 + (lane < 2 ? lane : lane - 2) + 10 + (lane ^ 1) + (lane + WAVE - 1) % WAVE;
}

// A prefix sum over the wave: shifts within rows of 16 lanes, then two broadcasts across them.
__global__ void scan(int *out)
{
    int sum = threadIdx.x + 1;
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 0xf, 0xf, true);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 0xf, 0xf, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 0xf, 0xe, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 0xf, 0xc, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x142, 0xa, 0xf, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x143, 0xc, 0xf, false);
    out[threadIdx.x] = sum;
}

struct Totals {
    int sum, lowest, highest, swapped;
    unsigned bits, wrapped;
    unsigned long long wide;
    float single;
    double twice;
};

__device__ void contribute(Totals *totals, int id)
{
    atomicAdd(&totals->sum, id);
    atomicMin(&totals->lowest, -id);
    atomicMax(&totals->highest, id - 5);
    for (int seen = 0, before = -1; seen != before;) {
        before = seen;
        seen = atomicCAS(&totals->swapped, before, before + 2);
    }
    atomicOr(&totals->bits, 1U << id % 20);
    atomicInc(&totals->wrapped, 99);
    atomicAdd(&totals->wide, 1ULL << 31);
    atomicAdd(&totals->single, 0.5F);
    atomicAdd(&totals->twice, 0.25);
}

__global__ void atomics(Totals *totals)
{
    __shared__ Totals shared;
    if (threadIdx.x == 0)
        shared = Totals{};
    __syncthreads();
    contribute(&totals[0], threadIdx.x);
    contribute(&shared, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0)
        totals[1] = shared;
}

static bool are_totals_of_group(const Totals &totals)
{
    constexpr int N = GROUP_SIZE;
    return totals.sum == N * (N - 1) / 2 && totals.lowest == 1 - N && totals.highest == N - 6 &&
           totals.swapped == 2 * N && totals.bits == (1U << 20) - 1 && totals.wrapped == N % 100 &&
           totals.wide == (1ULL << 31) * N && totals.single == N * 0.5F && totals.twice == N * 0.25;
}

static bool run_atomics()
{
    Mirrored<Totals> totals(2);
    totals.upload();
    atomics<<<1, GROUP_SIZE>>>(totals.device);
    totals.download();
    return are_totals_of_group(totals[0]) && are_totals_of_group(totals[1]);
}

// A small array stays in registers that are picked by index; a large one goes to the stack.
template <typename T, int SIZE> __host__ __device__ int scramble(int seed)
{
    T table[SIZE];
    for (int i = 0; i < SIZE; i++)
        table[i] = T(i * seed);
    for (int i = 0; i < 5; i++)
        table[(seed + i * i) % SIZE] += table[(seed * 3 + i) % SIZE];
    return int(table[seed % SIZE]) + int(table[(seed + 4) % SIZE]);
}

__host__ __device__ inline int scramble_all(int id)
{
    return scramble<int, 16>(id) + scramble<signed char, 301>(id) + scramble<short, 77>(id) + scramble<double, 90>(id);
}

__global__ void arrays(int *out)
{
    out[threadIdx.x] = scramble_all(threadIdx.x);
}

__host__ __device__ __attribute__((noinline)) int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __attribute__((noinline)) void add_through(int *pointer, int value)
{
    *pointer += value;
}

// One function gets pointers into the stack, the LDS and global memory.
__global__ void calls(int *out)
{
    __shared__ int shared[GROUP_SIZE];
    int local = 1;
    shared[threadIdx.x] = 2;
    add_through(&local, fibonacci(threadIdx.x % 9));
    add_through(&shared[threadIdx.x], local);
    add_through(&out[threadIdx.x], shared[threadIdx.x]);
}

// Each workgroup waits for the one after it, so all must be resident at once.
__global__ void relay(int *out)
{
    int next = 0;
    while (blockIdx.x + 1 < gridDim.x && next == 0)
        next = atomicAdd(&out[blockIdx.x + 1], 0);
    atomicExch(&out[blockIdx.x], next + 1);
}

static const Scenario scenarios[] = {
    {"coordinates", [] { return gives(coordinates, dim3(3, 2, 4), dim3(5, 7, 3), [](int id) { return id + 1; }); }},
    {"shuffles", [] { return gives(shuffles, 1, GROUP_SIZE, shuffled); }},
    {"scan", [] { return gives(scan, 1, WAVE, [](int id) { return (id + 1) * (id + 2) / 2; }); }},
    {"atomics", run_atomics},
    {"arrays", [] { return gives(arrays, 1, GROUP_SIZE, [](int id) { return scramble_all(id); }); }},
    {"calls", [] { return gives(calls, 1, GROUP_SIZE, [](int id) { return 3 + fibonacci(id % 9); }); }},
    {"relay", [] { return gives(relay, 20, 1, [](int id) { return 20 - id; }); }},
};

int main(int argc, char **argv)
{
    return run_scenarios(scenarios, argc, argv);
}
