// Copies and waits whose numbers are known. Each copy prints "copy DIRECTION BYTES", and each call that a trace must
// show "call FUNCTION", with its bytes if it has any.
// Build with: -lhsa-runtime64
#include "tests/workloads/raw_queue.h"
#include "tests/workloads/scenarios.h"

#include <algorithm>
#include <unistd.h>

constexpr size_t MIB = 1 << 20;
const char *const UP = "host-to-device", *const DOWN = "device-to-host", *const ACROSS = "device-to-device";

#define CALL(function, ...) (CHECK(function(__VA_ARGS__)), std::printf("call %s\n", #function))
#define SIZED(bytes, function, ...)                                                                                    \
    (CHECK(function(__VA_ARGS__)), std::printf("call %s %zu\n", #function, size_t(bytes)))
#define COPY(direction, bytes, ...) (SIZED(bytes, __VA_ARGS__), expect_copy(direction, bytes))

static void expect_copy(const char *direction, size_t bytes)
{
    std::printf("copy %s %zu\n", direction, bytes);
}

__device__ char table[64];

__global__ void increment(char *data)
{
    data[threadIdx.x]++;
}

static void launch(char *data, hipStream_t stream = nullptr)
{
    increment<<<1, 64, 0, stream>>>(data);
    std::printf("call hipLaunchKernel\n");
}

static char *on_device(size_t bytes)
{
    void *memory;
    SIZED(bytes, hipMalloc, &memory, bytes);
    return static_cast<char *>(memory);
}

static char *pinned(size_t bytes)
{
    void *memory;
    SIZED(bytes, hipHostMalloc, &memory, bytes, 0);
    return static_cast<char *>(memory);
}

static bool all_are(const char *data, size_t bytes, char value)
{
    return size_t(std::count(data, data + bytes, value)) == bytes;
}

static bool usual()
{
    std::vector<char> host(MIB, 7);
    char *one = on_device(MIB), *other = on_device(MIB);
    for (int i = 0; i < 10; i++)
        COPY(UP, MIB, hipMemcpy, one, host.data(), MIB, hipMemcpyHostToDevice);
    launch(one);
    CALL(hipDeviceSynchronize);
    for (int i = 0; i < 2; i++)
        COPY(ACROSS, MIB, hipMemcpy, other, one, MIB, hipMemcpyDeviceToDevice);
    for (int i = 0; i < 3; i++)
        COPY(DOWN, MIB, hipMemcpy, host.data(), other, MIB, hipMemcpyDeviceToHost);
    SIZED(MIB, hipMemset, one, 0, MIB);
    CALL(hipFree, one);
    CALL(hipFree, other);
    return all_are(host.data(), 64, 8) && all_are(host.data() + 64, MIB - 64, 7);
}

// HIP takes another way for each of these: a kernel, a staging buffer, pinning, and pinning piece by piece.
static bool sizes()
{
    constexpr size_t MOST = 33 * MIB + 5;
    std::vector<char> pageable(MOST);
    char *locked = pinned(MOST), *one = on_device(MOST), *other = on_device(MIB), mark = 0;
    hipStream_t stream;
    CALL(hipStreamCreate, &stream);
    bool is_correct = true;
    for (size_t bytes : {size_t(1), size_t(4099), 3 * MIB + 1, MOST}) {
        for (char *host : {pageable.data(), locked}) {
            std::memset(host, ++mark, bytes);
            COPY(UP, bytes, hipMemcpyAsync, one, host, bytes, hipMemcpyHostToDevice, stream);
            COPY(ACROSS, bytes % MIB, hipMemcpyDtoDAsync, other, one, bytes % MIB, stream);
            CALL(hipStreamSynchronize, stream);
            std::memset(host, 0, bytes);
            COPY(DOWN, bytes, hipMemcpy, host, one, bytes, hipMemcpyDefault);
            is_correct &= host[0] == mark && host[bytes - 1] == mark;
        }
    }
    CALL(hipStreamDestroy, stream);
    return is_correct;
}

static bool shapes()
{
    constexpr size_t PITCH = 256, WIDTH = 100, HEIGHT = 8;
    // ROCm 7.2 can abort when it has pinned one page twice.
    alignas(4096) static char host[PITCH * HEIGHT] = {5}, back[PITCH * HEIGHT];
    char *locked = pinned(sizeof host), *one = on_device(sizeof host), *other = on_device(sizeof host);
    COPY(UP, WIDTH * HEIGHT, hipMemcpy2D, one, PITCH, host, PITCH, WIDTH, HEIGHT, hipMemcpyHostToDevice);
    COPY(ACROSS, WIDTH * HEIGHT, hipMemcpy2D, other, PITCH, one, PITCH, WIDTH, HEIGHT, hipMemcpyDeviceToDevice);
    COPY(DOWN, WIDTH * HEIGHT, hipMemcpy2D, locked, PITCH, other, PITCH, WIDTH, HEIGHT, hipMemcpyDeviceToHost);
    COPY(DOWN, WIDTH * HEIGHT, hipMemcpy2D, locked, WIDTH + 1, other, PITCH, WIDTH, HEIGHT, hipMemcpyDeviceToHost);
    hipMemcpy3DParms box = {};
    box.srcPtr = {other, PITCH, WIDTH, HEIGHT / 2};
    box.dstPtr = {back, PITCH, WIDTH, HEIGHT / 2};
    box.extent = {WIDTH, 3, 2};
    box.kind = hipMemcpyDeviceToHost;
    COPY(DOWN, WIDTH * 3 * 2, hipMemcpy3D, &box);
    COPY(UP, 48, hipMemcpyToSymbolAsync, HIP_SYMBOL(table), host, 48, 0, hipMemcpyHostToDevice, nullptr);
    COPY(DOWN, 16, hipMemcpyFromSymbol, back + 1, HIP_SYMBOL(table), 16, 0, hipMemcpyDeviceToHost);
    COPY("host-to-host", 32, hipMemcpy, back + 32, host, 32, hipMemcpyHostToHost);
    SIZED(40, hipMemsetD32, one, 0, 10);
    SIZED(0, hipMemcpy, one, host, 0, hipMemcpyHostToDevice);
    const bool is_refused = hipMemcpy(nullptr, host, 8, hipMemcpyHostToDevice) != hipSuccess;
    std::printf("call hipMemcpy\n");
    return is_refused && hipGetLastError() != hipSuccess && locked[0] == 5 && back[0] == 5 && back[1] == 5 &&
           back[32] == 5;
}

// The layouts of these descriptions changed with HIP 6, so a program can use them only on the HIP that it was built
// for.
static bool described()
{
    int version = 0;
    CHECK(hipRuntimeGetVersion(&version));
    if (version / 10000000 != HIP_VERSION_MAJOR)
        return true;
    char *host = pinned(4096), *device = on_device(4096);
    host[0] = 4;
    hip_Memcpy2D flat = {};
    flat.srcMemoryType = hipMemoryTypeHost;
    flat.srcHost = host;
    flat.dstMemoryType = hipMemoryTypeDevice;
    flat.dstDevice = device;
    flat.srcPitch = flat.dstPitch = 64;
    flat.WidthInBytes = 20;
    flat.Height = 7;
    COPY(UP, 140, hipMemcpyParam2D, &flat);
    alignas(4096) static char back[4096];
    HIP_MEMCPY3D box = {};
    box.srcMemoryType = hipMemoryTypeDevice;
    box.srcDevice = device;
    box.dstMemoryType = hipMemoryTypeHost;
    box.dstHost = back;
    box.srcPitch = box.dstPitch = 64;
    box.srcHeight = box.dstHeight = box.Height = 3;
    box.WidthInBytes = 20;
    box.Depth = 2;
    COPY(DOWN, 120, hipDrvMemcpy3D, &box);
    return back[0] == 4;
}

// Copies happen when the graph is launched, and not when they are captured.
static bool graph()
{
    char *host = pinned(MIB), *one = on_device(MIB), *other = on_device(MIB);
    std::memset(host, 0, MIB);
    hipStream_t stream;
    hipGraph_t captured;
    hipGraphExec_t ready;
    CALL(hipStreamCreate, &stream);
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    SIZED(MIB, hipMemcpyAsync, one, host, MIB, hipMemcpyHostToDevice, stream);
    launch(one, stream);
    SIZED(1001, hipMemcpyAsync, other, one, 1001, hipMemcpyDeviceToDevice, stream);
    SIZED(MIB, hipMemcpyAsync, host, other, MIB, hipMemcpyDeviceToHost, stream);
    CHECK(hipStreamEndCapture(stream, &captured));
    CALL(hipGraphInstantiate, &ready, captured, nullptr, nullptr, 0);
    for (int i = 0; i < 2; i++) {
        CALL(hipGraphLaunch, ready, stream);
        CALL(hipStreamSynchronize, stream);
        expect_copy(UP, MIB);
        expect_copy(ACROSS, 1001);
        expect_copy(DOWN, MIB);
    }
    return host[0] == 2;
}

static bool events()
{
    char *host = pinned(8 * MIB), *device = on_device(8 * MIB);
    hipEvent_t start, stop;
    float milliseconds = 0;
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&stop));
    CALL(hipEventRecord, start, nullptr);
    COPY(UP, 8 * MIB, hipMemcpyAsync, device, host, 8 * MIB, hipMemcpyHostToDevice, nullptr);
    CALL(hipEventRecord, stop, nullptr);
    CALL(hipEventSynchronize, stop);
    CHECK(hipEventElapsedTime(&milliseconds, start, stop));
    std::printf("elapsed %.0f\n", milliseconds * 1e6);
    return milliseconds > 0;
}

struct Plain {
    hsa_agent_t cpu, gpu;
    char *host, *device = nullptr;

    Plain()
    {
        CHECK_HSA(hsa_init());
        cpu = first_agent(HSA_DEVICE_TYPE_CPU);
        gpu = first_agent(HSA_DEVICE_TYPE_GPU);
        host = static_cast<char *>(host_buffer(MIB));
        auto allocate = [](hsa_amd_memory_pool_t pool, void *memory) {
            const bool has = hsa_amd_memory_pool_allocate(pool, MIB, 0, static_cast<void **>(memory)) == 0;
            return has ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
        };
        hsa_amd_agent_iterate_memory_pools(gpu, allocate, &device);
    }
    void upload(size_t bytes, hsa_signal_t done, const hsa_signal_t *after = nullptr) const
    {
        CHECK_HSA(hsa_amd_memory_async_copy(device, gpu, host, cpu, bytes, after != nullptr, after, done));
        expect_copy(UP, bytes);
    }
};

// No HIP and no queue, as before an OpenMP program's first kernel.
static bool plain()
{
    const Plain memory;
    const hsa_signal_t done = new_signal();
    std::memset(memory.host, 3, MIB);
    CHECK_HSA(hsa_amd_profiling_async_copy_enable(true));
    memory.upload(MIB, done);
    wait_for(done);
    hsa_amd_profiling_async_copy_time_t time;
    CHECK_HSA(hsa_amd_profiling_get_async_copy_time(done, &time));
    std::printf("elapsed %lu\n", time.end - time.start);
    CHECK_HSA(hsa_amd_profiling_async_copy_enable(false));

    // The GPU's agent may stand for both sides.
    hsa_signal_store_screlease(done, 1);
    CHECK_HSA(hsa_amd_memory_async_copy(memory.host, memory.gpu, memory.device, memory.gpu, 2000, 0, nullptr, done));
    expect_copy(DOWN, 2000);
    wait_for(done);

    const hsa_pitched_ptr_t to = {memory.host, 256, 1024}, from = {memory.device, 256, 1024};
    const hsa_dim3_t corner = {0, 0, 0}, range = {100, 3, 2};
    hsa_signal_store_screlease(done, 1);
    CHECK_HSA(hsa_amd_memory_async_copy_rect(&to, &corner, &from, &corner, &range, memory.gpu, hsaDeviceToHost, 0,
                                             nullptr, done));
    expect_copy(DOWN, 600);
    wait_for(done);

    hsa_signal_store_screlease(done, 3);
    const hsa_signal_t go = new_signal();
    for (int i = 0; i < 3; i++)
        memory.upload(300, done, &go);
    hsa_signal_store_screlease(go, 0);
    wait_for(done);
    const bool is_refused =
        hsa_amd_memory_async_copy(nullptr, memory.gpu, memory.host, memory.cpu, 8, 0, nullptr, done);
    CHECK_HSA(hsa_signal_destroy(done));
    CHECK_HSA(hsa_signal_destroy(go));

    char back[77] = {};
    CHECK_HSA(hsa_memory_copy(back, memory.device, sizeof back));
    expect_copy(DOWN, sizeof back);
    CHECK_HSA(hsa_shut_down());
    return is_refused && all_are(back, sizeof back, 3);
}

// Stops with one copy done and two that can never start.
static bool stuck()
{
    const Plain memory;
    const hsa_signal_t done = new_signal(), never = new_signal();
    memory.upload(100, done);
    wait_for(done);
    for (int i = 0; i < 2; i++)
        memory.upload(200, new_signal(), &never);
    std::fflush(stdout);
    for (;;)
        pause();
}

static bool peers()
{
    char host[4096] = {9}, *first = on_device(sizeof host);
    CHECK(hipSetDevice(1));
    char *second = on_device(sizeof host);
    COPY(UP, sizeof host, hipMemcpy, second, host, sizeof host, hipMemcpyHostToDevice);
    COPY(ACROSS, sizeof host, hipMemcpyPeer, first, 0, second, 1, sizeof host);
    CALL(hipDeviceSynchronize);
    host[0] = 0;
    COPY(DOWN, sizeof host, hipMemcpy, host, first, sizeof host, hipMemcpyDeviceToHost);
    return host[0] == 9;
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {{"usual", usual},         {"sizes", sizes}, {"shapes", shapes},
                                  {"described", described}, {"graph", graph}, {"events", events},
                                  {"plain", plain},         {"stuck", stuck}, {"peers", peers}};
    return argc > 1 ? run_scenarios(scenarios, argc, argv) : 2;
}
