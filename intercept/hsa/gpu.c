#include "intercept/hsa/gpu.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

/* Newer than the oldest headers that we build with. An older runtime refuses them. */
enum {
    AGENT_INFO_XCC_COUNT = 0xA111,
    AGENT_INFO_DRIVER_ID = 0xA112,
    AGENT_INFO_NEAREST_CPU = 0xA113,
    POOL_FLAG_EXECUTABLE = 4,
};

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

static void describe(hsa_agent_t agent, struct device_info *info)
{
    uint32_t location = ask_number(agent, HSA_AMD_AGENT_INFO_BDFID);
    uint32_t xccs = ask_number(agent, AGENT_INFO_XCC_COUNT);
    uint32_t caches[4] = {0};
    hsa.agent_get_info(agent, HSA_AGENT_INFO_CACHE_SIZE, caches);
    *info = (struct device_info){
        .gpu_id = ask_number(agent, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID),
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
    ask_text(agent, HSA_AGENT_INFO_NAME, info->arch);
    ask_text(agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME, info->product);
    snprintf(info->pci, sizeof info->pci, "%04x:%02x:%02x.%x", ask_number(agent, HSA_AMD_AGENT_INFO_DOMAIN),
             (location >> 8) & 0xff, (location >> 3) & 0x1f, location & 7);
}

static hsa_status_t take_kernarg_pool(hsa_amd_memory_pool_t pool, void *found)
{
    hsa_amd_segment_t segment = HSA_AMD_SEGMENT_GROUP;
    uint32_t flags = 0;
    hsa.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment);
    if (segment == HSA_AMD_SEGMENT_GLOBAL)
        hsa.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if (!(flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT))
        return HSA_STATUS_SUCCESS;
    *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_INFO_BREAK;
}

struct discovery {
    struct gpu_list list;
    hsa_amd_memory_pool_t any_host_pool;
};

static hsa_status_t add_agent(hsa_agent_t agent, void *context)
{
    struct discovery *discovery = context;
    uint32_t type = ask_number(agent, HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_CPU && discovery->any_host_pool.handle == 0)
        hsa.amd_agent_iterate_memory_pools(agent, take_kernarg_pool, &discovery->any_host_pool);
    if (type != HSA_DEVICE_TYPE_GPU)
        return HSA_STATUS_SUCCESS;

    struct gpu *gpu = APPEND(discovery->list.gpus, discovery->list.count);
    hsa_agent_t cpu = {0};
    gpu->agent = agent;
    gpu->driver_id = ask_number(agent, AGENT_INFO_DRIVER_ID);
    gpu->largest_ring = ask_number(agent, HSA_AGENT_INFO_QUEUE_MAX_SIZE);
    describe(agent, &gpu->info);
    /* Partitions may share an address, and old runtimes give no id, so it takes both to tell GPUs apart. */
    const uint64_t name[] = {hash_bytes(gpu->info.pci, strlen(gpu->info.pci)), gpu->driver_id};
    gpu->key = hash_bytes(name, sizeof name);
    if (hsa.agent_get_info(agent, (hsa_agent_info_t)AGENT_INFO_NEAREST_CPU, &cpu) == HSA_STATUS_SUCCESS && cpu.handle)
        hsa.amd_agent_iterate_memory_pools(cpu, take_kernarg_pool, &gpu->host_pool);
    return HSA_STATUS_SUCCESS;
}

static int take_hip_path(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (strncmp(basename(object->dlpi_name), "libamdhip64", strlen("libamdhip64")) != 0)
        return 0;
    *(char **)path = copy_string(object->dlpi_name);
    return 1;
}

char *hip_version(void)
{
    char *path = NULL;
    if (!dl_iterate_phdr(take_hip_path, &path))
        return NULL;
    char *file = realpath(path, NULL);
    const char *numbers = file ? strstr(basename(file), ".so.") : NULL;
    struct string_list parts = {0};
    string_list_split(&parts, numbers ? numbers + strlen(".so.") : "", ".");
    char *version = parts.count >= 2 ? format_string("%s.%s", parts.items[0], parts.items[1]) : copy_string("");
    string_list_destroy(&parts);
    free(file);
    free(path);
    return version;
}

static size_t find_listed(struct gpu_list list, const char *const *uuids, const char *word)
{
    uint64_t number = 0;
    bool has_leading_zero = word[0] == '0' && word[1] != '\0';
    if (word[0] >= '0' && word[0] <= '9' && !has_leading_zero && parse_decimal(word, &number))
        return number;
    size_t i = 0;
    while (i < list.count && !(strncmp(word, "GPU-", strlen("GPU-")) == 0 && strstr(uuids[i], word)))
        i++;
    return i;
}

void gpus_number(struct gpu_list list, const char *const *uuids, const char *visible)
{
    char *words = copy_string(visible ? visible : "");
    for (size_t i = 0; i < list.count; i++)
        list.gpus[i].info.index = *words ? -1 : (int)i;
    int next = 0;
    for (char *rest = words; rest;) {
        /* HIP stops at the first entry that names no GPU, even an empty one, and skips repeats. */
        size_t listed = find_listed(list, uuids, strsep(&rest, ","));
        if (listed >= list.count)
            break;
        if (list.gpus[listed].info.index < 0)
            list.gpus[listed].info.index = next++;
    }
    free(words);
}

/* The runtime has applied ROCR_VISIBLE_DEVICES already. These are HIP's own, so they count only where HIP is. */
static const char *visible_to_hip(void)
{
    char *version = hip_version();
    const char *visible = secure_getenv("HIP_VISIBLE_DEVICES");
    if (!visible || !*visible)
        visible = secure_getenv("CUDA_VISIBLE_DEVICES");
    visible = version ? visible : NULL;
    free(version);
    return visible;
}

struct gpu_list gpus_discover(void)
{
    struct discovery discovery = {0};
    struct string_list uuids = {0};
    hsa.iterate_agents(add_agent, &discovery);

    /* The lock is held for very short times, so spinning for it saves the launching thread a system call. */
    pthread_mutexattr_t spin_first;
    pthread_mutexattr_init(&spin_first);
    pthread_mutexattr_settype(&spin_first, PTHREAD_MUTEX_ADAPTIVE_NP);
    for (size_t i = 0; i < discovery.list.count; i++) {
        struct gpu *gpu = &discovery.list.gpus[i];
        char uuid[DEVICE_TEXT_SIZE] = "";
        ask_text(gpu->agent, HSA_AMD_AGENT_INFO_UUID, uuid);
        string_list_add(&uuids, uuid);
        pthread_mutex_init(&gpu->lock, &spin_first);
        if (gpu->host_pool.handle == 0)
            gpu->host_pool = discovery.any_host_pool;
    }
    pthread_mutexattr_destroy(&spin_first);
    gpus_number(discovery.list, (const char *const *)uuids.items, visible_to_hip());
    string_list_destroy(&uuids);
    return discovery.list;
}

struct gpu *gpus_find(struct gpu_list list, hsa_agent_t agent)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.gpus[i].agent.handle == agent.handle)
            return &list.gpus[i];
    }
    return NULL;
}

void *gpu_allocate(const struct gpu *gpu, size_t bytes)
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
