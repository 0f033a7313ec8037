// A vector copy, and four relatives whose memory traffic is as easy to work out by hand.
// Also for: gfx1100 gfx1201
#include "tests/workloads/checked.h"

#include <cstring>

constexpr int GROUP_SIZE = 256;
constexpr int WRITE_STRIDE = 8; // doubles: one in each 64 bytes
constexpr long ELEMENT_LIMIT = 1L << 27;

// All kernels take the same arguments, whether they need them or not.
__global__ void vecCopy(double *a, double *, double *c, int n, int)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n)
        c[id] = a[id];
}

__global__ void vecCopyFloats(float *a, float *, float *c, int n, int)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n)
        c[id] = a[id];
}

__global__ void vecAdd(double *a, double *b, double *c, int n, int)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n)
        c[id] = a[id] + b[id];
}

__global__ void vecCopyStrided(double *a, double *, double *c, int n, int stride)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n)
        c[id * stride] = a[id];
}

// A copy that has regressed: it writes everything to b as well.
__global__ void vecCopyTwice(double *a, double *b, double *c, int n, int)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n)
        b[id] = c[id] = a[id];
}

struct Options {
    int elements = 1 << 20;
    int launches = 3;
    const char *kernel = "copy";
};

enum class Second { UNUSED, ADDED, WRITTEN };

template <typename T>
static int run(const Options &options, void (*kernel)(T *, T *, T *, int, int), Second second, int stride)
{
    const int n = options.elements;
    Mirrored<T> a(n), b(second == Second::UNUSED ? 1 : n), c(size_t(n) * stride);
    for (int i = 0; i < n; i++)
        a[i] = T(i + 1);
    a.upload();
    if (second == Second::ADDED) {
        for (int i = 0; i < n; i++)
            b[i] = T(i % 7);
        b.upload();
    }

    for (int launch = 0; launch < options.launches; launch++) {
        kernel<<<(n + GROUP_SIZE - 1) / GROUP_SIZE, GROUP_SIZE>>>(a.device, b.device, c.device, n, stride);
        CHECK(hipGetLastError());
        CHECK(hipDeviceSynchronize());
    }

    c.download();
    if (second == Second::WRITTEN)
        b.download();
    for (int i = 0; i < n; i++) {
        const T expected = second == Second::ADDED ? a[i] + b[i] : a[i];
        if (c[size_t(i) * stride] != expected || (second == Second::WRITTEN && b[i] != expected)) {
            std::fprintf(stderr, "vcopy: element %d is wrong\n", i);
            return EXIT_FAILURE;
        }
    }
    std::printf("vcopy: %s of %d elements, %d launches: correct\n", options.kernel, n, options.launches);
    return EXIT_SUCCESS;
}

static int usage()
{
    std::fputs("usage: vcopy [--elements N] [--launches N] [--kernel copy|floats|add|strided|twice]\n", stderr);
    return 2;
}

static bool parse_count(const char *text, int *count)
{
    char *end;
    const long value = std::strtol(text, &end, 10);
    *count = int(value);
    return *end == '\0' && value > 0 && value <= ELEMENT_LIMIT;
}

static bool parse_option(const char *name, const char *value, Options *options)
{
    if (std::strcmp(name, "--elements") == 0)
        return parse_count(value, &options->elements);
    if (std::strcmp(name, "--launches") == 0)
        return parse_count(value, &options->launches);
    options->kernel = value;
    return std::strcmp(name, "--kernel") == 0;
}

int main(int argc, char **argv)
{
    Options options;
    for (int i = 1; i < argc; i += 2)
        if (i + 1 == argc || !parse_option(argv[i], argv[i + 1], &options))
            return usage();

    if (std::strcmp(options.kernel, "copy") == 0)
        return run(options, vecCopy, Second::UNUSED, 1);
    if (std::strcmp(options.kernel, "floats") == 0)
        return run(options, vecCopyFloats, Second::UNUSED, 1);
    if (std::strcmp(options.kernel, "add") == 0)
        return run(options, vecAdd, Second::ADDED, 1);
    if (std::strcmp(options.kernel, "strided") == 0)
        return run(options, vecCopyStrided, Second::UNUSED, WRITE_STRIDE);
    if (std::strcmp(options.kernel, "twice") == 0)
        return run(options, vecCopyTwice, Second::WRITTEN, 1);
    return usage();
}
