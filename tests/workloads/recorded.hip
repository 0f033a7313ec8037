// Kernels that make the accesses of those that were profiled on real cards, at the same sizes: recorded SCENARIO...
#include "tests/workloads/checked.h"
#include "tests/workloads/scenarios.h"

constexpr int GROUP_SIZE = 256;
constexpr int COPIERS = 1 << 16;
constexpr int STRIDE = 32;
constexpr int ORDER = 1024;
constexpr int TILE = 32;
constexpr int ADDERS = 8192;
constexpr int STEPS = 16;

typedef float f32x2 __attribute__((ext_vector_type(2)));

__device__ int work_item()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void copy(const float *in, float *out, int elements)
{
    if (work_item() < elements)
        out[work_item()] = in[work_item()];
}

__global__ void stridedCopy(const float *in, float *out, int elements)
{
    const int index = work_item() * STRIDE % elements;
    if (index < elements)
        out[index] = in[index];
}

template <int PADDING> __global__ void transpose(const float *in, float *out, int order)
{
    __shared__ float tile[TILE][TILE + PADDING];
    const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    if (top + y < order && left + x < order)
        tile[y][x] = in[(top + y) * order + left + x];
    __syncthreads();
    if (left + y < order && top + x < order)
        out[(left + y) * order + top + x] = tile[x][y];
}

// Compilers after ROCm 5's leave the additions of a whole wave to one of its lanes.
__global__ void addToOne(unsigned *counts)
{
    atomicAdd(counts, 1);
}

__global__ void addToOwn(unsigned *counts)
{
    atomicAdd(&counts[work_item()], 1);
}

// From gfx90a on, each step is one packed instruction.
__global__ void packedSteps(f32x2 *values, float factor)
{
    f32x2 value = values[work_item()];
    for (int step = 0; step < STEPS; step++)
        value = value * factor + value;
    values[work_item()] = value;
}

using Mover = void(const float *, float *, int);

// Each `spacing`-th element of the output must come from `source(index)`.
static bool moves(Mover *kernel, dim3 groups, dim3 group, int argument, int elements, int spacing, int (*source)(int))
{
    Mirrored<float> in(elements), out(elements);
    for (int i = 0; i < elements; i++)
        in[i] = float(i + 1);
    in.upload();
    kernel<<<groups, group>>>(in.device, out.device, argument);
    out.download();
    for (int i = 0; i < elements; i += spacing)
        if (out[i] != in[source(i)])
            return false;
    return true;
}

static bool copies(Mover *kernel, int elements, int spacing)
{
    return moves(kernel, COPIERS / GROUP_SIZE, GROUP_SIZE, elements, elements, spacing, [](int i) { return i; });
}

static bool transposes(Mover *kernel)
{
    return moves(kernel, dim3(ORDER / TILE, ORDER / TILE), dim3(TILE, TILE), ORDER, ORDER * ORDER, 1,
                 [](int i) { return i % ORDER * ORDER + i / ORDER; });
}

static bool adds(void (*kernel)(unsigned *), unsigned addresses)
{
    Mirrored<unsigned> counts(addresses);
    counts.upload();
    kernel<<<ADDERS / GROUP_SIZE, GROUP_SIZE>>>(counts.device);
    counts.download();
    for (unsigned i = 0; i < addresses; i++)
        if (counts[i] != ADDERS / addresses)
            return false;
    return true;
}

static bool run_packed()
{
    Mirrored<f32x2> values(GROUP_SIZE);
    values[0] = f32x2{1, 3};
    values.upload();
    packedSteps<<<1, GROUP_SIZE>>>(values.device, 1);
    values.download();
    return values[0].x == 1 << STEPS && values[0].y == 3 << STEPS;
}

static const Scenario scenarios[] = {
    {"coalesced", [] { return copies(copy, COPIERS, 1); }},
    // Goes through its array twice.
    {"strided", [] { return copies(stridedCopy, COPIERS * STRIDE / 2, STRIDE); }},
    {"conflicts", [] { return transposes(transpose<0>); }},
    {"padded", [] { return transposes(transpose<1>); }},
    {"one-address", [] { return adds(addToOne, 1); }},
    {"own-address", [] { return adds(addToOwn, ADDERS); }},
    {"packed", run_packed},
};

int main(int argc, char **argv)
{
    return run_scenarios(scenarios, argc, argv);
}
