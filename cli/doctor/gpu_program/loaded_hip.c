#include "cli/doctor/gpu_program/loaded_hip.h"

#include "common/memory.h"
#include "common/problems.h"

#include <hsa/hsa_ext_amd.h>
#include <stdlib.h>

enum { FAT_BINARY_MAGIC = 0x48495046, HSA_NAME_SIZE = 64, PCI_TEXT_SIZE = 32, BUS_SHIFT = 8 };
enum { AGENT_INFO_XCC_COUNT = 0xA111 /* which older headers lack */, CACHE_LEVELS = 4 };

static void **module;

bool hip_succeeded(hipError_t status, const char *function)
{
    if (status != hipSuccess)
        message("%s fails: %s", function, ROCM_FUNCTION(hipGetErrorString)(status));
    return status == hipSuccess;
}

bool hip_load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    bool is_hip = library && dlsym(library, "hipGetDeviceCount") && dlsym(library, "hsa_iterate_agents");
    if (!is_hip)
        message("HIP does not load (%s); install the whole of one ROCm", dlerror());
    return is_hip;
}

struct agent_search {
    unsigned long domain, bus;
    struct test_gpu *gpu;
};

static uint32_t agent_number(hsa_agent_t agent, int field)
{
    uint32_t number = 0;
    ROCM_FUNCTION(hsa_agent_get_info)(agent, (hsa_agent_info_t)field, &number);
    return number;
}

/* The partitions on one bus are alike, so any of them will do. */
static hsa_status_t describe_agent(hsa_agent_t agent, void *context)
{
    const struct agent_search *search = context;
    if (agent_number(agent, HSA_AGENT_INFO_DEVICE) != HSA_DEVICE_TYPE_GPU ||
        agent_number(agent, HSA_AMD_AGENT_INFO_DOMAIN) != search->domain ||
        (uint8_t)(agent_number(agent, HSA_AMD_AGENT_INFO_BDFID) >> BUS_SHIFT) != search->bus)
        return HSA_STATUS_SUCCESS;
    char name[HSA_NAME_SIZE] = "", product[HSA_NAME_SIZE] = "";
    ROCM_FUNCTION(hsa_agent_get_info)(agent, HSA_AGENT_INFO_NAME, name);
    ROCM_FUNCTION(hsa_agent_get_info)(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_PRODUCT_NAME, product);
    struct test_gpu *gpu = search->gpu;
    device_set_names(&gpu->model, name, product);
    gpu->model.compute_units = agent_number(agent, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
    gpu->model.wave_size = agent_number(agent, HSA_AGENT_INFO_WAVEFRONT_SIZE);
    uint32_t xccs = agent_number(agent, AGENT_INFO_XCC_COUNT);
    gpu->model.xccs = xccs ? xccs : 1;
    gpu->model.clock_mhz = agent_number(agent, HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY);
    gpu->model.memory_clock_mhz = agent_number(agent, HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY);
    gpu->model.memory_bits = agent_number(agent, HSA_AMD_AGENT_INFO_MEMORY_WIDTH);
    uint32_t caches[CACHE_LEVELS] = {0};
    ROCM_FUNCTION(hsa_agent_get_info)(agent, HSA_AGENT_INFO_CACHE_SIZE, caches);
    gpu->model.l2_bytes = caches[1];
    gpu->llc_bytes = caches[2];
    return HSA_STATUS_INFO_BREAK;
}

/* From HSA, because the layout of hipDeviceProp_t differs between releases. */
static bool describe_gpu(int device, struct test_gpu *gpu)
{
    char pci[PCI_TEXT_SIZE] = "", *colon;
    int can_cooperate = 0;
    if (!HIP(hipDeviceGetPCIBusId, pci, sizeof pci, device) ||
        !HIP(hipDeviceGetAttribute, &can_cooperate, hipDeviceAttributeCooperativeLaunch, device))
        return false;
    gpu->can_cooperate = can_cooperate;
    struct agent_search search = {.domain = strtoul(pci, &colon, 16), .gpu = gpu};
    search.bus = strtoul(colon + 1, NULL, 16);
    bool is_found = ROCM_FUNCTION(hsa_iterate_agents)(describe_agent, &search) == HSA_STATUS_INFO_BREAK;
    if (!is_found)
        message("HIP has its GPU %d at %s, where the HSA runtime has none; install the whole of one ROCm", device, pci);
    return is_found;
}

bool hip_list_gpus(struct test_gpu **gpus, size_t *count)
{
    int devices = 0;
    bool is_listed = HIP(hipGetDeviceCount, &devices);
    for (int device = 0; device < devices && is_listed; device++)
        is_listed = describe_gpu(device, APPEND(*gpus, *count));
    return is_listed;
}

static void unregister_code(void)
{
    void (*unregister)(void **) = dlsym(RTLD_DEFAULT, "__hipUnregisterFatBinary");
    unregister(module);
}

void hip_register_code(const void *bundle)
{
    static struct {
        uint32_t magic, version;
        const void *bundle, *unused;
    } wrapper = {.magic = FAT_BINARY_MAGIC, .version = 1};
    wrapper.bundle = bundle;
    void **(*register_binary)(const void *) = dlsym(RTLD_DEFAULT, "__hipRegisterFatBinary");
    module = register_binary(&wrapper);
    atexit(unregister_code);
}

void hip_register_kernel(const void *handle, const char *name)
{
    void (*register_function)(void **, const void *, const char *, const char *, unsigned, void *, void *, void *,
                              void *, void *) = dlsym(RTLD_DEFAULT, "__hipRegisterFunction");
    register_function(module, handle, name, name, UINT32_MAX, NULL, NULL, NULL, NULL, NULL);
}
