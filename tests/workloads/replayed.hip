// Kernels that must run exactly once, in every kind of memory, and kernels that cannot be run again:
//
//     replayed [SCENARIO]...
//
// Each has a kernel of its own name. BYTES, WRITTEN and OTHER_BYTES in the environment size the benchmark's.
// Build with: -lhsa-runtime64
#include "tests/workloads/checked.h"
#include "tests/workloads/scenarios.h"

#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#ifdef __clang_analyzer__
// The linter does not get hipcc's headers for the device.
__device__ void *malloc(size_t size);
__device__ void free(void *memory);
#endif

constexpr int GROUP = 256, COUNT = 8 * GROUP, LAUNCHES = 2;
constexpr size_t BYTES = COUNT * sizeof(int);

#define ITEM (blockIdx.x * blockDim.x + threadIdx.x)
#define ADDING_KERNEL(name)                                                                                            \
    __global__ void name(int *x)                                                                                       \
    {                                                                                                                  \
        x[ITEM] += 1;                                                                                                  \
    }

ADDING_KERNEL(increment)
ADDING_KERNEL(pinned)
ADDING_KERNEL(registered)
ADDING_KERNEL(managed)
ADDING_KERNEL(peer)
ADDING_KERNEL(graph)
ADDING_KERNEL(events)
ADDING_KERNEL(beside_copies)
ADDING_KERNEL(beside_stores)
ADDING_KERNEL(beside_frees)
ADDING_KERNEL(beside_network)
ADDING_KERNEL(greedy)
ADDING_KERNEL(crowded)
ADDING_KERNEL(shared)
ADDING_KERNEL(no_room)
ADDING_KERNEL(xnack)
ADDING_KERNEL(sized)
ADDING_KERNEL(much_else)
ADDING_KERNEL(pooled)
ADDING_KERNEL(streams)
ADDING_KERNEL(forks)
ADDING_KERNEL(locked)
ADDING_KERNEL(fine_grained)

__device__ int counted[COUNT];
__constant__ int *aimed_at;

__global__ void global(int *out)
{
    static int unnamed[COUNT];
    out[ITEM] = (counted[ITEM] += 1) + (unnamed[ITEM] += 2);
}

__global__ void constant()
{
    aimed_at[ITEM] += 1;
}

__global__ void atomics(int *sum, int *places)
{
    places[atomicAdd(sum, 1)] += 1;
}

// One step of an odd-even sort.
__global__ void sort(int *x, int parity)
{
    const int left = 2 * ITEM + parity;
    if (left + 1 < COUNT && x[left] > x[left + 1]) {
        const int larger = x[left];
        x[left] = x[left + 1];
        x[left + 1] = larger;
    }
}

__global__ void stored(int ***table)
{
    (**table)[ITEM] += 1;
}

__global__ void stored_pinned(int ***table)
{
    (**table)[ITEM] += 1;
}

__global__ void stored_middle(int ***table)
{
    (**table)[ITEM] += 1;
}

__global__ void linked(int **record)
{
    (*record)[ITEM] += 1;
}

__global__ void computed(uintptr_t disguised)
{
    reinterpret_cast<int *>(~disguised)[ITEM] += 1;
}

#define OFFSET_KERNEL(name)                                                                                            \
    __global__ void name(int *base, ptrdiff_t offset)                                                                  \
    {                                                                                                                  \
        base[offset + ITEM] += 1;                                                                                      \
    }

OFFSET_KERNEL(offset_later)
OFFSET_KERNEL(far_base)
OFFSET_KERNEL(hidden_pinned)
OFFSET_KERNEL(hidden_peer)

__global__ void tagged(const uintptr_t *stored)
{
    reinterpret_cast<int *>(*stored << 16 >> 16)[ITEM] += 1;
}

__global__ void reads_by_offset(int *out, const int *base, ptrdiff_t offset)
{
    out[ITEM] += base[offset + ITEM];
}

__global__ void pinned_base(int *base, ptrdiff_t offset)
{
    base[ITEM] += base[offset + ITEM];
}

// An atomic that returns a value could steer it to other places in another run.
#define VARYING_KERNEL(name)                                                                                           \
    __global__ void name(int *x)                                                                                       \
    {                                                                                                                  \
        x[ITEM] += atomicAdd(&x[COUNT], 0) + 1;                                                                        \
    }

VARYING_KERNEL(beside_small_copies)
VARYING_KERNEL(beside_later_run)

__global__ void dynamic_lds(int *x)
{
    extern __shared__ int values[];
    values[threadIdx.x] = x[ITEM];
    __syncthreads();
    x[ITEM] = values[GROUP - 1 - threadIdx.x] + 1;
}

__global__ void stack(int *x, int step)
{
    int own[GROUP];
    for (int i = 0; i < GROUP; i++)
        own[i * step % GROUP] = i;
    x[ITEM] += own[x[ITEM] * 0 + step];
}

// Which page it adds to depends on the clock.
__global__ void unsteady(long long *x, int pages, int page_words)
{
    const long long now = clock64();
    long long *page = x + (now / 100 + now / 10000) % pages * page_words;
    page[0] += 1;
    page[1] = now;
}

// In some runs it adds to `x`, and to memory that no pointer leads to.
__global__ void sometimes(int *x, uintptr_t disguised)
{
    const long long now = clock64();
    x[0] += 1;
    if ((now / 100 + now / 10000) % 3 == 0) {
        x[1] += 1;
        *reinterpret_cast<int *>(~disguised) += 1;
    }
}

// Writes the same each time, after as many instructions as the clock says.
__global__ void dawdles(int *x)
{
    for (int rounds = clock64() / 16 % 512; rounds > 0; rounds--)
        asm volatile("v_mov_b32 v1, v1" ::: "v1");
    x[ITEM] += 1;
}

__global__ void prints()
{
    printf("said once\n");
}

__global__ void allocates(int *x)
{
    volatile int *own = static_cast<int *>(malloc(sizeof *own));
    *own = 1;
    x[ITEM] += *own;
    free(const_cast<int *>(own));
}

#define WAITING_KERNEL(name)                                                                                           \
    __global__ void name(int *flags, int *x)                                                                           \
    {                                                                                                                  \
        __atomic_store_n(&flags[0], 1, __ATOMIC_RELEASE);                                                              \
        while (__atomic_load_n(&flags[1], __ATOMIC_ACQUIRE) == 0)                                                      \
            __builtin_amdgcn_s_sleep(100);                                                                             \
        x[ITEM] += 1;                                                                                                  \
    }

WAITING_KERNEL(talks_to_host)
WAITING_KERNEL(talks_to_peer)
WAITING_KERNEL(waits_for_copy)
WAITING_KERNEL(waits_for_stream)
WAITING_KERNEL(waits_for_store)

__global__ void answer(int *flags)
{
    __atomic_store_n(&flags[1], 1, __ATOMIC_RELEASE);
}

static int *zeroed(size_t bytes = BYTES)
{
    int *memory;
    const std::vector<char> zeros(std::min(bytes, BYTES));
    CHECK(hipMalloc(&memory, bytes));
    CHECK(hipMemcpy(memory, zeros.data(), zeros.size(), hipMemcpyHostToDevice));
    return memory;
}

static int *zeroed_pinned(size_t bytes = BYTES)
{
    int *memory;
    CHECK(hipHostMalloc(&memory, bytes));
    return static_cast<int *>(std::memset(memory, 0, bytes));
}

static hipStream_t new_stream()
{
    hipStream_t stream;
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

static std::vector<int> contents(const int *memory, size_t count = COUNT)
{
    std::vector<int> values(count);
    CHECK(hipDeviceSynchronize());
    CHECK(hipMemcpy(values.data(), memory, count * sizeof(int), hipMemcpyDefault));
    return values;
}

static bool holds(const int *memory, int value, size_t count = COUNT)
{
    return contents(memory, count) == std::vector<int>(count, value);
}

template <typename... Arguments> static void launch(void (*kernel)(Arguments...), Arguments... arguments)
{
    for (int i = 0; i < LAUNCHES; i++)
        kernel<<<COUNT / GROUP, GROUP>>>(arguments...);
}

static bool adds(void (*kernel)(int *), int *memory)
{
    launch(kernel, memory);
    return holds(memory, LAUNCHES);
}

static bool run_registered()
{
    static std::vector<int> memory(COUNT + 1);
    int *on_gpu;
    CHECK(hipHostRegister(&memory[1], BYTES, hipHostRegisterMapped));
    CHECK(hipHostGetDevicePointer(reinterpret_cast<void **>(&on_gpu), &memory[1], 0));
    launch(registered, on_gpu);
    CHECK(hipDeviceSynchronize());
    return std::count(memory.begin(), memory.end(), LAUNCHES) == COUNT && memory[0] == 0;
}

static bool run_managed()
{
    int *memory;
    CHECK(hipMallocManaged(&memory, BYTES));
    return adds(managed, static_cast<int *>(std::memset(memory, 0, BYTES)));
}

static bool run_global()
{
    int *out = zeroed();
    launch(global, out);
    return holds(out, 3 * LAUNCHES);
}

static bool run_constant()
{
    int *x = zeroed();
    CHECK(hipMemcpyToSymbol(HIP_SYMBOL(aimed_at), &x, sizeof x));
    launch(constant);
    return holds(x, LAUNCHES);
}

static bool run_atomics()
{
    int *sum = zeroed(), *places = zeroed(LAUNCHES * BYTES);
    CHECK(hipMemcpy(places + COUNT, places, BYTES, hipMemcpyDeviceToDevice));
    launch(atomics, sum, places);
    return holds(sum, LAUNCHES * COUNT, 1) && holds(places, 1, LAUNCHES * COUNT);
}

static bool run_sort()
{
    std::vector<int> values(COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = i * 7919 % COUNT;
    int *x = zeroed();
    CHECK(hipMemcpy(x, values.data(), BYTES, hipMemcpyHostToDevice));
    for (int parity = 0; parity < LAUNCHES; parity++) {
        sort<<<COUNT / GROUP, GROUP>>>(x, parity);
        for (int left = parity; left + 1 < COUNT; left += 2)
            std::sort(&values[left], &values[left] + 2);
    }
    return contents(x) == values;
}

static bool adds_through_table(void (*kernel)(int ***), int *x)
{
    int **row = reinterpret_cast<int **>(zeroed()), ***table = reinterpret_cast<int ***>(zeroed());
    CHECK(hipMemcpy(row, &x, sizeof x, hipMemcpyHostToDevice));
    CHECK(hipMemcpy(table, &row, sizeof row, hipMemcpyHostToDevice));
    launch(kernel, table);
    return holds(x, LAUNCHES) && std::memcmp(contents(reinterpret_cast<int *>(row)).data(), &x, sizeof x) == 0;
}

static bool run_linked()
{
    int *x = zeroed_pinned(), **record = reinterpret_cast<int **>(zeroed_pinned());
    *record = x;
    launch(linked, record);
    return holds(x, LAUNCHES) && *record == x;
}

static bool run_computed()
{
    int *x = zeroed();
    launch(computed, ~reinterpret_cast<uintptr_t>(x));
    return holds(x, LAUNCHES);
}

static ptrdiff_t distance(const int *from, const int *to)
{
    return (reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from)) / ptrdiff_t(sizeof(int));
}

static bool adds_by_offset(void (*kernel)(int *, ptrdiff_t), int *base, int *x)
{
    launch(kernel, base, distance(base, x));
    return holds(x, LAUNCHES);
}

// Once it has been replayed, at the far end of a large allocation.
static bool run_offset_later()
{
    constexpr size_t LARGE = 16 << 20;
    int *base = zeroed(), *large = zeroed(LARGE), *x = large + LARGE / sizeof(int) - COUNT;
    CHECK(hipMemcpy(x, base, BYTES, hipMemcpyDeviceToDevice));
    const bool is_right = adds_by_offset(offset_later, base, base) && adds_by_offset(offset_later, base, x);
    CHECK(hipFree(large));
    return is_right;
}

static bool run_far_base()
{
    int *x = zeroed();
    return adds_by_offset(far_base, reinterpret_cast<int *>(reinterpret_cast<uintptr_t>(x) - (1ULL << 41)), x);
}

static bool run_tagged()
{
    int *x = zeroed(), *stored = zeroed();
    const uintptr_t word = reinterpret_cast<uintptr_t>(x) | 1ULL << 60;
    CHECK(hipMemcpy(stored, &word, sizeof word, hipMemcpyHostToDevice));
    launch(tagged, reinterpret_cast<const uintptr_t *>(stored));
    return holds(x, LAUNCHES);
}

static int *ones()
{
    int *memory = zeroed();
    CHECK(hipMemcpy(memory, std::vector<int>(COUNT, 1).data(), BYTES, hipMemcpyHostToDevice));
    return memory;
}

static bool run_reads_by_offset()
{
    int *out = zeroed();
    const int *base = zeroed_pinned();
    launch(reads_by_offset, out, base, distance(base, ones() + 1) - 1);
    return holds(out, LAUNCHES);
}

static bool run_pinned_base()
{
    int *base = zeroed_pinned();
    launch(pinned_base, base, distance(base, ones()));
    return holds(base, LAUNCHES);
}

static bool run_dynamic_lds()
{
    int *x = zeroed();
    for (int i = 0; i < LAUNCHES; i++)
        dynamic_lds<<<COUNT / GROUP, GROUP, GROUP * sizeof(int)>>>(x);
    return holds(x, LAUNCHES);
}

static bool run_pooled()
{
    int *x;
    hipStream_t stream = new_stream();
    CHECK(hipMallocAsync(reinterpret_cast<void **>(&x), BYTES, stream));
    CHECK(hipMemsetAsync(x, 0, BYTES, stream));
    for (int i = 0; i < LAUNCHES; i++)
        pooled<<<COUNT / GROUP, GROUP, 0, stream>>>(x);
    const bool is_right = holds(x, LAUNCHES);
    CHECK(hipFreeAsync(x, stream));
    return is_right;
}

// Each has a half of the same page.
static bool run_streams()
{
    int *x = zeroed();
    for (int i = 0; i < LAUNCHES; i++)
        streams<<<1, GROUP, 0, new_stream()>>>(x + i * GROUP);
    return holds(x, 1, LAUNCHES * GROUP);
}

static bool run_forks()
{
    int *x = zeroed(), status = 0;
    launch(forks, x);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    return waitpid(child, &status, 0) == child && status == 0 && holds(x, LAUNCHES);
}

static bool run_much_else()
{
    int *other;
    CHECK(hipMalloc(&other, size_t(9) << 30));
    const bool is_right = adds(much_else, zeroed());
    CHECK(hipFree(other));
    return is_right;
}

// As UCX does before it registers a buffer with the network card.
static bool run_locked()
{
    int *x = zeroed();
    void *same;
    return hsa_amd_memory_lock(x, BYTES, nullptr, 0, &same) != HSA_STATUS_SUCCESS ? adds(increment, x)
                                                                                  : adds(locked, x);
}

static bool run_stack()
{
    int *x = zeroed();
    for (int i = 0; i < LAUNCHES; i++)
        stack<<<1, 64>>>(x, 3);
    return holds(x, LAUNCHES, 64);
}

static bool run_unsteady()
{
    constexpr int PAGES = 16, PAGE_WORDS = 1024;
    Mirrored<long long> x(PAGES * PAGE_WORDS);
    x.upload();
    for (int i = 0; i < LAUNCHES; i++)
        unsteady<<<1, 1>>>(x.device, PAGES, PAGE_WORDS);
    x.download();
    long long sum = 0;
    for (int page = 0; page < PAGES; page++)
        sum += x[page * PAGE_WORDS];
    return sum == LAUNCHES;
}

static bool run_sometimes()
{
    constexpr int TRIES = 8;
    int *x = zeroed(), *hidden = zeroed();
    for (int i = 0; i < TRIES; i++)
        sometimes<<<1, 1>>>(x, ~reinterpret_cast<uintptr_t>(hidden));
    return contents(x, 2) == std::vector<int>{TRIES, contents(hidden)[0]};
}

static bool run_fine_grained()
{
    int *x;
    CHECK(hipExtMallocWithFlags(reinterpret_cast<void **>(&x), BYTES, hipDeviceMallocFinegrained));
    CHECK(hipMemcpy(x, zeroed(), BYTES, hipMemcpyDeviceToDevice));
    return adds(fine_grained, x);
}

// Of GPU 1, for GPU 0.
static int *peers_memory()
{
    CHECK(hipSetDevice(1));
    int *memory = zeroed();
    CHECK(hipSetDevice(0));
    static const hipError_t once = hipDeviceEnablePeerAccess(1, 0);
    CHECK(once);
    return memory;
}

static bool run_graph()
{
    int *x = zeroed();
    hipStream_t stream = new_stream();
    hipGraph_t captured;
    hipGraphExec_t runnable;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    graph<<<COUNT / GROUP, GROUP, 0, stream>>>(x);
    CHECK(hipStreamEndCapture(stream, &captured));
    CHECK(hipGraphInstantiate(&runnable, captured, nullptr, nullptr, 0));
    for (int i = 0; i < LAUNCHES; i++)
        CHECK(hipGraphLaunch(runnable, stream));
    return holds(x, LAUNCHES);
}

// Copies that wait behind each launch in its stream see it exactly once, and so does the next launch them.
static bool run_events()
{
    int *x = zeroed(), *seen = zeroed_pinned(LAUNCHES * BYTES);
    hipStream_t stream = new_stream();
    hipEvent_t start, stop;
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&stop));
    void *arguments[] = {&x};
    for (int i = 0; i < LAUNCHES; i++) {
        CHECK(hipExtLaunchKernel(reinterpret_cast<void *>(events), COUNT / GROUP, GROUP, arguments, 0, stream, start,
                                 stop, 0));
        CHECK(hipMemcpyAsync(seen + i * COUNT, x, BYTES, hipMemcpyDeviceToHost, stream));
    }
    CHECK(hipStreamSynchronize(stream));
    float milliseconds = 0;
    CHECK(hipEventElapsedTime(&milliseconds, start, stop));
    return milliseconds > 0 && holds(seen, 1) && holds(seen + COUNT, 2);
}

// Has another thread do `step` with 1, 2, 3 and so on throughout, for as long as that returns true.
template <typename Step> static bool adds_beside(void (*kernel)(int *), int *x, Step step)
{
    std::atomic<int> steps{0};
    std::atomic<bool> is_over{false}, is_right{true};
    std::thread other([&] {
        while (!is_over && (is_right = step(steps + 1)))
            steps++;
    });
    while (steps == 0 && is_right)
        std::this_thread::yield();
    launch(kernel, x);
    CHECK(hipStreamSynchronize(nullptr));
    is_over = true;
    other.join();
    return is_right && holds(x, LAUNCHES);
}

// Into a buffer of its own, and into the part of the kernel's that the kernel leaves alone.
static bool run_beside_copies()
{
    constexpr size_t MANY = 16 * COUNT;
    int *x = zeroed(BYTES + MANY * sizeof(int)), *other = zeroed(MANY * sizeof(int));
    int *source = zeroed_pinned(MANY * sizeof(int)), *back = zeroed_pinned(MANY * sizeof(int));
    hipStream_t stream = new_stream();
    return adds_beside(beside_copies, x, [&](int step) {
        int *target = step % 2 ? other : x + COUNT;
        std::fill_n(source, MANY, step);
        CHECK(hipMemcpyAsync(target, source, MANY * sizeof(int), hipMemcpyHostToDevice, stream));
        CHECK(hipMemcpyAsync(back, target, MANY * sizeof(int), hipMemcpyDeviceToHost, stream));
        CHECK(hipStreamSynchronize(stream));
        return std::equal(source, source + MANY, back);
    });
}

// In the very page that the kernel writes.
static bool run_beside_stores()
{
    int *memory = zeroed_pinned(BYTES + sizeof(int));
    volatile int *own = memory;
    return adds_beside(beside_stores, memory + 1, [&](int step) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
        const bool is_kept = *own == step - 1;
        *own = step;
        return is_kept;
    });
}

// ROCm 5 makes these with the CPU. They go to the page where the kernel's results end.
static bool run_beside_small_copies()
{
    int *x = zeroed(2 * BYTES) + 2, *own = x + COUNT + 2;
    CHECK(hipMemcpy(x + COUNT - 2, x, 8 * sizeof *x, hipMemcpyDeviceToDevice));
    hipStream_t stream = new_stream();
    return adds_beside(beside_small_copies, x, [&](int step) {
        int found = 0;
        CHECK(hipMemcpyAsync(&found, own, sizeof found, hipMemcpyDeviceToHost, stream));
        CHECK(hipStreamSynchronize(stream));
        CHECK(hipMemcpyAsync(own, &step, sizeof step, hipMemcpyHostToDevice, stream));
        CHECK(hipStreamSynchronize(stream));
        return found == step - 1;
    });
}

// The CPU stores beside the kernel's result, and into another page, once it has seen the replay take that result back.
static bool run_beside_later_run()
{
    volatile int *x = zeroed(4 * BYTES);
    x[COUNT] = 0;
    beside_later_run<<<1, 1>>>(const_cast<int *>(x));
    for (int wanted : {1, 0}) {
        for (int looks = 0; x[0] != wanted && looks < 100000000; looks++)
            std::this_thread::yield();
    }
    x[2] = x[2 * COUNT] = 7;
    CHECK(hipDeviceSynchronize());
    return x[0] == 1 && x[2] == 7 && x[2 * COUNT] == 7;
}

// The CPU stands in for a network card, which writes into the kernel's allocation during its first run.
static bool run_beside_network()
{
    volatile int *x = zeroed(4 * BYTES);
    beside_network<<<1, 1>>>(const_cast<int *>(x));
    while (x[0] == 0)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    x[COUNT] = 7;
    CHECK(hipDeviceSynchronize());
    return x[0] == 1 && x[COUNT] == 7;
}

// Through HSA, since hipFree waits for all kernels.
static bool run_beside_frees()
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    int *x = zeroed();
    hsa_amd_pointer_info(x, &info, nullptr, nullptr, nullptr);
    hsa_amd_memory_pool_t pool;
    hsa_amd_agent_iterate_memory_pools(
        info.agentOwner,
        [](hsa_amd_memory_pool_t first, void *found) {
            *static_cast<hsa_amd_memory_pool_t *>(found) = first;
            return HSA_STATUS_INFO_BREAK;
        },
        &pool);
    return adds_beside(beside_frees, x, [&](int) {
        void *memory;
        if (hsa_amd_memory_pool_allocate(pool, 4 << 20, 0, &memory) != HSA_STATUS_SUCCESS)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        return hsa_amd_memory_pool_free(memory) == HSA_STATUS_SUCCESS;
    });
}

// Takes all of the GPU's memory that can be had, in pieces of at least 2 MiB.
static std::vector<void *> take_all(size_t *total = nullptr)
{
    std::vector<void *> pieces;
    for (size_t bytes = size_t(1) << 38; bytes >= 2 << 20; bytes /= 2) {
        for (void *piece; hipMalloc(&piece, bytes) == hipSuccess; pieces.push_back(piece)) {
            if (total)
                *total += bytes;
        }
    }
    (void)hipGetLastError();
    return pieces;
}

static void give_back(const std::vector<void *> &pieces)
{
    for (void *piece : pieces)
        CHECK(hipFree(piece));
}

// So that the runtime has made its queue and loaded the kernels.
static void start_up()
{
    answer<<<1, 1>>>(zeroed());
    CHECK(hipDeviceSynchronize());
}

static bool run_greedy()
{
    size_t before = 0, after = 0;
    int *x = zeroed(8 << 20);
    start_up();
    give_back(take_all(&before));
    greedy<<<COUNT / GROUP, GROUP>>>(x);
    CHECK(hipDeviceSynchronize());
    greedy<<<COUNT / GROUP, GROUP>>>(x);
    give_back(take_all(&after));
    return after == before && holds(x, LAUNCHES);
}

static bool run_crowded()
{
    int *x = zeroed(16 << 20), *spare = zeroed(28 << 20);
    start_up();
    const std::vector<void *> pieces = take_all();
    CHECK(hipFree(spare));
    const bool is_right = adds(crowded, x);
    give_back(pieces);
    return is_right;
}

static bool run_no_room()
{
    size_t available, total;
    CHECK(hipMemGetInfo(&available, &total));
    int *x = zeroed(total / 4 * 3);
    const bool is_right = adds(no_room, x);
    CHECK(hipFree(x));
    return is_right;
}

static bool run_shared()
{
    int *x = zeroed(2 << 20);
    hipIpcMemHandle_t handle;
    CHECK(hipIpcGetMemHandle(&handle, x));
    return adds(shared, x);
}

static bool run_xnack()
{
    std::vector<int> x(COUNT);
    launch(xnack, x.data());
    CHECK(hipDeviceSynchronize());
    return x == std::vector<int>(COUNT, LAUNCHES);
}

static bool run_prints()
{
    prints<<<1, 1>>>();
    return hipDeviceSynchronize() == hipSuccess;
}

static bool run_allocates()
{
    int *x = zeroed();
    allocates<<<1, 1>>>(x);
    return holds(x, 1, 1);
}

// The kernel ends only after `respond`, which gets its flags and a stream.
template <typename Respond> static bool waits(void (*kernel)(int *, int *), int *flags, Respond respond)
{
    int *x = zeroed();
    hipStream_t own = new_stream(), other = new_stream();
    answer<<<1, 1, 0, other>>>(x);
    CHECK(hipStreamSynchronize(other));
    kernel<<<1, 1, 0, own>>>(flags, x);
    respond(flags, other);
    return holds(x, 1, 1);
}

static void wait_for_start(int *flags)
{
    while (__atomic_load_n(&flags[0], __ATOMIC_ACQUIRE) == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// The CPU reaches the GPU's memory through a large BAR.
static void answer_by_store(int *flags, hipStream_t)
{
    wait_for_start(flags);
    __atomic_store_n(&flags[1], 1, __ATOMIC_RELEASE);
}

static void answer_by_kernel(int *flags, hipStream_t stream)
{
    wait_for_start(flags);
    answer<<<1, 1, 0, stream>>>(flags);
}

static void answer_by_copy(int *flags, hipStream_t)
{
    int *one = zeroed_pinned();
    *one = 1;
    wait_for_start(flags);
    hsa_memory_copy(&flags[1], one, sizeof *one);
}

static size_t size_given(const char *variable, size_t otherwise)
{
    const char *value = std::getenv(variable);
    return value ? std::stoull(value) : otherwise;
}

static bool run_sized()
{
    const size_t bytes = size_given("BYTES", BYTES), written = size_given("WRITTEN", BYTES);
    const size_t others = size_given("OTHER_BYTES", 0);
    int *x = zeroed(bytes);
    if (others > 0)
        zeroed(others);
    for (int i = 0; i < 4; i++) {
        const auto start = std::chrono::steady_clock::now();
        sized<<<written / sizeof(int) / GROUP, GROUP>>>(x);
        CHECK(hipDeviceSynchronize());
        std::printf("took %.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return holds(x, 4, GROUP);
}

static const Scenario scenarios[] = {
    {"increment", [] { return adds(increment, zeroed()); }},
    {"pinned", [] { return adds(pinned, zeroed_pinned()); }},
    {"registered", run_registered},
    {"managed", run_managed},
    {"global", run_global},
    {"constant", run_constant},
    {"atomics", run_atomics},
    {"sort", run_sort},
    {"stored", [] { return adds_through_table(stored, zeroed()); }},
    {"stack", run_stack},
    {"unsteady", run_unsteady},
    {"sometimes", run_sometimes},
    {"fine_grained", run_fine_grained},
    {"dawdles", [] { return adds(dawdles, zeroed()); }},
    {"peer", [] { return adds(peer, peers_memory()); }},
    {"graph", run_graph},
    {"events", run_events},
    {"beside_copies", run_beside_copies},
    {"beside_stores", run_beside_stores},
    {"beside_frees", run_beside_frees},
    {"beside_network", run_beside_network},
    {"greedy", run_greedy},
    {"crowded", run_crowded},
    {"stored_pinned", [] { return adds_through_table(stored_pinned, zeroed_pinned()); }},
    {"stored_middle", [] { return adds_through_table(stored_middle, zeroed_pinned(2 * BYTES) + COUNT); }},
    {"linked", run_linked},
    {"computed", run_computed},
    {"offset_later", run_offset_later},
    {"far_base", run_far_base},
    {"tagged", run_tagged},
    {"hidden_pinned", [] { return adds_by_offset(hidden_pinned, zeroed(), zeroed_pinned()); }},
    {"hidden_peer", [] { return adds_by_offset(hidden_peer, zeroed(), peers_memory()); }},
    {"reads_by_offset", run_reads_by_offset},
    {"pinned_base", run_pinned_base},
    {"dynamic_lds", run_dynamic_lds},
    {"pooled", run_pooled},
    {"streams", run_streams},
    {"forks", run_forks},
    {"much_else", run_much_else},
    {"locked", run_locked},
    {"beside_small_copies", run_beside_small_copies},
    {"beside_later_run", run_beside_later_run},
    {"no_room", run_no_room},
    {"shared", run_shared},
    {"xnack", run_xnack},
    {"prints", run_prints},
    {"allocates", run_allocates},
    {"talks_to_host", [] { return waits(talks_to_host, zeroed_pinned(), answer_by_store); }},
    {"talks_to_peer", [] { return waits(talks_to_peer, peers_memory(), answer_by_store); }},
    {"waits_for_copy", [] { return waits(waits_for_copy, zeroed(), answer_by_copy); }},
    {"waits_for_stream", [] { return waits(waits_for_stream, zeroed(), answer_by_kernel); }},
    {"waits_for_store", [] { return waits(waits_for_store, zeroed(), answer_by_store); }},
    {"sized", run_sized},
};

int main(int argc, char **argv)
{
    return run_scenarios(scenarios, argc, argv);
}
