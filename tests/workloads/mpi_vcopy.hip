/* A vector copy on every rank of an MPI job. Each rank prints "rank R of N: ok".
 *
 *   mpi_vcopy [--elements N] [--launches N] [--grow] [--gpu-first] [--gpu-last] [--no-mpi] [--receive]
 *
 * Each launch copies 4096 doubles in groups of 256, or with --grow (R + 1) times as many. --gpu-first and --gpu-last
 * add a launch before MPI_Init and after MPI_Finalize. Rank R uses GPU R modulo the number of GPUs.
 * --receive first gives MPI the GPU's buffer for an empty message. */
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

#include "tests/workloads/checked.h"

constexpr int group_size = 256;

__global__ void vecCopy(const double *from, double *to, int count)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        to[index] = from[index];
}

static bool copies_rightly(int count, int launches, bool receives = false)
{
    std::vector<double> input(count), output(count);
    std::iota(input.begin(), input.end(), 1.0);
    size_t bytes = count * sizeof(double);
    double *from, *to;
    CHECK(hipMalloc(&from, bytes));
    CHECK(hipMalloc(&to, bytes));
    CHECK(hipMemcpy(from, input.data(), bytes, hipMemcpyHostToDevice));
    if (receives)
        MPI_Recv(to, 0, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int launch = 0; launch < launches; launch++)
        vecCopy<<<(count + group_size - 1) / group_size, group_size>>>(from, to, count);
    CHECK(hipMemcpy(output.data(), to, bytes, hipMemcpyDeviceToHost));
    CHECK(hipFree(from));
    CHECK(hipFree(to));
    return input == output;
}

static int place_of(const char *option, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (std::strcmp(argv[i], option) == 0)
            return i;
    return 0;
}

int main(int argc, char **argv)
{
    auto has = [&](const char *option) { return place_of(option, argc, argv) != 0; };
    auto number = [&](const char *option, int otherwise) {
        int place = place_of(option, argc, argv);
        return place && place + 1 < argc ? std::atoi(argv[place + 1]) : otherwise;
    };
    int elements = number("--elements", 4096);
    bool right = !has("--gpu-first") || copies_rightly(elements, 1);

    int rank = 0, size = 1, gpus;
    if (!has("--no-mpi")) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
    CHECK(hipGetDeviceCount(&gpus));
    CHECK(hipSetDevice(rank % gpus));
    right &=
        copies_rightly(has("--grow") ? (rank + 1) * elements : elements, number("--launches", 1), has("--receive"));
    if (!has("--no-mpi")) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
    right &= !has("--gpu-last") || copies_rightly(elements, 1);
    std::printf("rank %d of %d: %s\n", rank, size, right ? "ok" : "wrong");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
