#include "cli/results/gpus.h"

#include "cli/formats/csv/table.h"
#include "common/memory.h"
#include "counters/metrics/chip.h"

#define ANY UINT64_MAX

struct gpu_key {
    uint64_t source, rank, pid, gpu_id;
};

struct gpu_place {
    uint64_t index; /* as --gpus numbers it */
    size_t device;  /* in the directory's list */
};

static void add_gpu(struct gpu_directory *directory, struct gpu_key key, const struct numbered_gpu *gpu)
{
    bool added;
    struct device model = gpu->model;
    /* The driver's figures give the peak of HBM, and of no other memory. */
    if (model.memory_clock_mhz > 0)
        device_assume_bandwidth(&model);
    size_t device = device_list_add(&directory->devices, &model);
    struct string_map_entry *entry = string_map_insert(&directory->by_key, &key, sizeof key, &added);
    if (added) {
        entry->number = directory->gpu_count;
        *APPEND(directory->gpus, directory->gpu_count) = (struct gpu_place){gpu->index, device};
    }
}

void gpu_directory_add_processes(struct gpu_directory *directory, const struct output_folder *folder)
{
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        for (size_t j = 0; j < process->gpu_count; j++) {
            const struct numbered_gpu *gpu = &process->gpus[j];
            add_gpu(directory,
                    (struct gpu_key){0, process->rank == NOT_GIVEN ? 0 : process->rank, process->pid, gpu->id}, gpu);
            add_gpu(directory, (struct gpu_key){0, ANY, ANY, gpu->id}, gpu);
        }
    }
}

void gpu_directory_add_source(struct gpu_directory *directory, const struct process *processes, size_t count,
                              size_t source)
{
    for (size_t i = 0; i < count; i++)
        for (const struct numbered_gpu *gpu = processes[i].gpus; gpu < processes[i].gpus + processes[i].gpu_count;
             gpu++)
            add_gpu(directory, (struct gpu_key){source, ANY, i, gpu->id}, gpu);
}

static struct slice agent_cell(const struct table *table, const char *name)
{
    return table_cell(table, table_find_column(table, name));
}

static uint32_t agent_figure(const struct table *table, const char *name)
{
    struct cell figure;
    table_count(table, table_find_column(table, name), &figure);
    return figure.count <= UINT32_MAX ? figure.count : 0;
}

static struct device read_agent(const struct table *table)
{
    struct device device = {0};
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (figure->agent_info)
            device_set(&device, figure, agent_figure(table, figure->agent_info));
    OWNED char *arch_name = slice_copy(agent_cell(table, "Name"));
    OWNED char *product_name = slice_copy(agent_cell(table, "Product_Name"));
    device_set_names(&device, arch_name, product_name);
    device_mend(&device);
    return device;
}

static bool is_agents_header(const struct slice *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(cells[i], "Agent_Type"))
            return true;
    return false;
}

void gpu_directory_add_agents(struct gpu_directory *directory, const char *path, size_t source,
                              struct problems *problems)
{
    static const struct table_options options = {.is_header = is_agents_header, .header_hint = "no Agent_Type column"};
    SCOPED(problems) faults = {0};
    struct table *table = table_open(path, &options, &faults);
    uint32_t last_node = 0;
    for (int64_t index = 0; table && table_next(table) == TABLE_ROW;) {
        /* rocpd lists them again for each process. */
        index = agent_figure(table, "Node_Id") < last_node ? 0 : index;
        last_node = agent_figure(table, "Node_Id");
        if (!slice_is(agent_cell(table, "Agent_Type"), "GPU"))
            continue;
        struct numbered_gpu gpu = {read_agent(table), agent_figure(table, "Logical_Node_Id"), .index = index++};
        add_gpu(directory, (struct gpu_key){source, ANY, ANY, gpu.id}, &gpu);
        add_gpu(directory, (struct gpu_key){source, ANY, ANY, agent_figure(table, "Node_Id")}, &gpu);
    }
    for (size_t i = 0; i < faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without %s", faults.items[i].text,
                     table ? "that" : "this description of the GPUs");
    table_close(table);
}

void gpu_directory_wire(struct gpu_directory *directory, struct wire *wire)
{
    struct device_list *devices = &directory->devices;
    wire_map(wire, &directory->by_key);
    WIRE(wire, devices->count);
    WIRE(wire, directory->gpu_count);
    if (!wire->out) {
        devices->items = allocate(devices->count, sizeof *devices->items);
        directory->gpus = allocate(directory->gpu_count, sizeof *directory->gpus);
    }
    wire_bytes(wire, devices->items, devices->count * sizeof *devices->items);
    wire_bytes(wire, directory->gpus, directory->gpu_count * sizeof *directory->gpus);
}

void gpu_directory_destroy(struct gpu_directory *directory)
{
    string_map_destroy(&directory->by_key);
    free(directory->devices.items);
    free(directory->gpus);
}

uint64_t gpu_directory_identify(const struct gpu_directory *directory, size_t source, size_t process,
                                struct record *record)
{
    const struct cell *numbers = record->numbers;
    uint64_t id = numbers[FIELD_GPU_ID].count;
    const struct gpu_key keys[] = {
        process != RESULTS_NONE ? (struct gpu_key){source, ANY, process, id}
                                : (struct gpu_key){source, numbers[FIELD_RANK].count, numbers[FIELD_PID].count, id},
        {source, ANY, ANY, id}};
    for (size_t i = 0; i < COUNT_OF(keys) && directory->gpu_count > 0 && numbers[FIELD_GPU_ID].kind != CELL_EMPTY;
         i++) {
        const struct string_map_entry *entry = string_map_find(&directory->by_key, &keys[i], sizeof keys[i]);
        if (entry) {
            record->device = &directory->devices.items[directory->gpus[entry->number].device];
            return directory->gpus[entry->number].index;
        }
    }
    record->device = directory->devices.count == 1 ? directory->devices.items : NULL;
    return id;
}
