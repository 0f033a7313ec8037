#include "cli/launch/rocprof/v3/v3_agents.h"

#include "cli/launch/request/visible_gpus.h"
#include "cli/launch/rocprof/v3/v3_names.h"
#include "common/ascii.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/sysfs.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <stdio.h>

enum { PROPERTIES_LIMIT = 64 * 1024, NODE_LIMIT = 4096, FIRMWARE_BITS = 0x3ff, WORKGROUP_LIMIT = 1024 };

/* After Agent_Type and before the names. Most are the driver's properties, in another letter case. */
static const char figure_columns[] =
    "Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws "
    "Wave_Front_Size Num_Xcc Cu_Count Array_Count Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array "
    "Simd_Per_Cu Max_Slots_Scratch_Cu Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor "
    "Num_Sdma_Engines Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues Max_Engine_Clk_Ccompute "
    "Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id "
    "Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y "
    "Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z";

struct v3_agent {
    uint64_t node, logical_node, index_in_type;
    bool is_cpu;
    struct string_map figures; /* by the column's name in capitals */
    char *name, *model;
};

static void v3_agent_destroy(struct v3_agent *agent)
{
    string_map_destroy(&agent->figures);
    free(agent->name);
    free(agent->model);
}

static struct string_map_entry *figure(struct v3_agent *agent, const char *name, bool adds)
{
    OWNED char *key = copy_string(name);
    for (char *at = key; *at; at++)
        *at = (char)ascii_upper(*at);
    return adds ? string_map_insert(&agent->figures, key, strlen(key), NULL)
                : string_map_find(&agent->figures, key, strlen(key));
}

static uint64_t get(struct v3_agent *agent, const char *name)
{
    const struct string_map_entry *entry = figure(agent, name, false);
    return entry ? entry->number : 0;
}

static void set(struct v3_agent *agent, const char *name, uint64_t number)
{
    figure(agent, name, true)->number = number;
}

static void set_ratio(struct v3_agent *agent, const char *name, const char *above, const char *below)
{
    uint64_t divisor = get(agent, below);
    if (divisor > 0)
        set(agent, name, get(agent, above) / divisor);
}

static void derive_for_gpu(struct v3_agent *agent)
{
    /* The limits are the HSA runtime's, and the same on every GPU. */
    static const struct {
        const char *name;
        uint64_t number;
    } limits[] = {{"workgroup_max_size", WORKGROUP_LIMIT},
                  {"workgroup_max_dim_x", WORKGROUP_LIMIT},
                  {"workgroup_max_dim_y", WORKGROUP_LIMIT},
                  {"workgroup_max_dim_z", WORKGROUP_LIMIT},
                  {"grid_max_size", UINT32_MAX},
                  {"grid_max_dim_x", INT32_MAX},
                  {"grid_max_dim_y", UINT16_MAX},
                  {"grid_max_dim_z", UINT16_MAX}};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        set(agent, limits[i].name, limits[i].number);
    set_ratio(agent, "cu_count", "simd_count", "simd_per_cu");
    set_ratio(agent, "num_shader_banks", "array_count", "simd_arrays_per_engine");
    set_ratio(agent, "cu_per_engine", "cu_count", "num_shader_banks");
    set(agent, "max_waves_per_cu", get(agent, "simd_per_cu") * get(agent, "max_waves_per_simd"));
    set(agent, "fw_version", get(agent, "fw_version") & FIRMWARE_BITS);
    set(agent, "sdma_fw_version", get(agent, "sdma_fw_version") & FIRMWARE_BITS);
    uint64_t version = get(agent, "gfx_target_version");
    agent->name =
        format_string("gfx%" PRIu64 "%" PRIx64 "%" PRIx64, version / 10000, version / 100 % 100, version % 100);
}

static void derive_for_cpu(struct v3_agent *agent)
{
    set(agent, "cu_count", get(agent, "cpu_cores_count"));
    FILE *file = fopen("/proc/cpuinfo", "re");
    for (char line[256]; file && !agent->name && fgets(line, sizeof line, file);) {
        const char *value = strchr(line, ':');
        if (value && strncmp(line, "cpu family", strlen("cpu family")) == 0)
            set(agent, "family_id", strtoull(value + 1, NULL, 0));
        else if (value && strncmp(line, "model name", strlen("model name")) == 0)
            agent->name = with_single_blanks(value + 1);
    }
    if (file)
        fclose(file);
}

/* False for a node that the driver does not show, as one that the job's control group denies. */
static bool read_node(struct v3_agent *agent, const char *folder)
{
    OWNED char *path = format_string("%s/properties", folder), *id = sysfs_line(folder, "gpu_id");
    SCOPED(text) content = {0};
    SCOPED(string_list) words = {0};
    read_file(path, PROPERTIES_LIMIT, &content);
    string_list_split(&words, text_string(&content), " \n");
    set(agent, "num_xcc", 1);
    set(agent, "gpu_id", strtoull(id, NULL, 0));
    for (size_t i = 0; i + 1 < words.count; i += 2)
        set(agent, words.items[i], strtoull(words.items[i + 1], NULL, 0));
    agent->model = sysfs_line(folder, "name");
    agent->is_cpu = get(agent, "cpu_cores_count") > 0;
    (agent->is_cpu ? derive_for_cpu : derive_for_gpu)(agent);
    return words.count > 0;
}

static void append_row(struct text *out, struct v3_agent *agent, const struct numbered_gpu *gpu)
{
    text_format(out, "%" PRIu64 ",%" PRIu64 ",\"%s\",", agent->node, agent->logical_node,
                agent->is_cpu ? "CPU" : "GPU");
    SCOPED(string_list) columns = {0};
    string_list_split(&columns, figure_columns, " ");
    for (size_t i = 0; i < columns.count; i++) {
        if (agent->is_cpu || figure(agent, columns.items[i], false))
            text_append_decimal(out, get(agent, columns.items[i]));
        text_append_char(out, ',');
    }
    const char *name = gpu ? gpu->model.arch : agent->name;
    const char *names[] = {name, agent->is_cpu ? "CPU" : "AMD",
                           agent->is_cpu ? name
                           : gpu         ? gpu->model.product
                                         : NULL,
                           agent->model};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        csv_append_quoted(out, names[i] ? names[i] : "");
        text_append_char(out, ',');
    }
    csv_end_row(out);
}

static void add_agent(struct v3_agents *agents, struct v3_agent *agent, const struct process *process,
                      const char *numbering)
{
    append_row(&agents->table, agent, agent->is_cpu ? NULL : process_find_gpu(process, agent->node));
    struct string_list *labels = &agents->style.agents;
    while (labels->count < agent->node)
        string_list_add(labels, "");
    char *label =
        strcmp(numbering, "type-relative") == 0
            ? format_string("%s %" PRIu64, agent->is_cpu ? "CPU" : "GPU", agent->index_in_type)
            : format_string("Agent %" PRIu64, strcmp(numbering, "absolute") == 0 ? agent->node : agent->logical_node);
    string_list_take(labels, label);
}

static void add_local_agents(struct v3_agents *agents, const struct process *process, const char *numbering)
{
    SCOPED(string_list) folders = sysfs_entries(KFD_TOPOLOGY_NODES, "[0-9]*");
    uint64_t counts[2] = {0};
    for (size_t i = 0; i < folders.count; i++) {
        SCOPED(v3_agent) agent = {.node = i, .logical_node = counts[false] + counts[true]};
        if (!read_node(&agent, folders.items[i]))
            continue;
        agent.index_in_type = counts[agent.is_cpu]++;
        add_agent(agents, &agent, process, numbering);
    }
}

static void add_recorded_agents(struct v3_agents *agents, const struct process *process, const char *numbering)
{
    for (uint64_t node = 0; node < NODE_LIMIT; node++) {
        const struct numbered_gpu *gpu = process_find_gpu(process, node);
        if (!gpu)
            continue;
        SCOPED(v3_agent) agent = {.node = node, .logical_node = node, .index_in_type = gpu->index > 0 ? gpu->index : 0};
        for (const struct device_figure *known = device_figures; known->name; known++)
            if (known->agent_info && device_get(&gpu->model, known) > 0)
                set(&agent, known->agent_info, device_get(&gpu->model, known));
        add_agent(agents, &agent, process, numbering);
    }
}

struct v3_agents v3_agents_describe(const struct process *process, const char *numbering)
{
    /* The driver lists CPUs first. */
    struct v3_agents agents = {.style.host_agent = strcmp(numbering, "type-relative") == 0 ? "CPU 0" : "Agent 0"};
    OWNED char *all =
        format_string("Node_Id Logical_Node_Id Agent_Type %s Name Vendor_Name Product_Name Model_Name", figure_columns);
    SCOPED(string_list) columns = {0};
    string_list_split(&columns, all, " ");
    OWNED char *header = string_list_join(&columns, "\",\"");
    text_format(&agents.table, "\"%s\"\n", header);
    if (process_ran_here(process))
        add_local_agents(&agents, process, numbering);
    if (agents.style.agents.count == 0)
        add_recorded_agents(&agents, process, numbering);
    return agents;
}

void v3_agents_destroy(struct v3_agents *agents)
{
    text_destroy(&agents->table);
    string_list_destroy(&agents->style.agents);
}
