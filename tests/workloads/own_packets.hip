// Does with packets and copies of its own what the HSA specification allows and HIP does not do. Each launch has a grid
// size of its own, by which tests know its row.
// Build with: -lhsa-runtime64
#include "tests/workloads/raw_queue.h"
#include "tests/workloads/scenarios.h"

#include <hip/hip_ext.h>
#include <unistd.h>

struct Meeting {
    unsigned arrived, party;
};

extern "C" __global__ void meet(Meeting *meeting)
{
    if (blockIdx.x != 0)
        return;
    atomicAdd_system(&meeting->arrived, 1);
    while (__atomic_load_n(&meeting->arrived, __ATOMIC_ACQUIRE) < meeting->party)
        continue;
}

extern "C" __global__ void nothing(void *)
{
}

static Meeting *new_meeting(unsigned party)
{
    auto *meeting = static_cast<Meeting *>(host_buffer(sizeof(Meeting)));
    meeting->party = party;
    return meeting;
}

static void await_arrival(const Meeting *meeting)
{
    while (__atomic_load_n(&meeting->arrived, __ATOMIC_ACQUIRE) == 0)
        usleep(100);
}

static void arrive(Meeting *meeting)
{
    __atomic_fetch_add(&meeting->arrived, 1, __ATOMIC_RELEASE);
}

static hsa_kernel_dispatch_packet_t with_signal(hsa_kernel_dispatch_packet_t packet, hsa_signal_t signal)
{
    packet.completion_signal = signal;
    return packet;
}

// Three kernels on one queue need each other. Only the first waits for the one before them.
template <hsa_queue_type_t TYPE> static bool one_queue_meets()
{
    RawQueue queue;
    if (TYPE == HSA_QUEUE_TYPE_COOPERATIVE) {
        CHECK_HSA(hsa_queue_create(first_agent(HSA_DEVICE_TYPE_GPU), RawQueue::SIZE, TYPE, nullptr, nullptr, 0, 0,
                                   &queue.queue));
        // HIP may have used it before, and it has a size of its own.
        require(hsa_queue_load_write_index_relaxed(queue.queue) + 16 < RawQueue::SIZE, "room in the ring");
    }
    for (uint32_t round = 0; round < 2; round++) {
        Meeting *meeting = new_meeting(3);
        const hsa_signal_t done = new_signal(3);
        for (uint32_t member = 0; member < 3; member++)
            queue.write(with_signal(kernel_packet("meet", 2 + member, meeting), done), member == 0);
        queue.ring();
        wait_for(done);
    }
    queue.write(kernel_packet("nothing", 5));
    queue.finish();
    return true;
}

// The same through HIP, on a queue of its own making.
static bool any_order_meets()
{
    Meeting *meeting = new_meeting(2);
    for (unsigned member = 0; member < 2; member++)
        CHECK(hipExtLaunchKernel(reinterpret_cast<void *>(meet), 2 + member, 1, std::vector<void *>{&meeting}.data(), 0,
                                 nullptr, nullptr, nullptr, member ? hipExtAnyOrderLaunch : 0));
    return hipDeviceSynchronize() == hipSuccess;
}

// Kernels that only could overlap: the first waits for the host, and the others for nothing.
static bool one_queue_overlaps()
{
    RawQueue queue;
    Meeting *meeting = new_meeting(2);
    const hsa_signal_t done = new_signal(1);
    queue.write(kernel_packet("meet", 2, meeting));
    queue.write(kernel_packet("nothing", 3), false);
    queue.write(with_signal(kernel_packet("nothing", 4), done), false);
    queue.ring();
    arrive(meeting);
    queue.finish();
    return hsa_signal_load_scacquire(done) == 0;
}

// RawQueue takes the ring's size from its own constant.
static bool ring_wraps()
{
    RawQueue queue;
    const auto packet = kernel_packet("nothing", 2);
    for (int lap = 0; lap < 3; lap++) {
        for (uint32_t count = 0; count < RawQueue::SIZE / 2; count++)
            queue.write(packet);
        queue.finish();
    }
    return queue.queue->size == RawQueue::SIZE;
}

static bool signal_keeps_its_value()
{
    RawQueue queue;
    Meeting *meeting = new_meeting(2);
    const hsa_signal_t done = new_signal(7);
    CHECK_HSA(hsa_amd_profiling_set_profiler_enabled(queue.queue, 1));
    queue.write(with_signal(kernel_packet("meet", 2, meeting), done));
    queue.ring();
    await_arrival(meeting);
    const bool was_unchanged = hsa_signal_load_scacquire(done) == 7;
    arrive(meeting);
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_NE, 7, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) == 7)
        continue;
    hsa_amd_profiling_dispatch_time_t time;
    CHECK_HSA(hsa_amd_profiling_get_dispatch_time(first_agent(HSA_DEVICE_TYPE_GPU), done, &time));
    return was_unchanged && hsa_signal_load_scacquire(done) == 6 && time.start < time.end;
}

// As HIP of 2026 launches a graph: it reserves room for all the packets, and then rings once.
template <uint32_t AT_ONCE> static bool large_graph()
{
    constexpr uint32_t RING = 32768, NODES = 20000;
    hsa_queue_t *queue;
    CHECK_HSA(
        hsa_queue_create(first_agent(HSA_DEVICE_TYPE_GPU), RING, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue));
    auto packet = kernel_packet("nothing", 2);
    packet.header |= 1 << HSA_PACKET_HEADER_BARRIER;
    const hsa_signal_t done = new_signal();
    const uint64_t first = hsa_queue_load_write_index_relaxed(queue);
    for (uint32_t node = 0; node < NODES; node++) {
        if (node % AT_ONCE == 0)
            hsa_queue_add_write_index_relaxed(queue, AT_ONCE);
        packet.grid_size_x = 2 + node % 5;
        packet.completion_signal = node + 1 == NODES ? done : hsa_signal_t{};
        static_cast<hsa_kernel_dispatch_packet_t *>(queue->base_address)[first + node] = packet;
    }
    hsa_signal_store_screlease(queue->doorbell_signal, first + NODES - 1);
    wait_for(done);
    return true;
}

// Grids 2, 3 and 4 run beside a copy, a fill and a copy that is not waited for. Grid 5 comes before a copy that depends
// on it, and grid 6 after.
static bool copies()
{
    constexpr size_t SIZE = 4096;
    const hsa_agent_t gpu = first_agent(HSA_DEVICE_TYPE_GPU);
    char *memory;
    CHECK(hipMalloc(&memory, 2 * SIZE));
    RawQueue queue;
    for (uint32_t grid = 2; grid <= 5; grid++) {
        Meeting *meeting = new_meeting(2);
        const hsa_signal_t copied = new_signal();
        queue.write(kernel_packet("meet", grid, meeting));
        const hsa_signal_t ended = queue.submit();
        await_arrival(meeting);
        if (grid == 2)
            CHECK_HSA(hsa_memory_copy(memory, memory + SIZE, SIZE));
        else if (grid == 3)
            CHECK_HSA(hsa_amd_memory_fill(memory, 1, SIZE / sizeof(uint32_t)));
        else
            CHECK_HSA(hsa_amd_memory_async_copy(memory, gpu, memory + SIZE, gpu, SIZE, grid == 5,
                                                grid == 5 ? &ended : nullptr, copied));
        if (grid == 4)
            wait_for(copied);
        arrive(meeting);
        wait_for(grid == 5 ? copied : ended);
    }
    queue.write(kernel_packet("nothing", 6));
    queue.finish();
    return true;
}

// The signal stays far above 0. The second copy waits for the first kernel.
static bool copies_count_down()
{
    constexpr size_t SIZE = 256;
    const hsa_agent_t gpu = first_agent(HSA_DEVICE_TYPE_GPU);
    char *memory;
    CHECK(hipMalloc(&memory, 2 * SIZE));
    RawQueue queue;
    const hsa_signal_t copied = new_signal(50), ended = new_signal();
    CHECK_HSA(hsa_amd_memory_async_copy(memory, gpu, memory + SIZE, gpu, SIZE, 0, nullptr, copied));
    CHECK_HSA(hsa_amd_memory_async_copy(memory, gpu, memory + SIZE, gpu, SIZE, 1, &ended, copied));
    queue.write(with_signal(kernel_packet("nothing", 2), ended));
    queue.ring();
    while (hsa_signal_load_scacquire(copied) != 48)
        usleep(100);
    queue.write(kernel_packet("nothing", 3));
    queue.finish();
    return true;
}

// A kernel asks for more LDS than there is.
template <bool HAS_BARRIER_BIT> static bool error_is_handled()
{
    RawQueue queue;
    hsa_queue_t *source = nullptr;
    auto note = [](hsa_status_t, hsa_queue_t *from, void *to) {
        __atomic_store_n(static_cast<hsa_queue_t **>(to), from, __ATOMIC_RELEASE);
    };
    CHECK_HSA(hsa_queue_create(first_agent(HSA_DEVICE_TYPE_GPU), RawQueue::SIZE, HSA_QUEUE_TYPE_MULTI, note, &source, 0,
                               0, &queue.queue));
    auto greedy = kernel_packet("nothing", 3);
    greedy.group_segment_size = 1 << 20;
    Meeting *meeting = new_meeting(2);
    queue.write(kernel_packet("meet", 2, meeting));
    queue.write(greedy, HAS_BARRIER_BIT);
    queue.ring();
    arrive(meeting);
    while (!__atomic_load_n(&source, __ATOMIC_ACQUIRE))
        usleep(100);
    const bool names_the_queue = source == queue.queue;
    CHECK_HSA(hsa_queue_destroy(queue.queue));
    return names_the_queue;
}

// Grid 2 never runs, and grid 3, on another queue, does not wait for it.
static bool inactive_queue()
{
    RawQueue stopped, other;
    Meeting *meeting = new_meeting(1);
    hsa_barrier_and_packet_t barrier{};
    barrier.header = HSA_PACKET_TYPE_BARRIER_AND;
    barrier.dep_signal[0] = new_signal();
    stopped.write(barrier);
    stopped.write(kernel_packet("meet", 2, meeting));
    stopped.ring();
    CHECK_HSA(hsa_queue_inactivate(stopped.queue));
    hsa_signal_store_screlease(barrier.dep_signal[0], 0);
    for (int round = 0; round < 20; round++) {
        other.write(kernel_packet("nothing", 3));
        other.finish();
    }
    CHECK_HSA(hsa_queue_destroy(stopped.queue));
    return meeting->arrived == 0;
}

enum { FORMAT_PM4 = 1, FORMAT_VALUE_BARRIER = 2, FORMAT_UNKNOWN = 99 };

// Any of AMD's own packets, word by word.
struct VendorPacket {
    uint16_t header, format;
    uint32_t words[13];
    hsa_signal_t completion_signal;
};

// The second kernel may start once the host has opened the barrier, and no sooner. A value barrier has its signal, its
// value and its mask where another has its first three signals.
template <bool IS_BY_VALUE> static bool meets_across_barrier()
{
    RawQueue queue;
    Meeting *meeting = new_meeting(2);
    hsa_barrier_and_packet_t barrier{};
    barrier.header = HSA_PACKET_TYPE_BARRIER_AND;
    const hsa_signal_t gate = barrier.dep_signal[IS_BY_VALUE ? 0 : 1] = new_signal();
    if (IS_BY_VALUE) {
        barrier.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC;
        barrier.reserved0 = FORMAT_VALUE_BARRIER;
        barrier.dep_signal[2].handle = UINT64_MAX;
    }
    barrier.completion_signal = new_signal();
    queue.write(kernel_packet("meet", 2, meeting));
    queue.write(barrier, false);
    queue.write(kernel_packet("meet", 3, meeting), false);
    const hsa_signal_t done = queue.submit();
    await_arrival(meeting);
    usleep(100000);
    const bool has_waited = meeting->arrived == 1;
    hsa_signal_store_screlease(gate, 0);
    wait_for(done);
    return has_waited && hsa_signal_load_scacquire(barrier.completion_signal) == 0;
}

// PM4 commands lie between two kernels. If they hold a partial flush, the second kernel must wait for the first, which
// waits for the host. If not, the two need each other.
template <bool FLUSHES> static bool commands_between()
{
    constexpr uint32_t NOP = 0xC0001000, EVENT_WRITE = 0xC0004600, JUMP = 0xC0023F00, JUMP_VALID = 1 << 23;
    constexpr uint32_t PARTIAL_FLUSH = 0x407;
    // The second word is data, which only looks like a command.
    const uint32_t commands[] = {NOP, EVENT_WRITE, FLUSHES ? EVENT_WRITE : NOP, PARTIAL_FLUSH};
    const auto address = reinterpret_cast<uint64_t>(std::memcpy(host_buffer(4096), commands, sizeof commands));
    const uint32_t low = address, high = address >> 32;
    const VendorPacket packet{0, FORMAT_PM4, {JUMP, low, high, JUMP_VALID | 4, 10}, new_signal()};
    RawQueue queue;
    Meeting *meeting = new_meeting(2);
    queue.write(kernel_packet("meet", 2, meeting));
    queue.write(packet, false);
    queue.write(kernel_packet("meet", 3, meeting), false);
    const hsa_signal_t done = queue.submit();
    bool has_waited = true;
    if (FLUSHES) {
        await_arrival(meeting);
        usleep(100000);
        has_waited = meeting->arrived == 1 && hsa_signal_load_scacquire(packet.completion_signal) == 1;
        arrive(meeting);
    }
    wait_for(done);
    return has_waited && hsa_signal_load_scacquire(packet.completion_signal) == 0;
}

// The GPU would refuse the packet, so it stays behind a barrier that never opens.
static bool unknown_packet()
{
    RawQueue queue;
    hsa_barrier_and_packet_t barrier{};
    barrier.header = HSA_PACKET_TYPE_BARRIER_AND;
    barrier.dep_signal[0] = new_signal();
    queue.write(barrier);
    queue.write(VendorPacket{0, FORMAT_UNKNOWN, {}, {}});
    queue.ring();
    return hsa_queue_destroy(queue.queue) == HSA_STATUS_SUCCESS;
}

// The first kernel waits for the host, which waits for the barrier behind it.
static bool barrier_overtakes()
{
    RawQueue queue;
    Meeting *meeting = new_meeting(2);
    hsa_barrier_and_packet_t barrier{};
    barrier.header = HSA_PACKET_TYPE_BARRIER_AND;
    barrier.completion_signal = new_signal();
    queue.write(kernel_packet("meet", 2, meeting));
    queue.write(barrier, false);
    queue.write(kernel_packet("nothing", 3), false);
    queue.ring();
    wait_for(barrier.completion_signal);
    arrive(meeting);
    queue.finish();
    return true;
}

int main(int argc, char **argv)
{
    // HIP loads the kernels.
    nothing<<<1, 1>>>(nullptr);
    CHECK(hipDeviceSynchronize());
    const Scenario scenarios[] = {
        {"one-queue-meets", one_queue_meets<HSA_QUEUE_TYPE_MULTI>},
        {"cooperative-queue-meets", one_queue_meets<HSA_QUEUE_TYPE_COOPERATIVE>},
        {"any-order-meets", any_order_meets},
        {"one-queue-overlaps", one_queue_overlaps},
        {"ring-wraps", ring_wraps},
        {"signal-keeps-its-value", signal_keeps_its_value},
        {"large-graph", large_graph<20000>},
        {"large-graph-by-node", large_graph<1>},
        {"error-is-handled", error_is_handled<true>},
        {"error-beside-another-is-handled", error_is_handled<false>},
        {"inactive-queue", inactive_queue},
        {"copies-count-down", copies_count_down},
        {"barrier-overtakes", barrier_overtakes},
        {"meets-across-barrier", meets_across_barrier<false>},
        {"meets-across-value-barrier", meets_across_barrier<true>},
        {"meets-across-commands", commands_between<false>},
        {"flush-between", commands_between<true>},
        {"unknown-packet", unknown_packet},
        {"copies", copies},
    };
    return run_scenarios(scenarios, argc, argv);
}
