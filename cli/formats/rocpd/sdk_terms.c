#include "cli/formats/rocpd/sdk_terms.h"

#include "cli/formats/demangle.h"
#include "cli/formats/member_reader.h"
#include "cli/formats/rocpd/own_members.h"
#include "common/kernel_name.h"
#include "common/memory.h"
#include "counters/metrics/chip.h"

#include <fnmatch.h>

enum { AGENT_CPU = 1, AGENT_GPU = 2, AGENT_STRUCT_BYTES = 312, LDS_BLOCK = 512, NAME_SIZE = 32 };

/* Those in lower case are rocprof-sys's, which writes the same database. */
static const struct {
    const char *pattern;
    enum record_kind kind;
} categories[] = {
    {"?(rocm_)@(HIP|HSA|RCCL)_*API*", RECORD_HOST_CALL},
    {"@(MARKER_CORE*|?(rocm_)marker_api)", RECORD_RANGE},
    {"MPI?(_API)", RECORD_MPI_CALL},
};

/* The SDK does not trace MPI, so its number lies after the SDK's. */
const struct sdk_domain_spec sdk_domains[SDK_DOMAIN_COUNT] = {
    [SDK_KERNELS] = {"KERNEL_DISPATCH", "kernel_dispatch", 11},
    [SDK_HIP] = {"HIP_RUNTIME_API", "hip_api", 5},
    [SDK_HSA] = {"HSA_CORE_API", "hsa_api", 1},
    [SDK_MARKERS] = {"MARKER_CORE_RANGE_API", "marker_api", 32},
    [SDK_RCCL] = {"RCCL_API", "rccl_api", 14},
    [SDK_COPIES] = {"MEMORY_COPY", "memory_copy", 10},
    [SDK_MPI] = {"MPI_API", "mpi_api", 33},
};

const char *const sdk_directions[SDK_DIRECTION_COUNT] = {"MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST",
                                                         "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST",
                                                         "MEMORY_COPY_DEVICE_TO_DEVICE"};

enum record_kind sdk_kind_of_category(const char *category)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (fnmatch(categories[i].pattern, category, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return categories[i].kind;
    return RECORD_KIND_COUNT;
}

enum sdk_domain sdk_domain_of(const struct record *record)
{
    static const enum sdk_domain usual[RECORD_KIND_COUNT] = {[RECORD_KERNEL] = SDK_KERNELS,
                                                             [RECORD_COPY] = SDK_COPIES,
                                                             [RECORD_HOST_CALL] = SDK_HIP,
                                                             [RECORD_MPI_CALL] = SDK_MPI,
                                                             [RECORD_RANGE] = SDK_MARKERS};
    if (record->kind == RECORD_HOST_CALL && strncmp(record->kernel, "hsa_", strlen("hsa_")) == 0)
        return SDK_HSA;
    if (record->kind == RECORD_HOST_CALL && strncmp(record->kernel, "nccl", strlen("nccl")) == 0)
        return SDK_RCCL;
    return usual[record->kind];
}

static bool is_from_gpu(unsigned direction)
{
    return direction > 2;
}

static bool is_to_gpu(unsigned direction)
{
    return direction > 0 && direction % 2 == 0;
}

unsigned sdk_direction_of(const struct record *copy)
{
    for (unsigned i = 1; i < SDK_DIRECTION_COUNT; i++)
        if (strcmp(copy->kernel, copy_direction(is_from_gpu(i), is_to_gpu(i))) == 0)
            return i;
    return 0;
}

struct cell sdk_lds_allocated(struct cell bytes)
{
    if (bytes.kind == CELL_COUNT && bytes.count < UINT32_MAX)
        bytes.count = (bytes.count + LDS_BLOCK - 1) / LDS_BLOCK * LDS_BLOCK;
    return bytes;
}

static bool means_gpu(const struct record *record, enum field field)
{
    if (field == FIELD_GPU_ID || record->numbers[field].kind != CELL_EMPTY)
        return true;
    return (field == FIELD_SOURCE_GPU ? is_from_gpu : is_to_gpu)(sdk_direction_of(record));
}

size_t sdk_agent_of(struct sdk_agents *agents, const struct process *process, const struct record *record,
                    enum field field, struct record *stated)
{
    bool is_gpu = means_gpu(record, field);
    uint64_t id = is_gpu ? own_state(stated, record, field) : 0;
    size_t place = 0;
    int64_t index = 0;
    for (; place < agents->count && !(agents->items[place].is_gpu == is_gpu && agents->items[place].gpu.id == id);
         place++)
        index += agents->items[place].is_gpu == is_gpu;
    if (place < agents->count)
        return place;
    struct sdk_agent *agent = APPEND(agents->items, agents->count);
    *agent = (struct sdk_agent){is_gpu, {.id = id, .index = index}};
    const struct numbered_gpu *known = is_gpu && process ? process_find_gpu(process, id) : NULL;
    if (known && known->index != NOT_GIVEN)
        agent->gpu.index = known->index;
    if (is_gpu && record->device && record->numbers[FIELD_GPU_ID].count == id)
        agent->gpu.model = *record->device;
    else if (known)
        agent->gpu.model = known->model;
    return place;
}

const char *sdk_agent_name(const struct sdk_agent *agent)
{
    return agent->is_gpu ? agent->gpu.model.arch : "CPU";
}

/* The member is agent_info.csv's column in lower case. */
static const char *member_of(const struct device_figure *figure, char name[NAME_SIZE])
{
    memset(name, 0, NAME_SIZE);
    for (size_t i = 0; figure->agent_info[i]; i++) {
        char letter = figure->agent_info[i];
        name[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    return name;
}

void sdk_put_figure(struct json_writer *json, const char *key, uint64_t figure, enum unknown_form form)
{
    if (figure == 0 && form == UNKNOWN_AS_NULL)
        json_put_string(json, key, NULL);
    else
        json_put_count(json, key, figure);
}

void sdk_put_unknown(struct json_writer *json, const char *keys, enum unknown_form form)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, keys, " ");
    for (size_t i = 0; i < names.count; i++)
        sdk_put_figure(json, names.items[i], 0, form);
}

void sdk_put_empty_arrays(struct json_writer *json, const char *keys)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, keys, " ");
    for (size_t i = 0; i < names.count; i++) {
        json_put_array(json, names.items[i]);
        json_put_end(json);
    }
}

static void put_unrecorded_members(struct json_writer *json, enum unknown_form form)
{
    static const char *const objects[][2] = {
        {"sdma_fw_version", "uCodeSDMA uCodeRes"},
        {"fw_version", "uCode Major Minor Stepping"},
        {"capability",
         "HotPluggable HSAMMUPresent SharedWithGraphics QueueSizePowerOfTwo QueueSize32bit QueueIdleEvent VALimit "
         "WatchPointsSupported WatchPointsTotalBits DoorbellType AQLQueueDoubleMap DebugTrapSupported "
         "WaveLaunchTrapOverrideSupported WaveLaunchModeSupported PreciseMemoryOperationsSupported "
         "DEPRECATED_SRAM_EDCSupport Mem_EDCSupport RASEventNotify ASICRevision SRAM_EDCSupport SVMAPISupported "
         "CoherentHostAccess DebugSupportedFirmware PreciseALUOperationsSupported PerQueueResetSupported"},
        {"workgroup_max_dim", "x y z"},
        {"grid_max_dim", "x y z"},
        {"runtime_visibility", "hsa hip rccl rocdecode"},
    };
    sdk_put_unknown(
        json,
        "cpu_cores_count mem_banks_count caches_count io_links_count cpu_core_id_base simd_id_base "
        "lds_size_in_kb gds_size_in_kb num_gws array_count cu_per_simd_array max_slots_scratch_cu vendor_id "
        "device_id location_id domain drm_render_minor num_sdma_engines num_sdma_xgmi_engines "
        "num_sdma_queues_per_engine num_cp_queues max_engine_clk_ccompute cu_per_engine family_id grid_max_size "
        "local_mem_size hive_id gpu_id",
        form);
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        json_put_object(json, objects[i][0]);
        sdk_put_unknown(json, objects[i][1], form);
        json_put_end(json);
    }
    json_put_object(json, "uuid");
    json_put_object(json, "bytes");
    sdk_put_unknown(json,
                    "value0 value1 value2 value3 value4 value5 value6 value7 value8 value9 value10 value11 value12 "
                    "value13 value14 value15",
                    form);
    json_put_end(json);
    json_put_end(json);
    sdk_put_empty_arrays(json, "mem_banks caches io_links");
}

/* gfx90a is 90010: decimal digits for the major version, and a hexadecimal one each for the others. */
static uint64_t target_version(const char *arch)
{
    enum { HEXADECIMAL = 16, DECIMAL = 10, PLACES = 100 };
    uint64_t digits = strncmp(arch, "gfx", strlen("gfx")) == 0 ? strtoul(arch + strlen("gfx"), NULL, HEXADECIMAL) : 0;
    uint64_t major = digits / HEXADECIMAL / HEXADECIMAL;
    major = major / HEXADECIMAL * DECIMAL + major % HEXADECIMAL;
    return (major * PLACES + digits / HEXADECIMAL % HEXADECIMAL) * PLACES + digits % HEXADECIMAL;
}

static void put_figures(struct json_writer *json, const struct device *device, enum unknown_form form)
{
    char name[NAME_SIZE];
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (figure->agent_info)
            sdk_put_figure(json, member_of(figure, name), device_get(device, figure), form);
    sdk_put_figure(json, "simd_count", (uint64_t)device->compute_units * device->simd_per_cu, form);
    sdk_put_figure(json, "max_waves_per_simd", device->simd_per_cu ? device->max_waves_per_cu / device->simd_per_cu : 0,
                   form);
    sdk_put_figure(json, "simd_arrays_per_engine", device->arrays_per_engine, form);
    sdk_put_figure(json, "gfx_target_version", target_version(device->arch), form);
    json_put_object(json, OWN_MEMBER);
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (device_get(device, figure) > 0)
            json_put_count(json, figure->name, device_get(device, figure));
    json_put_count(json, "mendings", device->mendings);
    json_put_end(json);
}

void sdk_put_agent(struct json_writer *json, const struct sdk_agent *agent, uint64_t handle, enum unknown_form form)
{
    json_put_object(json, NULL);
    json_put_count(json, "size", AGENT_STRUCT_BYTES);
    json_put_object(json, "id");
    json_put_count(json, "handle", handle);
    json_put_end(json);
    json_put_count(json, "type", agent->is_gpu ? AGENT_GPU : AGENT_CPU);
    json_put_string(json, "name", sdk_agent_name(agent));
    json_put_string(json, "vendor_name", agent->is_gpu ? "AMD" : "CPU");
    json_put_string(json, "product_name", agent->gpu.model.product);
    json_put_string(json, "model_name", "");
    json_put_count(json, "node_id", agent->gpu.id);
    json_put_count(json, "logical_node_id", agent->gpu.id);
    json_put_count(json, "logical_node_type_id", agent->gpu.index);
    json_put_signed(json, "gpu_index", agent->is_gpu ? (int)agent->gpu.index : -1);
    put_figures(json, &agent->gpu.model, form);
    put_unrecorded_members(json, form);
    json_put_end(json);
}

static uint32_t figure_of(const json_t *object, const char *name)
{
    uint64_t figure = count_of_json(json_object_get(object, name)).count;
    return figure <= UINT32_MAX ? figure : 0;
}

struct device sdk_read_agent(const char *json, const char *arch, const char *product)
{
    /* A hive's id has 64 bits, which is more than Jansson's integers have. */
    json_auto_t *agent = json_loads(json, JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *own = json_object_get(agent, OWN_MEMBER);
    struct device device = {.mendings = figure_of(own, "mendings")};
    char name[NAME_SIZE];
    device_set_names(&device, arch, product);
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (own || figure->agent_info)
            device_set(&device, figure, own ? figure_of(own, figure->name) : figure_of(agent, member_of(figure, name)));
    if (!own)
        device_mend(&device);
    return device;
}

struct sdk_symbol sdk_symbol_of(const struct record *kernel, uint64_t code_object, struct record *stated)
{
    static const enum field fields[] = {RESOURCE_FIELDS};
    struct sdk_symbol symbol = {.name = kernel->kernel_index, .code_object = code_object};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        symbol.resources[i] = own_state(stated, kernel, fields[i]);
    return symbol;
}

void sdk_put_symbol_names(struct json_writer *json, const char *name)
{
    OWNED char *demangled = demangle(name), *qualified = kernel_name_qualified(demangled);
    OWNED char *truncated = kernel_name_without_namespaces(qualified);
    truncated[strcspn(truncated, "<")] = '\0';
    json_put_string(json, "formatted_kernel_name", name);
    json_put_string(json, "demangled_kernel_name", demangled);
    json_put_string(json, "truncated_kernel_name", truncated);
}
