/* An HSA tool that intercepts every queue, the way that AMD's profilers do. QUEUE_TOOL says what it does to a kernel:
 *   (unset)  passes it on
 *   trace    gives it a signal of its own, and moves the kernel's to a barrier behind it, as rocprofiler-sdk does
 *   count    does the same, between packets that count an event of its own in the first SQ counter */
/* Build with: -lhsa-runtime64 */
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/hsa_tool.h"

enum { BUFFER_BYTES = 1 << 20, EVENT_SQ_INSTS = 25, POOL_FLAG_EXECUTABLE = 4 };

union packet {
    hsa_kernel_dispatch_packet_t kernel;
    hsa_barrier_and_packet_t barrier;
    hsa_ext_amd_aql_pm4_packet_t commands;
};

typedef void packet_writer(const union packet *packets, uint64_t count);
typedef void packet_handler(const union packet *packets, uint64_t count, uint64_t index, void *data,
                            packet_writer *writer);

static __typeof__(hsa_queue_create) *intercept_create;
static hsa_status_t (*intercept_register)(hsa_queue_t *queue, packet_handler *handler, void *data);
static atomic_int kernels;
static bool traces;
static void *aqlprofile;
static hsa_signal_t own_signal;
static union packet start, stop;

static size_t rewrite(union packet packet, union packet *out)
{
    bool is_kernel = (uint8_t)packet.kernel.header == HSA_PACKET_TYPE_KERNEL_DISPATCH;
    kernels += is_kernel;
    if (!is_kernel || !traces) {
        *out = packet;
        return 1;
    }
    union packet behind = {.barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
                                       .completion_signal = packet.kernel.completion_signal}};
    packet.kernel.completion_signal = own_signal;
    size_t count = 0;
    if (aqlprofile)
        out[count++] = start;
    out[count++] = packet;
    if (aqlprofile)
        out[count++] = stop;
    out[count++] = behind;
    return count;
}

static void handle(const union packet *packets, uint64_t count, uint64_t index, void *data, packet_writer *writer)
{
    (void)index;
    (void)data;
    union packet out[4 * count];
    size_t written = 0;
    for (uint64_t i = 0; i < count; i++)
        written += rewrite(packets[i], out + written);
    writer(out, written);
}

static hsa_status_t allocate_from(hsa_amd_memory_pool_t pool, void *memory)
{
    uint32_t flags = 0;
    hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    /* Newer runtimes need the flag, and older ones refuse it. */
    bool is_done = flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT &&
                   (hsa_amd_memory_pool_allocate(pool, 2UL * BUFFER_BYTES, POOL_FLAG_EXECUTABLE, memory) == 0 ||
                    hsa_amd_memory_pool_allocate(pool, 2UL * BUFFER_BYTES, 0, memory) == 0);
    return is_done ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static hsa_status_t allocate_near(hsa_agent_t agent, void *memory)
{
    return hsa_amd_agent_iterate_memory_pools(agent, allocate_from, memory);
}

static void make_counting_packets(hsa_agent_t gpu)
{
    char *memory = NULL;
    hsa_iterate_agents(allocate_near, &memory);
    hsa_ven_amd_aqlprofile_event_t event = {HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ, 0, EVENT_SQ_INSTS};
    hsa_ven_amd_aqlprofile_profile_t profile = {.agent = gpu,
                                                .events = &event,
                                                .event_count = 1,
                                                .output_buffer = {memory, BUFFER_BYTES},
                                                .command_buffer = {memory + BUFFER_BYTES, BUFFER_BYTES}};
    __typeof__(hsa_ven_amd_aqlprofile_start) *make_start = dlsym(aqlprofile, "hsa_ven_amd_aqlprofile_start");
    __typeof__(hsa_ven_amd_aqlprofile_stop) *make_stop = dlsym(aqlprofile, "hsa_ven_amd_aqlprofile_stop");
    if (hsa_amd_agents_allow_access(1, &gpu, NULL, memory) || make_start(&profile, &start.commands) ||
        make_stop(&profile, &stop.commands))
        abort();
    start.commands.header = stop.commands.header = 1 << HSA_PACKET_HEADER_BARRIER;
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*callback)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t private_size, uint32_t group_size, hsa_queue_t **queue)
{
    if (traces && own_signal.handle == 0) {
        hsa_signal_create(INT32_MAX, 0, NULL, &own_signal);
        if (aqlprofile)
            make_counting_packets(agent);
    }
    hsa_status_t status = intercept_create(agent, size, type, callback, data, private_size, group_size, queue);
    return status != HSA_STATUS_SUCCESS ? status : intercept_register(*queue, handle, NULL);
}

static void print_count(void)
{
    printf("queue tool: %d kernels\n", kernels);
}

bool OnLoad(struct tool_root *root)
{
    const char *job = getenv("QUEUE_TOOL");
    traces = job != NULL;
    aqlprofile = traces && strcmp(job, "count") == 0 ? dlopen("libhsa-amd-aqlprofile64.so", RTLD_NOW) : NULL;
    intercept_create = intercept_slots(root)[0];
    intercept_register = intercept_slots(root)[1];
    root->core->slots[CORE_QUEUE_CREATE] = create_queue;
    return atexit(print_count) == 0;
}
