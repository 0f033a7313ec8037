#include "intercept/hsa/gpu.h"

#include <string.h>

#include "common/memory.h"

/* Newer than the oldest headers that we build with. An older runtime refuses them. */
enum {
    AGENT_INFO_XCC_COUNT = 0xA111,
    AGENT_INFO_DRIVER_ID = 0xA112,
    AGENT_INFO_NEAREST_CPU = 0xA113,
    POOL_FLAG_EXECUTABLE = 4,
};

struct hsa_gpu *hsa_gpus;
size_t hsa_gpu_count;

static uint32_t ask_number(hsa_agent_t agent, int attribute)
{
    uint32_t number = 0;
    return hsa.agent_get_info(agent, (hsa_agent_info_t)attribute, &number) == HSA_STATUS_SUCCESS ? number : 0;
}

static void ask_text(hsa_agent_t agent, int attribute, char text[DEVICE_TEXT_SIZE])
{
    hsa.agent_get_info(agent, (hsa_agent_info_t)attribute, text);
    text[DEVICE_TEXT_SIZE - 1] = '\0';
}

static void describe(hsa_agent_t agent, struct source_gpu *gpu)
{
    uint32_t location = ask_number(agent, HSA_AMD_AGENT_INFO_BDFID);
    uint32_t xccs = ask_number(agent, AGENT_INFO_XCC_COUNT);
    uint32_t caches[4] = {0};
    hsa.agent_get_info(agent, HSA_AGENT_INFO_CACHE_SIZE, caches);
    gpu->info.model = (struct device){
        .compute_units = ask_number(agent, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT),
        .simd_per_cu = ask_number(agent, HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU),
        .shader_engines = ask_number(agent, HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES),
        .arrays_per_engine = ask_number(agent, HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE),
        .xccs = xccs ? xccs : 1,
        .wave_size = ask_number(agent, HSA_AGENT_INFO_WAVEFRONT_SIZE),
        .max_waves_per_cu = ask_number(agent, HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU),
        .max_workgroup_size = ask_number(agent, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE),
        .clock_mhz = ask_number(agent, HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY),
        .memory_clock_mhz = ask_number(agent, HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY),
        .memory_bits = ask_number(agent, HSA_AMD_AGENT_INFO_MEMORY_WIDTH),
        .l1_bytes = caches[0],
        .l2_bytes = caches[1],
    };
    char arch[DEVICE_TEXT_SIZE] = "", product[DEVICE_TEXT_SIZE] = "";
    ask_text(agent, HSA_AGENT_INFO_NAME, arch);
    ask_text(agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME, product);
    device_set_names(&gpu->info.model, arch, product);
    ask_text(agent, HSA_AMD_AGENT_INFO_UUID, gpu->uuid);
    gpu->driver_id = ask_number(agent, AGENT_INFO_DRIVER_ID);
    gpu->info.id = ask_number(agent, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID);
    gpu->info.pci = format_string("%04x:%02x:%02x.%x", ask_number(agent, HSA_AMD_AGENT_INFO_DOMAIN),
                                  (location >> 8) & 0xff, (location >> 3) & 0x1f, location & 7);
}

static hsa_status_t take_pool_with(uint32_t flag, hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_t *found)
{
    hsa_amd_segment_t segment = HSA_AMD_SEGMENT_GROUP;
    uint32_t flags = 0;
    hsa.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment);
    if (segment == HSA_AMD_SEGMENT_GLOBAL)
        hsa.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if (!(flags & flag))
        return HSA_STATUS_SUCCESS;
    *found = pool;
    return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t take_kernarg_pool(hsa_amd_memory_pool_t pool, void *found)
{
    return take_pool_with(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT, pool, found);
}

static hsa_status_t take_coarse_pool(hsa_amd_memory_pool_t pool, void *found)
{
    return take_pool_with(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, pool, found);
}

static hsa_status_t add_agent(hsa_agent_t agent, void *context)
{
    hsa_amd_memory_pool_t *any_host_pool = context;
    uint32_t type = ask_number(agent, HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_CPU && any_host_pool->handle == 0)
        hsa.amd_agent_iterate_memory_pools(agent, take_kernarg_pool, any_host_pool);
    if (type != HSA_DEVICE_TYPE_GPU)
        return HSA_STATUS_SUCCESS;

    struct hsa_gpu *gpu = APPEND(hsa_gpus, hsa_gpu_count);
    hsa_agent_t cpu = {0};
    gpu->agent = agent;
    gpu->largest_ring = ask_number(agent, HSA_AGENT_INFO_QUEUE_MAX_SIZE);
    describe(agent, &gpu->shared);
    hsa.amd_agent_iterate_memory_pools(agent, take_coarse_pool, &gpu->own_pool);
    if (hsa.agent_get_info(agent, (hsa_agent_info_t)AGENT_INFO_NEAREST_CPU, &cpu) == HSA_STATUS_SUCCESS && cpu.handle)
        hsa.amd_agent_iterate_memory_pools(cpu, take_kernarg_pool, &gpu->host_pool);
    return HSA_STATUS_SUCCESS;
}

void gpus_discover(void)
{
    hsa_amd_memory_pool_t any_host_pool = {0};
    /* The recorder still has those of an earlier start. */
    hsa_gpus = NULL;
    hsa_gpu_count = 0;
    hsa.iterate_agents(add_agent, &any_host_pool);
    for (size_t i = 0; i < hsa_gpu_count; i++) {
        struct hsa_gpu *gpu = &hsa_gpus[i];
        gpu->shared.next = i + 1 < hsa_gpu_count ? &gpu[1].shared : NULL;
        /* It is held for very short times, so spinning for it saves the launching thread a system call. */
        gpu->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
        if (gpu->host_pool.handle == 0)
            gpu->host_pool = any_host_pool;
    }
}

struct hsa_gpu *gpus_find(hsa_agent_t agent)
{
    for (size_t i = 0; i < hsa_gpu_count; i++) {
        if (hsa_gpus[i].agent.handle == agent.handle)
            return &hsa_gpus[i];
    }
    return NULL;
}

void *gpu_allocate(const struct hsa_gpu *gpu, size_t bytes)
{
    /* Newer runtimes let the GPU fetch packets only from executable memory; older ones may not know the flag. */
    void *memory = NULL;
    if (hsa.amd_memory_pool_allocate(gpu->host_pool, bytes, POOL_FLAG_EXECUTABLE, &memory) != HSA_STATUS_SUCCESS &&
        hsa.amd_memory_pool_allocate(gpu->host_pool, bytes, 0, &memory) != HSA_STATUS_SUCCESS)
        return NULL;
    if (hsa.amd_agents_allow_access(1, &gpu->agent, NULL, memory) != HSA_STATUS_SUCCESS) {
        hsa.amd_memory_pool_free(memory);
        return NULL;
    }
    return memset(memory, 0, bytes);
}
