#include "cli/extras/instructions/own_samples.h"

#include "cli/extras/instructions/code_object.h"
#include "cli/results/results.h"
#include "cli/results/runs/sample_table.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#define CODE_BYTE_LIMIT ((size_t)2 << 30)

/* A copy of a code object. Those of several processes and GPUs are one if their bytes are. */
struct code_copy {
    uint64_t digest;
    struct code_object *object; /* opened for the first instruction that is new */
};

/* A selected dispatch. */
struct sampled_dispatch {
    const char *kernel, *arch;
};

/* What the samples of one process need. */
struct process_samples {
    const struct process *process;
    struct string_map ids; /* from Dispatch_ID to an index into `dispatches` */
    struct sampled_dispatch *dispatches;
    size_t dispatch_count;
    struct string_map copies; /* from Code_Object to its struct code_copy */
};

static void process_samples_destroy(struct process_samples *samples)
{
    for (size_t i = 0; i < samples->copies.count; i++) {
        struct code_copy *copy = samples->copies.entries[i].pointer;
        if (copy->object)
            code_object_close(copy->object);
        free(copy);
    }
    string_map_destroy(&samples->copies);
    string_map_destroy(&samples->ids);
    free(samples->dispatches);
}

static char *code_path(const struct process *process, uint64_t number)
{
    return format_string("%s/" CODE_FILE_NAME, process->path, number);
}

static struct code_copy *find_copy(struct process_samples *samples, uint64_t number)
{
    struct string_map_entry *entry = string_map_insert(&samples->copies, &number, sizeof number, NULL);
    if (entry->pointer)
        return entry->pointer;
    struct code_copy *copy = entry->pointer = allocate(1, sizeof *copy);
    OWNED char *path = code_path(samples->process, number);
    SCOPED(text) bytes = {0};
    if (number != 0)
        copy->digest = is_regular_file(path) && read_file(path, CODE_BYTE_LIMIT, &bytes)
                           ? hash_bytes(text_string(&bytes), bytes.length)
                           : hash_bytes(path, strlen(path));
    return copy;
}

static const char *keep(struct pc_profile *profile, char *text)
{
    return string_list_take(&profile->names, text);
}

static struct pc_place *find_instruction(struct pc_profile *profile, struct process_samples *samples,
                                         const struct sampled_dispatch *dispatch, const struct sample_row *row,
                                         struct problems *problems)
{
    struct code_copy *copy = find_copy(samples, row->code);
    const uint64_t key[] = {(uintptr_t)dispatch->kernel, copy->digest, row->address};
    struct pc_place *place = pc_place_of(&profile->instructions, key, sizeof key);
    if (place->instruction)
        return place;
    *place = (struct pc_place){"", "", dispatch->kernel, .address = row->address};
    if (row->code == 0)
        return place;
    OWNED char *path = code_path(samples->process, row->code);
    copy->object = copy->object ? copy->object : code_object_open(path, dispatch->arch, problems);
    place->name = keep(profile, code_object_line(copy->object, row->address));
    place->instruction = keep(profile, code_object_instruction(copy->object, row->address));
    return place;
}

static bool find_state(struct pc_profile *profile, const struct table *table, struct slice state, size_t *kind)
{
    enum pc_source source = state.length > 0 ? PC_STOCHASTIC : PC_HOST_TRAP;
    if (profile->whole.total > 0 && profile->source != source)
        return table_refuse(
            table,
            copy_string(
                "host-trap and stochastic samples cannot be added up; choose among them with --gpus or --ranks"));
    profile->source = source;
    *kind = 0;
    if (source == PC_HOST_TRAP)
        return true;
    string_list_add_once(&profile->kinds, "issued");
    return pc_profile_find_kind(profile, state, 0, kind) ||
           table_refuse_cell(table, "State", state, "is one reason more than a report can take");
}

static bool add_samples(struct pc_profile *profile, struct process_samples *samples, struct problems *problems)
{
    OWNED char *path = path_join(samples->process->path, SAMPLES_FILE_NAME);
    struct table *table = is_regular_file(path) ? sample_table_open(path, problems) : NULL;
    bool ok = true;
    for (struct sample_row row; ok && table && samples->dispatches && sample_table_next(table, &row);) {
        const struct string_map_entry *id = string_map_find(&samples->ids, &row.dispatch_id, sizeof row.dispatch_id);
        size_t kind = 0;
        if (!id || row.samples == 0 || !(ok = find_state(profile, table, row.state, &kind)))
            continue;
        const struct sampled_dispatch *dispatch = &samples->dispatches[id->number];
        struct pc_place *instruction = find_instruction(profile, samples, dispatch, &row, problems);
        pc_profile_add(profile, instruction, kind, row.samples);
        ok = pc_profile_has_room(profile, problems);
    }
    table_close(table);
    return ok;
}

/* The process's rows say which dispatches the options select, and of which kernel each is. What there is to say about
 * them has been said of the whole result. */
static void select_dispatches(struct pc_profile *profile, struct process_samples *samples,
                              const struct settings *settings)
{
    SCOPED(problems) unsaid = {0};
    const struct process *process = samples->process;
    struct results *results = results_open(process->path, settings, &unsaid);
    for (const struct record *record; results && results_next(results, &record) == RESULTS_RECORD;) {
        const uint64_t *id = &record->numbers[FIELD_DISPATCH_ID].count;
        const struct numbered_gpu *gpu = process_find_gpu(process, record->numbers[FIELD_GPU_ID].count);
        string_map_insert(&samples->ids, id, sizeof *id, NULL)->number = samples->dispatch_count;
        *APPEND(samples->dispatches, samples->dispatch_count) = (struct sampled_dispatch){
            string_map_insert(&profile->kernel_names, record->kernel, strlen(record->kernel), NULL)->key,
            gpu ? gpu->model.arch : ""};
    }
    results_close(results);
}

/* For its warnings, and its mistakes in the selection. */
static bool check_result(const char *path, const struct settings *settings, struct problems *problems)
{
    struct results *results = results_open(path, settings, problems);
    enum results_status status = RESULTS_FAILED;
    for (const struct record *record; results && (status = results_next(results, &record)) == RESULTS_RECORD;) {
    }
    results_close(results);
    return status == RESULTS_END;
}

bool has_own_samples(const char *path)
{
    SCOPED(output_folder) folder = {0};
    bool is_sampled = false;
    if (is_directory(path) && output_folder_read(&folder, &path, 1, NULL))
        for (size_t i = 0; i < folder.process_count; i++)
            is_sampled |= folder.processes[i].sampling.is_on;
    return is_sampled;
}

bool own_samples_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                      struct problems *problems)
{
    SCOPED(output_folder) folder = {0};
    bool ok = check_result(path, settings, problems) &&
              output_folder_choose(&folder, &path, 1, runs_asked_for(settings), NULL);
    for (size_t i = 0; ok && i < folder.process_count; i++) {
        SCOPED(process_samples) samples = {.process = &folder.processes[i]};
        if (samples.process->sampling.is_on) {
            select_dispatches(profile, &samples, settings);
            ok = add_samples(profile, &samples, problems);
        }
    }
    if (ok && profile->whole.total == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s holds no samples of the selected dispatches; lower --pc-interval, or sample a longer run",
                     path);
    return ok && profile->whole.total > 0;
}
