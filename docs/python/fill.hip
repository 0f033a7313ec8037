#include <hip/hip_runtime.h>

extern "C" __global__ void fill(float *data)
{
    data[blockIdx.x * 256 + threadIdx.x] = 1;
}
