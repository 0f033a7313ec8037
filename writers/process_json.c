#include "writers/process_json.h"

#include "common/memory.h"

static void put_device(struct json_writer *json, const struct device_info *device)
{
    const struct {
        const char *key;
        uint32_t value;
    } figures[] = {
        {"compute_units", device->compute_units},
        {"simd_per_cu", device->simd_per_cu},
        {"shader_engines", device->shader_engines},
        {"xccs", device->xccs},
        {"wave_size", device->wave_size},
        {"max_waves_per_cu", device->max_waves_per_cu},
        {"max_workgroup_size", device->max_workgroup_size},
        {"clock_mhz", device->clock_mhz},
        {"memory_clock_mhz", device->memory_clock_mhz},
        {"memory_bits", device->memory_bits},
        {"l1_bytes", device->l1_bytes},
        {"l2_bytes", device->l2_bytes},
        {"l2_channels", device->l2_channels},
        {"pass_count", device->pass_count},
    };
    json_put_object(json, NULL);
    json_put_count(json, "gpu_id", device->gpu_id);
    json_put_optional(json, "index", device->index);
    json_put_string(json, "arch", device->arch);
    json_put_string(json, "product", device->product);
    json_put_string(json, "pci", device->pci);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_put_optional(json, figures[i].key, figures[i].value ? (int64_t)figures[i].value : -1);
    json_put_string(json, "profiler_lock", device->profiler_lock);
    json_put_bool(json, "used", device->used);
    json_put_end(json);
}

static void put_file(struct json_writer *json, const struct file_info *file)
{
    json_put_object(json, NULL);
    json_put_string(json, "name", file->name);
    json_put_string(json, "arch", file->arch);
    json_put_count(json, "pass", file->pass);
    json_put_string(json, "level_counter", file->level_counter);
    json_put_bool(json, "own_selection", file->own_selection);
    json_put_strings(json, "counters", file->counters);
    json_put_count(json, "rows", file->rows);
    json_put_end(json);
}

static void put_joined_metrics(struct json_writer *json, const struct process_info *info)
{
    json_put_array(json, "joined_metrics");
    for (size_t i = 0; i < info->joined_metric_count; i++) {
        json_put_object(json, NULL);
        json_put_string(json, "name", info->joined_metrics[i].name);
        json_put_string(json, "arch", info->joined_metrics[i].arch);
        json_put_string(json, "formula", info->joined_metrics[i].formula);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_problems(struct json_writer *json, const struct problems *problems)
{
    struct string_list notes = {0};
    struct string_list warnings = {0};
    json_put_array(json, "not_counted");
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];
        string_list_add_once(problem->severity == PROBLEM_NOTE ? &notes : &warnings, problem->text);
        /* A note about a counter says that the default list has adapted, which leaves nothing missing. */
        if (!problem->subject || problem->severity == PROBLEM_NOTE)
            continue;
        json_put_object(json, NULL);
        json_put_string(json, "name", problem->subject);
        json_put_string(json, "reason", problem->text);
        json_put_end(json);
    }
    json_put_end(json);
    json_put_strings(json, "notes", &notes);
    json_put_strings(json, "warnings", &warnings);
    string_list_destroy(&notes);
    string_list_destroy(&warnings);
}

void process_json_put_members(struct json_writer *json, const struct process_info *info)
{
    json_put_count(json, "format_version", PROCESS_FORMAT_VERSION);
    json_put_string(json, "pmctap_version", PMCTAP_VERSION);
    json_put_string(json, "run_id", info->run_id);
    json_put_strings(json, "command", &info->command);
    json_put_string(json, "start_time", info->start_time);
    json_put_string(json, "host", info->host);
    json_put_count(json, "pid", (uint64_t)info->pid);
    json_put_optional(json, "rank", info->rank);
    json_put_optional(json, "ranks", info->ranks);
    json_put_string(json, "selected_ranks", info->selected_ranks);
    json_put_string(json, "passes", info->passes);
    json_put_optional(json, "replay_pass", info->replay_pass);
    json_put_string(json, "rocm_version", info->rocm_version);
    json_put_array(json, "devices");
    for (size_t i = 0; i < info->device_count; i++)
        put_device(json, &info->devices[i]);
    json_put_end(json);
    json_put_array(json, "files");
    for (size_t i = 0; i < info->file_count; i++)
        put_file(json, &info->files[i]);
    json_put_end(json);
    json_put_strings(json, "requested", &info->requested);
    json_put_strings(json, "counted", &info->counted);
    put_joined_metrics(json, info);
    put_problems(json, &info->problems);
    json_put_count(json, "dispatches", info->dispatches);
    json_put_count(json, "rows_written", info->rows_written);
    json_put_count(json, "rows_lost", info->rows_lost);
    json_put_bool(json, "finished", info->finished);
}
