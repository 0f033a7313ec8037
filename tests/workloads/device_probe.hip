// Tries a GPU's queues, counters and faults from below HIP. Each argument names a scenario.
// Build with: -lhsa-runtime64
// Also for: gfx1100 gfx1201
#include "tests/workloads/raw_queue.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

using namespace std::chrono_literals;
using Events = std::vector<hsa_ven_amd_aqlprofile_event_t>;

constexpr uint32_t GRID = 1000;
constexpr uint32_t OTHER_GRID = 30;
constexpr uint32_t TCC_WRITE = 13;
constexpr auto LONG_ENOUGH = 30ms; // for a packet that is not held back to finish

extern "C" __global__ void empty(int *)
{
}

extern "C" __global__ void store(int *target)
{
    *target = 1;
}

// Ends only once two of it have run at the same time.
extern "C" __global__ void meet(int *arrivals)
{
    atomicAdd(arrivals, 1);
    while (*static_cast<volatile int *>(arrivals) < 2)
        continue;
}

extern "C" __global__ void sample_image(int *)
{
    asm volatile(".long 0xf0800f00, 0x00020000"); // image_sample, which no compute kernel of ours needs
}

extern "C" __global__ void give_up(int *)
{
    __builtin_trap();
}

extern "C" __global__ void use_stack(int *target)
{
    volatile int numbers[64];
    for (int i = 0; i < 64; i++)
        numbers[i] = i;
    *target = numbers[*target];
}

static void launch(void (*kernel)(int *), int *argument)
{
    hipLaunchKernelGGL(kernel, 1, 1, 0, 0, argument);
    CHECK(hipDeviceSynchronize());
}

static bool stays_pending(hsa_signal_t signal)
{
    std::this_thread::sleep_for(LONG_ENOUGH);
    return hsa_signal_load_scacquire(signal) == 1;
}

// Up to `slot_limit` events in each instance of those of the blocks that the GPU has, numbered from `first_event`.
static Events fill_blocks(const std::vector<const char *> &blocks, uint32_t first_event, uint32_t slot_limit)
{
    Events events;
    auto api = aqlprofile();
    for (const char *name : blocks) {
        hsa_ven_amd_aqlprofile_profile_t profile{};
        profile.agent = first_agent(HSA_DEVICE_TYPE_GPU);
        hsa_ven_amd_aqlprofile_id_query_t block{name, 0, 0};
        if (api.hsa_ven_amd_aqlprofile_get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID, &block) !=
            HSA_STATUS_SUCCESS)
            continue;
        hsa_ven_amd_aqlprofile_event_t event{static_cast<hsa_ven_amd_aqlprofile_block_name_t>(block.id), 0, 0};
        profile.events = &event;
        profile.event_count = 1;
        uint32_t slots;
        CHECK_HSA(api.hsa_ven_amd_aqlprofile_get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS, &slots));
        for (uint32_t instance = 0; instance < block.instance_count; instance++) {
            for (uint32_t slot = 0; slot < std::min(slots, slot_limit); slot++)
                events.push_back({event.block_name, instance, first_event + slot});
        }
    }
    return events;
}

static Events one_event()
{
    return {{HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCC, 2, TCC_WRITE}};
}

static void count_one_kernel(const CounterPackets &counters)
{
    RawQueue queue;
    queue.write(kernel_packet("empty", OTHER_GRID));
    queue.write(counters.start);
    queue.write(kernel_packet("empty", GRID));
    counters.write_end(queue);
    queue.write(kernel_packet("empty", OTHER_GRID));
    queue.finish();
    counters.print();
}

static void count_everything()
{
    constexpr uint32_t SQ_REGISTERS = 8; // whatever aqlprofile claims
    count_one_kernel(CounterPackets(fill_blocks(
        {"CPC", "CPF", "GDS", "GRBM", "SPI", "SQ", "TA", "TCA", "TCC", "TCP", "TD", "GL1C", "GL2A", "GL2C", "SQG"}, 2,
        SQ_REGISTERS)));
}

// Workgroups of 7 x 5 over a grid of 100 x 12, so that some are cut short on either axis.
static void count_waves()
{
    constexpr uint32_t SQ_WAVES = 4;
    CounterPackets counters({{HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ, 0, SQ_WAVES}});
    auto kernel = kernel_packet("empty", 100);
    kernel.setup = 2;
    kernel.grid_size_y = 12;
    kernel.workgroup_size_x = 7;
    kernel.workgroup_size_y = 5;
    RawQueue queue;
    queue.write(counters.start);
    queue.write(kernel);
    counters.write_end(queue);
    queue.finish();
    counters.print();
}

static void count_without_reading()
{
    CounterPackets counters(one_event());
    counters.has_read = false;
    count_one_kernel(counters);
}

static void count_beside_another_queue()
{
    CounterPackets counters(one_event());
    RawQueue counted, other;
    counted.write(counters.start);
    counted.write(kernel_packet("empty", GRID));
    counted.finish();
    other.write(kernel_packet("empty", OTHER_GRID));
    other.finish();
    counters.write_end(counted);
    counted.finish();
    counters.print();
}

static void count_while_one_is_running()
{
    CounterPackets counters(one_event());
    RawQueue counted, other;
    auto *arrivals = static_cast<int *>(host_buffer(sizeof(int)));
    other.write(kernel_packet("meet", 1, arrivals));
    hsa_signal_t other_done = other.submit();
    while (__atomic_load_n(arrivals, __ATOMIC_ACQUIRE) == 0)
        std::this_thread::sleep_for(1ms);
    counted.write(counters.start);
    counted.write(kernel_packet("meet", 1, arrivals));
    counters.write_end(counted);
    counted.finish();
    wait_for(other_done);
    counters.print();
}

static void overlap_in_one_queue()
{
    RawQueue queue;
    auto *arrivals = static_cast<int *>(host_buffer(sizeof(int)));
    auto packet = kernel_packet("meet", 1, arrivals);
    queue.write(packet);
    queue.write(packet, false);
    queue.finish();

    *arrivals = 0;
    queue.write(packet);
    queue.write(packet);
    hsa_signal_t done = queue.submit();
    require(stays_pending(done), "the barrier bit holds the second kernel back");
    __atomic_store_n(arrivals, 2, __ATOMIC_RELEASE);
    wait_for(done);
}

static void wait_at_barriers()
{
    RawQueue queue;
    for (hsa_packet_type_t type : {HSA_PACKET_TYPE_BARRIER_AND, HSA_PACKET_TYPE_BARRIER_OR}) {
        hsa_barrier_and_packet_t barrier{};
        barrier.header = type;
        barrier.dep_signal[1] = new_signal();
        barrier.dep_signal[4] = new_signal();
        queue.write(barrier);
        hsa_signal_t done = queue.submit();
        require(stays_pending(done), "a barrier waits");
        hsa_signal_store_screlease(barrier.dep_signal[4], 0);
        if (type == HSA_PACKET_TYPE_BARRIER_AND) {
            require(stays_pending(done), "barrier-AND waits for all");
            hsa_signal_store_screlease(barrier.dep_signal[1], 0);
        }
        wait_for(done);
    }

    hsa_amd_barrier_value_packet_t barrier{};
    barrier.header.AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
    barrier.signal = new_signal(0x13);
    barrier.mask = 0xf;
    barrier.cond = HSA_SIGNAL_CONDITION_GTE;
    barrier.value = 5;
    queue.write(barrier);
    hsa_signal_t done = queue.submit();
    require(stays_pending(done), "barrier-value applies its mask");
    hsa_signal_store_screlease(barrier.signal, 5);
    wait_for(done);
}

static void wait_for_doorbell()
{
    RawQueue queue;
    auto packet = kernel_packet("empty", 1);
    packet.completion_signal = new_signal();
    queue.write(packet);
    require(stays_pending(packet.completion_signal), "nothing runs before the doorbell");
    queue.ring();
    wait_for(packet.completion_signal);
}

// Prints whether the program's own kernel ran, and how many milliseconds it took.
static void copy_and_fill()
{
    constexpr size_t WIDTH = 64, ROWS = 50;
    int gpus;
    CHECK(hipGetDeviceCount(&gpus));
    Mirrored<int> first(WIDTH * ROWS);
    CHECK(hipSetDevice(gpus - 1));
    Mirrored<int> second(WIDTH * ROWS);
    for (size_t i = 0; i < first.size; i++)
        first[i] = static_cast<int>(i);
    first.upload();
    CHECK(hipMemcpy(second.device, first.device, first.size * sizeof(int), hipMemcpyDeviceToDevice));
    CHECK(hipDeviceSynchronize());
    CHECK(hipMemset(second.device, 0xff, WIDTH * sizeof(int)));

    hipEvent_t before, after;
    CHECK(hipEventCreate(&before));
    CHECK(hipEventCreate(&after));
    CHECK(hipEventRecord(before));
    hipLaunchKernelGGL(store, 1, 1, 0, 0, second.device);
    CHECK(hipEventRecord(after));
    CHECK(hipDeviceSynchronize());

    constexpr size_t HALF = WIDTH / 2;
    CHECK(hipMemcpy2D(second.host, HALF * sizeof(int), second.device, WIDTH * sizeof(int), HALF * sizeof(int), ROWS,
                      hipMemcpyDeviceToHost));
    for (size_t i = 1; i < HALF * ROWS; i++)
        require(second[i] == (i < HALF ? -1 : static_cast<int>(i / HALF * WIDTH + i % HALF)), "copies and fills");
    float milliseconds;
    CHECK(hipEventElapsedTime(&milliseconds, before, after));
    std::printf("%s %f\n", second[0] == 1 ? "ran" : "skipped", milliseconds);
}

// Every copy and fill kernel of HIP and HSA, held against the same steps in host memory.
static void use_runtime_kernels()
{
    constexpr size_t SIZE = 1 << 16;
    Mirrored<char> source(SIZE), target(SIZE);
    std::vector<char> expected(SIZE);
    for (size_t i = 0; i < SIZE; i++)
        source[i] = static_cast<char>(i % 251);
    source.upload();
    target.upload();

    CHECK(hipMemset(target.device + 3, 0x11, 1001));
    std::memset(&expected[3], 0x11, 1001);
    CHECK(hipMemset2D(target.device + 2048, 128, 0x22, 40, 5));
    for (size_t row = 0; row < 5; row++)
        std::memset(&expected[2048 + row * 128], 0x22, 40);
    CHECK(hipMemcpy(target.device + 4097, source.device + 2, 999, hipMemcpyDeviceToDevice));
    std::memcpy(&expected[4097], &source[2], 999);
    for (size_t unit : {1, 4, 16}) {
        size_t start = 8192 + unit * 1024;
        CHECK(hipMemcpy2D(target.device + start, 11 * unit, source.device + unit, 7 * unit, 5 * unit, 6,
                          hipMemcpyDeviceToDevice));
        for (size_t row = 0; row < 6; row++)
            std::memcpy(&expected[start + row * 11 * unit], &source[unit + row * 7 * unit], 5 * unit);
    }
    CHECK(hipDeviceSynchronize());

    const uint32_t pattern = 0x44332211;
    CHECK_HSA(hsa_amd_memory_fill(target.device + 32768, pattern, 101));
    for (size_t i = 0; i < 101; i++)
        std::memcpy(&expected[32768 + i * sizeof pattern], &pattern, sizeof pattern);
    for (size_t shift : {0, 1}) {
        size_t start = 40000 + shift * 4001;
        CHECK_HSA(hsa_memory_copy(target.device + start, source.device + 8, 3003));
        std::memcpy(&expected[start], &source[8], 3003);
    }
    target.download();
    require(std::memcmp(target.host, expected.data(), SIZE) == 0, "the runtimes' copies and fills");
}

static void wait_for_stream_value()
{
    constexpr uint64_t MASK = 0xf;
    uint64_t *word;
    hipStream_t waiting, writing;
    CHECK(hipExtMallocWithFlags(reinterpret_cast<void **>(&word), sizeof *word, hipMallocSignalMemory));
    *word = 0x13;
    CHECK(hipStreamCreateWithFlags(&waiting, hipStreamNonBlocking));
    CHECK(hipStreamCreateWithFlags(&writing, hipStreamNonBlocking));
    CHECK(hipStreamWaitValue64(waiting, word, 5, hipStreamWaitValueGte, MASK));
    std::this_thread::sleep_for(LONG_ENOUGH);
    require(hipStreamQuery(waiting) == hipErrorNotReady, "the stream waits");
    CHECK(hipStreamWriteValue64(writing, word, 6, 0));
    CHECK(hipStreamSynchronize(waiting));
}

static void store_to_freed_memory()
{
    constexpr size_t OWN_PAGES_SIZE = 8 << 20;
    int *memory;
    CHECK(hipMalloc(reinterpret_cast<void **>(&memory), OWN_PAGES_SIZE));
    launch(store, memory);
    CHECK(hipFree(memory));
    std::puts("freed");
    std::fflush(stdout);
    launch(store, memory);
}

static void store_to_unregistered_memory()
{
    int on_the_stack;
    launch(store, &on_the_stack);
}

static void list_devices()
{
    int count;
    CHECK(hipGetDeviceCount(&count));
    for (int i = 0; i < count; i++) {
        hipDeviceProp_t device;
        CHECK(hipSetDevice(i));
        CHECK(hipGetDeviceProperties(&device, i));
        launch(empty, nullptr);
        std::printf("%.*s|%d|%d|%s\n", static_cast<int>(std::strcspn(device.gcnArchName, ":")), device.gcnArchName,
                    device.multiProcessorCount, device.pciBusID, device.name);
    }
}

static void survive_child_and_closing()
{
    pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", "device_probe", "doorbell", nullptr);
        _exit(EXIT_FAILURE);
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "the child runs");
    launch(empty, nullptr);

    // Queues need no descriptor. The runtime's clean-up does, so it is left out.
    std::fflush(stdout);
    closefrom(STDERR_FILENO + 1);
    launch(empty, nullptr);
    _exit(EXIT_SUCCESS);
}

// The folder in /proc of the virtual GPU's thread.
static std::filesystem::path device_thread()
{
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        if (std::ifstream(task.path() / "comm") >> name && name == "vgpu")
            return task;
    }
    require(false, "finding the device's thread");
    return {};
}

static void print_thread_status()
{
    std::ifstream status(device_thread() / "status");
    for (std::string line; std::getline(status, line);)
        std::puts(line.c_str());
}

static double device_microseconds()
{
    double nanoseconds = 0;
    std::ifstream(device_thread() / "schedstat") >> nanoseconds;
    return nanoseconds / 1e3;
}

// The CPU time of the virtual GPU's thread: for a dispatch with so many counter instances, and for an idle second.
static void measure_cost()
{
    constexpr int ROUNDS = 50, BATCH = 1000;
    RawQueue queue;
    auto kernel = kernel_packet("empty", 1);
    for (size_t instances : {0, 3, 96}) {
        Events events = fill_blocks({"TCC"}, TCC_WRITE, 3);
        events.resize(std::min(events.size(), std::max<size_t>(instances, 1)));
        CounterPackets counters(events);
        double before = device_microseconds();
        for (int i = 1; i <= ROUNDS * BATCH; i++) {
            if (instances)
                queue.write(counters.start);
            queue.write(kernel);
            if (instances)
                counters.write_end(queue);
            if (i % BATCH == 0)
                queue.finish();
        }
        std::printf("%zu instances: %.2f us\n", instances, (device_microseconds() - before) / (ROUNDS * BATCH));
    }
    std::this_thread::sleep_for(200ms);
    double before = device_microseconds();
    std::this_thread::sleep_for(1s);
    std::printf("idle second: %.0f us\n", device_microseconds() - before);
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> scenarios = {
        {"count-everything", count_everything},
        {"count-without-reading", count_without_reading},
        {"count-beside-another-queue", count_beside_another_queue},
        {"count-while-one-is-running", count_while_one_is_running},
        {"count-into-closed-memory", [] { count_one_kernel(CounterPackets(one_event(), false)); }},
        {"count-too-many", [] { CounterPackets(Events(5, one_event()[0])); }},
        {"count-16-in-sq", [] { CounterPackets(fill_blocks({"SQ"}, 2, 16)); }},
        {"count-waves", count_waves},
        {"overlap", overlap_in_one_queue},
        {"barriers", wait_at_barriers},
        {"doorbell", wait_for_doorbell},
        {"copies", copy_and_fill},
        {"runtime-kernels", use_runtime_kernels},
        {"stream-value", wait_for_stream_value},
        {"scratch", [] { launch(use_stack, static_cast<int *>(host_buffer(sizeof(int)))); }},
        {"store-to-freed", store_to_freed_memory},
        {"store-to-unregistered", store_to_unregistered_memory},
        {"unknown-instruction", [] { launch(sample_image, nullptr); }},
        {"trap", [] { launch(give_up, nullptr); }},
        {"devices", list_devices},
        {"child-and-closing", survive_child_and_closing},
        {"thread", print_thread_status},
        {"cost", measure_cost},
    };
    require(argc > 1, "naming a scenario");
    launch(empty, nullptr); // loads the kernels
    for (int i = 1; i < argc; i++) {
        require(scenarios.count(argv[i]), "knowing the scenario");
        scenarios.at(argv[i])();
    }
}
