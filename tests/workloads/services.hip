// Kernels that need the runtime's help, and the runtime's own kernels: services [SCENARIO]...
#include "tests/workloads/checked.h"
#include "tests/workloads/scenarios.h"

#include <hip/hip_cooperative_groups.h>

#ifdef __clang_analyzer__
// The linter does not get hipcc's headers for the device.
__device__ void *malloc(size_t size);
__device__ void free(void *memory);
#endif

constexpr int GROUP_SIZE = 128;
constexpr int GROUPS = 6;

__global__ void greet(double half)
{
    if (threadIdx.x == GROUP_SIZE - 1)
        printf("%s %d of %.1f\n", "lane", int(threadIdx.x), 2 * half);
}

__global__ void useHeap(int *out)
{
    volatile int *own = static_cast<int *>(malloc(sizeof *own));
    *own = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = *own;
    free(const_cast<int *>(own));
}

// Each workgroup reads what the next one wrote.
__global__ void meet(int *out)
{
    out[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    out[GROUPS + blockIdx.x] = out[(blockIdx.x + 1) % GROUPS];
}

__global__ void fillLds(int *out, int words)
{
    extern __shared__ int shared[];
    for (int word = threadIdx.x; word < words; word += GROUP_SIZE)
        shared[word] = word;
    __syncthreads();
    *out = shared[0] + shared[words - 1];
}

template <typename T, typename Expected> static bool holds(Mirrored<T> &array, Expected expected)
{
    array.download();
    for (size_t i = 0; i < array.size; i++)
        if (array[i] != T(expected(i)))
            return false;
    return true;
}

static bool run_printf()
{
    greet<<<1, GROUP_SIZE>>>(GROUP_SIZE / 2.0);
    return hipDeviceSynchronize() == hipSuccess;
}

static bool run_heap()
{
    Mirrored<int> out(GROUP_SIZE);
    useHeap<<<1, GROUP_SIZE>>>(out.device);
    return holds(out, [](size_t i) { return i; });
}

static bool run_grid()
{
    Mirrored<int> out(2 * GROUPS);
    void *arguments[] = {&out.device};
    CHECK(hipLaunchCooperativeKernel(reinterpret_cast<void *>(meet), GROUPS, GROUP_SIZE, arguments, 0, nullptr));
    return holds(out, [](size_t i) { return (i + i / GROUPS) % GROUPS + 1; });
}

static bool run_whole_lds()
{
    int bytes;
    CHECK(hipDeviceGetAttribute(&bytes, hipDeviceAttributeMaxSharedMemoryPerBlock, 0));
    std::printf("%d KiB of LDS\n", bytes / 1024);
    const int words = bytes / sizeof(int);
    Mirrored<int> out(1);
    fillLds<<<1, GROUP_SIZE, bytes>>>(out.device, words);
    return holds(out, [words](size_t) { return words - 1; });
}

// Odd sizes and places, for which the runtime has kernels or branches of their own.
static bool run_copies()
{
    constexpr size_t PITCH = 101, WIDTH = 37, ROWS = 50, BYTES = PITCH * ROWS, SHIFT = 3;
    Mirrored<unsigned char> source(BYTES), shifted(BYTES), band(BYTES);
    for (size_t i = 0; i < BYTES; i++)
        source[i] = i % 251;
    source.upload();
    CHECK(hipMemset(shifted.device, 7, BYTES));
    CHECK(hipMemcpy(shifted.device + SHIFT, source.device, BYTES - SHIFT, hipMemcpyDeviceToDevice));
    CHECK(hipMemsetD16(band.device, 0x0909, BYTES / 2));
    CHECK(hipMemcpy2D(band.device, PITCH, source.device, PITCH, WIDTH, ROWS, hipMemcpyDeviceToDevice));
    return holds(shifted, [](size_t i) { return i < SHIFT ? 7 : (i - SHIFT) % 251; }) &&
           holds(band, [](size_t i) { return i % PITCH < WIDTH ? i % 251 : 9; });
}

static const Scenario scenarios[] = {
    {"printf", run_printf}, {"heap", run_heap}, {"grid", run_grid}, {"lds", run_whole_lds}, {"copies", run_copies},
};

int main(int argc, char **argv)
{
    return run_scenarios(scenarios, argc, argv);
}
