#include "cli/results/runs/process_reader.h"

#include "common/memory.h"
#include "common/text.h"

#include <jansson.h>
#include <stddef.h>

enum { PASS_LIMIT = 1 << 16, RANK_LIMIT = 1 << 24 };

static const char *string_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static const char *member_string(const json_t *object, const char *key)
{
    return string_of(json_object_get(object, key));
}

/* NOT_GIVEN for anything but a whole number from 0 to `limit`. */
static int64_t member_number(const json_t *object, const char *key, int64_t limit)
{
    const json_t *value = json_object_get(object, key);
    int64_t number = json_is_integer(value) ? json_integer_value(value) : NOT_GIVEN;
    return number >= 0 && number <= limit ? number : NOT_GIVEN;
}

static uint64_t member_count(const json_t *object, const char *key, int64_t limit)
{
    int64_t number = member_number(object, key, limit);
    return number == NOT_GIVEN ? 0 : number;
}

static const json_t *member_item(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

static struct device read_device(const json_t *object)
{
#define FIGURE(name) .name = member_count(object, #name, UINT32_MAX)
    struct device device = {
        FIGURE(compute_units),    FIGURE(simd_per_cu),      FIGURE(shader_engines),     FIGURE(xccs),
        FIGURE(wave_size),        FIGURE(max_waves_per_cu), FIGURE(max_workgroup_size), FIGURE(clock_mhz),
        FIGURE(memory_clock_mhz), FIGURE(memory_bits),      FIGURE(l1_bytes),           FIGURE(l2_bytes),
        FIGURE(l2_channels)};
#undef FIGURE
    device_set_names(&device, member_string(object, "arch"), member_string(object, "product"));
    device_derive_bandwidth(&device);
    return device;
}

static void need_passes(struct process *process, const json_t *object)
{
    unsigned passes = member_count(object, "pass_count", PASS_LIMIT);
    if (passes > process->passes_needed)
        process->passes_needed = passes;
}

static void read_devices(const json_t *root, struct process *process, struct output_folder *folder)
{
    const json_t *item;
    for (size_t at = 0; (item = member_item(root, "devices", at)); at++) {
        if (json_is_false(json_object_get(item, "used")))
            continue;
        struct device device = read_device(item);
        *APPEND(process->gpus, process->gpu_count) =
            (struct numbered_gpu){.id = member_count(item, "gpu_id", INT64_MAX),
                                  .index = member_count(item, "index", INT64_MAX),
                                  .device = device_list_add(&folder->devices, &device),
                                  .pass_count = member_count(item, "pass_count", PASS_LIMIT)};
        need_passes(process, item);
    }
}

static void read_files(const json_t *root, struct process *process, struct output_folder *folder)
{
    const json_t *item;
    for (size_t at = 0; (item = member_item(root, "files", at)); at++) {
        process->has_own_selection |= json_is_true(json_object_get(item, "own_selection"));
        for (size_t i = 0; i < process->file_count; i++) {
            struct process_file *file = &process->files[i];
            if (strcmp(file->name, member_string(item, "name")) != 0)
                continue;
            file->arch = output_folder_keep(folder, member_string(item, "arch"));
            file->level_counter = output_folder_keep(folder, member_string(item, "level_counter"));
            file->pass = member_number(item, "pass", PASS_LIMIT);
        }
    }
}

static void add_joined_metric(struct output_folder *folder, const json_t *item)
{
    struct joined_metric metric = {.name = output_folder_keep(folder, member_string(item, "name")),
                                   .arch = output_folder_keep(folder, member_string(item, "arch")),
                                   .formula = output_folder_keep(folder, member_string(item, "formula"))};
    for (size_t i = 0; i < folder->joined_metric_count; i++)
        if (folder->joined_metrics[i].name == metric.name && folder->joined_metrics[i].arch == metric.arch)
            return;
    *APPEND(folder->joined_metrics, folder->joined_metric_count) = metric;
}

static struct string_map_entry *add_key(struct string_map *map, const char *key)
{
    return string_map_insert(map, key, strlen(key), NULL);
}

static void read_counters_and_messages(const json_t *root, struct output_folder *folder)
{
    const json_t *item;
    for (size_t at = 0; (item = member_item(root, "counted", at)); at++)
        add_key(&folder->counted, string_of(item));
    for (size_t at = 0; (item = member_item(root, "joined_metrics", at)); at++)
        add_joined_metric(folder, item);
    for (size_t at = 0; (item = member_item(root, "notes", at)); at++)
        add_key(&folder->messages, string_of(item));
    for (size_t at = 0; (item = member_item(root, "warnings", at)); at++)
        add_key(&folder->messages, string_of(item))->number = PROBLEM_WARNING;
    folder->lacks_counters |= json_array_size(json_object_get(root, "not_counted")) > 0;
}

static const char *read_command(const json_t *root, struct output_folder *folder)
{
    struct text command = {0};
    const json_t *item;
    for (size_t at = 0; (item = member_item(root, "command", at)); at++)
        text_format(&command, "%s%s", command.length > 0 ? " " : "", string_of(item));
    const char *kept = output_folder_keep(folder, text_string(&command));
    text_destroy(&command);
    return kept;
}

static void read_process(const json_t *root, struct process *process, struct output_folder *folder)
{
    process->is_described = true;
    process->run_id = output_folder_keep(folder, member_string(root, "run_id"));
    process->host = output_folder_keep(folder, member_string(root, "host"));
    process->start_time = output_folder_keep(folder, member_string(root, "start_time"));
    process->selected_ranks = output_folder_keep(folder, member_string(root, "selected_ranks"));
    process->passes = output_folder_keep(folder, member_string(root, "passes"));
    process->command = read_command(root, folder);
    process->pid = member_number(root, "pid", INT64_MAX);
    if (member_number(root, "rank", RANK_LIMIT) != NOT_GIVEN)
        process->rank = member_number(root, "rank", RANK_LIMIT);
    process->ranks = member_number(root, "ranks", RANK_LIMIT);
    process->replay_pass = member_number(root, "replay_pass", PASS_LIMIT);
    process->finished = json_is_true(json_object_get(root, "finished"));
    process->has_unseen_kernels = json_is_true(json_object_get(root, "unseen_kernels"));
    process->rows_written = member_count(root, "rows_written", INT64_MAX);
    process->rows_lost = member_count(root, "rows_lost", INT64_MAX);
    if (!*folder->rocm_version)
        folder->rocm_version = output_folder_keep(folder, member_string(root, "rocm_version"));
    need_passes(process, json_object_get(root, "run"));
    read_devices(root, process, folder);
    read_files(root, process, folder);
    read_counters_and_messages(root, folder);
}

bool process_json_parse(const char *bytes, size_t length, struct process *process, struct output_folder *folder,
                        struct problems *problems)
{
    json_t *root = json_loadb(bytes, length, 0, NULL);
    uint64_t version = member_count(root, "format_version", INT64_MAX);
    if (version > PROCESS_FORMAT_VERSION) {
        const char *writer = member_string(root, "pmctap_version");
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s/" PROCESS_FILE_NAME ": format_version %llu is newer than the %d that pmctap " PMCTAP_VERSION
                     " reads; use the pmctap that wrote it%s%s",
                     process->path, (unsigned long long)version, PROCESS_FORMAT_VERSION, *writer ? ", version " : "",
                     writer);
    } else if (version > 0) {
        read_process(root, process, folder);
    }
    json_decref(root);
    return version <= PROCESS_FORMAT_VERSION;
}
