// A plug-in for plugin_host with the least that passes for HIP, since the real one takes ten times as long to start. It
// launches the kernel of the bundle that MODULE names on grids of 1 to 3, and checks their result.
// Build with: -Wl,--as-needed -lhsa-runtime64
#include "tests/workloads/hsa_module.h"

extern "C" [[gnu::weak]] int roctxRangePushA(const char *name);

static RawQueue *queue;
static uint64_t kernel;

extern "C" hipError_t hipLaunchKernel(const void *, dim3 numBlocks, dim3, void **args, size_t, hipStream_t)
{
    hsa_kernel_dispatch_packet_t packet{};
    packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH;
    packet.setup = 1;
    packet.workgroup_size_x = packet.workgroup_size_y = packet.workgroup_size_z = 1;
    packet.grid_size_x = numBlocks.x;
    packet.grid_size_y = packet.grid_size_z = 1;
    packet.kernel_object = kernel;
    packet.kernarg_address = args;
    queue->write(packet);
    queue->ring();
    return hipSuccess;
}

extern "C" int launch()
{
    constexpr unsigned LAUNCHES = 3;
    struct Arguments {
        unsigned *total;
        unsigned amount;
        char hidden[500];
    };
    CHECK_HSA(hsa_init());
    const hsa_agent_t gpu = first_agent(HSA_DEVICE_TYPE_GPU);
    static const std::string code_object = code_object_for(gpu, std::getenv("MODULE"));
    kernel = load_kernel(gpu, code_object);
    queue = new RawQueue;
    auto *total = static_cast<unsigned *>(host_buffer(sizeof(unsigned)));
    auto *arguments = static_cast<Arguments *>(host_buffer(sizeof(Arguments)));
    *arguments = {total, 1, {}};
    if (roctxRangePushA)
        roctxRangePushA("range");
    // Through the dynamic linker.
    auto *volatile launch_kernel = hipLaunchKernel;
    for (unsigned grid = 1; grid <= LAUNCHES; grid++)
        require(launch_kernel(&kernel, grid, 1, reinterpret_cast<void **>(arguments), 0, nullptr) == hipSuccess,
                "launch");
    queue->finish();
    return *total != LAUNCHES;
}
