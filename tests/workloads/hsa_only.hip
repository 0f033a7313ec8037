// Dispatches module.hip's kernel through HSA alone, as OpenMP offload does. HIP is not even linked.
//
//     hsa_only MODULE PRODUCER...
//
// Each PRODUCER (add, swap or store: how it moves the write index) starts the runtime, dispatches LAUNCHES kernels on a
// queue of its own, and shuts the runtime down. Launches are printed as scripted.hip prints them. With KEEP_QUEUE set,
// the queue is left to the runtime.
// Build with: -Wl,--as-needed -lhsa-runtime64
#include "tests/workloads/hsa_module.h"

#include <sys/syscall.h>
#include <unistd.h>

// More than the program's ring holds.
constexpr uint32_t LAUNCHES = 300, RING_SIZE = 64;

struct Arguments {
    unsigned *total;
    unsigned amount;
    char hidden[500];
};

static void submit(hsa_queue_t *queue, const std::string &producer, hsa_kernel_dispatch_packet_t packet)
{
    const uint64_t index =
        producer == "add" ? hsa_queue_add_write_index_relaxed(queue, 1) : hsa_queue_load_write_index_relaxed(queue);
    if (producer == "swap")
        require(hsa_queue_cas_write_index_scacq_screl(queue, index, index + 1) == index, "swapping the write index");
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size)
        usleep(100);
    auto *slot = static_cast<hsa_kernel_dispatch_packet_t *>(queue->base_address) + index % queue->size;
    packet.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    constexpr uint16_t HEADER = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    __atomic_store_n(&slot->header, HEADER, __ATOMIC_RELEASE);
    if (producer == "store")
        hsa_queue_store_write_index_screlease(queue, index + 1);
    hsa_signal_store_screlease(queue->doorbell_signal, hsa_signal_value_t(index));
}

// Every third kernel counts one shared signal down, the last among them.
static void dispatch_all(const char *bundle_path, const std::string &producer)
{
    const hsa_agent_t gpu = first_agent(HSA_DEVICE_TYPE_GPU);
    const std::string code_object = code_object_for(gpu, bundle_path);
    hsa_queue_t *queue;
    CHECK_HSA(hsa_queue_create(gpu, RING_SIZE, producer == "store" ? HSA_QUEUE_TYPE_SINGLE : HSA_QUEUE_TYPE_MULTI,
                               nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue));
    auto *total = static_cast<unsigned *>(host_buffer(sizeof(unsigned)));
    auto *arguments = static_cast<Arguments *>(host_buffer(LAUNCHES * sizeof(Arguments)));
    const hsa_signal_t done = new_signal(LAUNCHES / 3);
    hsa_kernel_dispatch_packet_t packet{};
    packet.setup = 1;
    packet.workgroup_size_y = packet.workgroup_size_z = packet.grid_size_y = packet.grid_size_z = 1;
    packet.kernel_object = load_kernel(gpu, code_object);
    for (uint32_t grid = 1; grid <= LAUNCHES; grid++) {
        arguments[grid - 1] = {total, grid, {}};
        packet.grid_size_x = packet.workgroup_size_x = grid;
        packet.kernarg_address = &arguments[grid - 1];
        packet.completion_signal = grid % 3 == 0 ? done : hsa_signal_t{};
        submit(queue, producer, packet);
        // As a library would, that comes and goes meanwhile.
        if (grid == LAUNCHES / 2) {
            CHECK_HSA(hsa_init());
            CHECK_HSA(hsa_shut_down());
        }
        std::printf("launched module_a %u %ld 0\n", grid, syscall(SYS_gettid));
    }
    wait_for(done);
    require(*total == LAUNCHES * (LAUNCHES + 1) / 2, "every kernel running before the signal");
    if (!std::getenv("KEEP_QUEUE"))
        CHECK_HSA(hsa_queue_destroy(queue));
    CHECK_HSA(hsa_signal_destroy(done));
}

int main(int argc, char **argv)
{
    require(argc > 2, "usage: hsa_only MODULE PRODUCER...");
    for (int argument = 2; argument < argc; argument++) {
        CHECK_HSA(hsa_init());
        dispatch_all(argv[1], argv[argument]);
        CHECK_HSA(hsa_shut_down());
    }
}
