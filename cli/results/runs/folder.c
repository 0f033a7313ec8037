#include "cli/results/runs/folder.h"

#include "cli/formats/member_reader.h"
#include "cli/results/runs/folder_listing.h"
#include "cli/results/runs/site_names.h"
#include "common/memory.h"
#include "common/paths.h"
#include "counters/metrics/chip.h"
#include "counters/plan/whole_pass.h"

#include <fnmatch.h>
#include <inttypes.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A sum, so that the order of listing does not matter. */
static void add_to_digest(struct process *process, const char *name, uint64_t size)
{
    OWNED char *entry = format_string("%s %lld %lld %s %llu", process->run_id, (long long)process->rank,
                                      (long long)process->pid, name, (unsigned long long)size);
    process->digest += hash_bytes(entry, strlen(entry));
}

static void add_table(struct process *process, const struct string_map_entry *table)
{
    add_to_digest(process, table->key, table->number);
    process->bytes += table->number;
}

/* What is on disk counts: a file may have gone, and a description may be lost or out of date. */
static void find_files(struct output_folder *folder, struct process *process, const struct string_map *sizes)
{
    const struct process_file *listed = process->files;
    size_t listed_count = process->file_count;
    process->files = NULL;
    process->file_count = 0;
    for (size_t i = 0; i < listed_count; i++)
        process->has_own_selection |= listed[i].own_selection;
    const char *unknown = store_string(&folder->store, "");
    for (const struct string_map_entry *table = sizes->entries; table < sizes->entries + sizes->count; table++) {
        if (!is_process_table_name(table->key))
            continue;
        add_table(process, table);
        struct process_file file = {store_string(&folder->store, table->key), unknown, NOT_GIVEN,
                                    .level_counter = unknown};
        for (size_t j = 0; j < listed_count; j++)
            file = listed[j].name == file.name ? listed[j] : file;
        file.rows = 0;
        *APPEND(process->files, process->file_count) = file;
    }
}

static void keep_used_gpus(struct output_folder *folder, struct process *process)
{
    OWNED struct numbered_gpu *used = allocate(process->gpu_count, sizeof *used);
    size_t count = 0;
    process->passes_needed = process->totals.pass_count > 1 ? process->totals.pass_count : 1;
    for (size_t i = 0; i < process->gpu_count; i++) {
        if (!process->gpus[i].used)
            continue;
        struct numbered_gpu *gpu = memcpy(&used[count++], &process->gpus[i], sizeof *gpu);
        struct chip chip;
        device_describe_chip(&gpu->model, &chip);
        gpu->model.memory_mb_per_s = chip.device.memory_mb_per_s;
        device_list_add(&folder->devices, &gpu->model);
        process->passes_needed = gpu->pass_count > process->passes_needed ? gpu->pass_count : process->passes_needed;
    }
    process->gpus = store_bytes(&folder->store, used, count * sizeof *used);
    process->gpu_count = count;
}

static struct string_map_entry *add_key(struct string_map *map, const char *key)
{
    return string_map_insert(map, key, strlen(key), NULL);
}

static void add_joined_metric(struct output_folder *folder, struct joined_metric metric)
{
    for (size_t i = 0; i < folder->joined_metric_count; i++)
        if (folder->joined_metrics[i].name == metric.name && folder->joined_metrics[i].arch == metric.arch)
            return;
    *APPEND(folder->joined_metrics, folder->joined_metric_count) = metric;
}

static void add_to_whole(struct output_folder *folder, const struct process *process)
{
    for (size_t i = 0; i < process->counted.count; i++)
        add_key(&folder->counted, process->counted.items[i]);
    for (size_t i = 0; i < process->joined_metric_count; i++)
        add_joined_metric(folder, process->joined_metrics[i]);
    for (size_t i = 0; i < process->notes.count; i++)
        add_key(&folder->messages, process->notes.items[i]);
    for (size_t i = 0; i < process->warnings.count; i++)
        add_key(&folder->messages, process->warnings.items[i])->number = PROBLEM_WARNING;
    folder->lacks_counters |= process->uncounted_count > 0;
    folder->rocm_version = *folder->rocm_version ? folder->rocm_version : process->rocm_version;
}

/* A process that did not finish may not have said what it traced. */
static void find_traces(struct process *process, const struct string_map *sizes)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        const char *name = kind_specs[kind].file_name;
        const struct string_map_entry *table = string_map_find(sizes, name, strlen(name));
        if (table && (!process->finished || process->traced[kind].is_traced)) {
            process->traced[kind].is_traced = true;
            add_table(process, table);
        }
    }
}

static bool add_process(void *context, const struct folder_listing *listing, struct problems *problems)
{
    struct output_folder *folder = context;
    const char *path = listing->path;
    const struct text *description = &listing->description;
    struct process process = {.path = store_string(&folder->store, path)};
    struct_from_json(description->bytes ? description->bytes : "", description->length, process_members, &process,
                     &folder->store);
    if (process.format_version > PROCESS_FORMAT_VERSION) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s/" PROCESS_FILE_NAME ": format_version %" PRIu64
                     " is newer than the %d that pmctap " PMCTAP_VERSION " reads; use the pmctap that wrote it%s%s",
                     path, process.format_version, PROCESS_FORMAT_VERSION, *process.pmctap_version ? ", version " : "",
                     process.pmctap_version);
        return false;
    }
    process.is_described = process.format_version > 0;
    if (!process.is_described)
        struct_from_json("", 0, process_members, &process, &folder->store);
    const char *name = path_name(path), *dash = strrchr(name, '-');
    if (process.rank == NOT_GIVEN && fnmatch("rank[0-9]*", name, 0) == 0)
        process.rank = strtoll(name + strlen("rank"), NULL, 10);
    OWNED char *command = string_list_join(&process.arguments, " ");
    process.command = store_string(&folder->store, command);
    find_files(folder, &process, &listing->sizes);
    find_traces(&process, &listing->sizes);
    keep_used_gpus(folder, &process);
    add_to_whole(folder, &process);
    add_to_digest(&process, PROCESS_FILE_NAME, process.finished);
    folder->digest += process.digest;
    if (!process.is_described && dash)
        process.pid = strtoll(dash + 1, NULL, 10);
    *APPEND(folder->processes, folder->process_count) = process;
    return true;
}

bool output_folder_add(struct output_folder *folder, const char *path, const char *bytes, size_t length,
                       struct problems *problems)
{
    SCOPED(folder_listing) listing = {.path = path};
    text_append_bytes(&listing.description, bytes, length);
    folder_listing_find_tables(&listing);
    return add_process(folder, &listing, problems);
}

/* Times are whole seconds, within which process ids give the order. */
static int compare_starts(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    int order = COMPARE(b->is_described, a->is_described);
    order = order ? order : strcmp(a->start_time, b->start_time);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : strverscmp(a->path, b->path);
}

static int compare_ranks(const struct process *a, const struct process *b)
{
    return a->run != b->run ? COMPARE(a->run, b->run) : COMPARE(a->rank, b->rank);
}

/* A script starts the same commands in the same order in every pass, though under other process ids. */
static int compare_within_passes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    int order = compare_ranks(a, b);
    order = order ? order : COMPARE(a->replay_pass, b->replay_pass);
    if (order == 0 && a->replay_pass != NOT_GIVEN)
        order = strcmp(a->command, b->command);
    order = order ? order : strverscmp(a->host, b->host);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : strverscmp(a->path, b->path);
}

static int compare_across_passes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    int order = compare_ranks(a, b);
    order = order ? order : COMPARE(a->ordinal, b->ordinal);
    return order ? order : COMPARE(a->replay_pass, b->replay_pass);
}

/* A process that has lost its description is taken to be of the first run. */
static void number_runs(struct output_folder *folder)
{
    SCOPED(string_map) runs = {0};
    for (size_t i = 0; i < folder->process_count; i++) {
        struct process *process = &folder->processes[i];
        const struct string_map_entry *run = process->is_described ? add_key(&runs, process->run_id) : NULL;
        process->run = run ? run - runs.entries : 0;
    }
    folder->run_count = runs.count > 0 ? runs.count : 1;
}

static void sort_processes(struct output_folder *folder)
{
    struct process *processes = folder->processes;
    qsort(processes, folder->process_count, sizeof *processes, compare_starts);
    number_runs(folder);
    qsort(processes, folder->process_count, sizeof *processes, compare_within_passes);
    for (size_t i = 1; i < folder->process_count; i++)
        if (compare_ranks(&processes[i - 1], &processes[i]) == 0 &&
            processes[i - 1].replay_pass == processes[i].replay_pass)
            processes[i].ordinal = processes[i - 1].ordinal + 1;
    qsort(processes, folder->process_count, sizeof *processes, compare_across_passes);
}

bool output_folder_read_processes(struct output_folder *folder, const struct string_list *paths,
                                  struct problems *problems)
{
    *folder = (struct output_folder){.rocm_version = ""};
    bool ok = folders_list(paths, add_process, folder, problems);
    if (folder->process_count > 0)
        sort_processes(folder);
    return ok;
}

bool output_folder_read(struct output_folder *folder, const char *const *paths, size_t path_count,
                        struct problems *problems)
{
    SCOPED(string_list) found = {0};
    struct string_list joined = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < path_count; i++)
        ok = process_folders_find(paths[i], &found, &joined, problems);
    ok = output_folder_read_processes(folder, &found, problems) && ok;
    folder->joined_folders = joined;
    return ok;
}

void output_folder_destroy(struct output_folder *folder)
{
    if (folder->whole)
        output_folder_destroy(folder->whole);
    free(folder->whole);
    site_names_destroy(folder->site_names);
    for (size_t i = 0; i < folder->process_count; i++) {
        for (size_t j = 0; j < folder->processes[i].file_count; j++)
            free(folder->processes[i].files[j].marks);
        free(folder->processes[i].files);
    }
    free(folder->processes);
    free(folder->devices.items);
    free(folder->joined_metrics);
    string_map_destroy(&folder->counted);
    string_map_destroy(&folder->messages);
    string_map_destroy(&folder->store);
    string_list_destroy(&folder->joined_folders);
    *folder = (struct output_folder){0};
}

bool processes_have_ranks(const struct process *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (processes[i].rank != NOT_GIVEN)
            return true;
    return false;
}

bool process_file_is_passless(const struct process *process, const struct process_file *file)
{
    return file->pass == NOT_GIVEN && strcmp(process->passes, "kernel") == 0;
}

static void add_level_counter(struct string_list *names, const char *name)
{
    if (fnmatch("SQ*", name, FNM_PATHNAME) == 0)
        string_list_add_once(names, name);
}

struct string_list folder_level_counters(const struct output_folder *folder)
{
    struct string_list names = {0};
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        for (const struct process_file *file = process->files; file < process->files + process->file_count; file++) {
            add_level_counter(&names, file->level_counter);
            for (size_t j = 0; j < file->columns.count; j++)
                if (strncmp(file->columns.items[j], ACCUMULATOR_PREFIX, strlen(ACCUMULATOR_PREFIX)) == 0)
                    add_level_counter(&names, file->columns.items[j] + strlen(ACCUMULATOR_PREFIX));
        }
    }
    return names;
}

bool process_leads(const struct output_folder *folder, const struct process *process)
{
    return process == folder->processes || !processes_are_replays(process - 1, process);
}

char *process_key_of(const struct output_folder *folder, const struct process *process)
{
    return format_string("%zu", folder->processes_before + (process - folder->processes));
}

bool processes_are_replays(const struct process *one, const struct process *other)
{
    return one->replay_pass != NOT_GIVEN && other->replay_pass != NOT_GIVEN && compare_ranks(one, other) == 0 &&
           one->ordinal == other->ordinal;
}
