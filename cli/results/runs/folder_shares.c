#include "cli/results/runs/folder_shares.h"

#include "cli/results/runs/file_marks.h"
#include "cli/results/runs/site_names.h"
#include "common/memory.h"

/* Opening a process's files takes about as long as reading so much. */
enum { PROCESS_WEIGHT = 4 << 10 };
enum { LARGE_PART = 16, SHARES_OF_A_LARGE_PROCESS = 4 };

uint64_t folder_weight(const struct output_folder *folder)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < folder->process_count; i++)
        weight += PROCESS_WEIGHT + folder->processes[i].bytes;
    return weight;
}

bool folder_is_worth_sharing(const struct output_folder *folder)
{
    return folder->process_count > 1 && is_worth_sharing(folder_weight(folder));
}

bool process_is_worth_cutting(const struct process *process, uint64_t weight)
{
    return process->replay_pass == NOT_GIVEN && process->bytes > weight / LARGE_PART &&
           process->bytes / SHARES_OF_A_LARGE_PROCESS >= share_bytes();
}

bool folder_has_shares(const struct folder_cutter *cutter)
{
    const struct output_folder *folder = cutter->folder;
    return folder_is_worth_sharing(folder) ||
           (cutter->cuts_processes && folder->process_count == 1 && process_can_be_cut(folder->processes));
}

void join_columns_send(const struct join_columns *columns, struct wire *wire)
{
    wire_number(wire, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        wire_text(wire, columns->items[i].level_counter);
        wire_text(wire, columns->by_key.entries[i].key);
    }
    for (struct join_column *column = columns->items; column < columns->items + columns->count; column++) {
        WIRE(wire, column->was_counted);
        WIRE(wire, column->is_filled);
        wire_number(wire, column->companion_count);
        for (size_t i = 0; i < column->companion_count; i++)
            wire_number(wire, column->companions[i]);
    }
}

void join_columns_take(struct join_columns *columns, struct wire *wire)
{
    size_t count = wire_number(wire, 0);
    OWNED size_t *places = allocate(count, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        const char *level_counter = wire_text(wire, NULL), *key = wire_text(wire, NULL);
        places[i] =
            level_counter ? join_columns_add_accumulator(columns, level_counter) : join_columns_add(columns, key);
    }
    for (size_t i = 0; i < count; i++) {
        struct join_column *column = &columns->items[places[i]], found = {0};
        WIRE(wire, found.was_counted);
        WIRE(wire, found.is_filled);
        column->was_counted |= found.was_counted;
        column->is_filled |= found.is_filled;
        for (size_t left = wire_number(wire, 0); left > 0; left--)
            join_column_add_companion(column, places[wire_number(wire, 0)]);
    }
}

static void wire_metric(struct wire *wire, struct joined_metric *metric)
{
    metric->name = wire_text(wire, metric->name);
    metric->arch = wire_text(wire, metric->arch);
    metric->formula = wire_text(wire, metric->formula);
}

static void wire_file(struct wire *wire, struct process_file *file, bool is_cut)
{
    file->name = wire_text(wire, file->name);
    file->arch = wire_text(wire, file->arch);
    file->level_counter = wire_text(wire, file->level_counter);
    WIRE(wire, file->pass);
    WIRE(wire, file->rows);
    WIRE(wire, file->is_sorted);
    if (is_cut && !wire->out)
        file->marks = allocate(1, sizeof *file->marks);
    wire_bytes(wire, file->marks, is_cut ? sizeof *file->marks : 0);
}

static void wire_process(struct wire *wire, struct process *process)
{
    const char **texts[] = {&process->path, &process->run_id, &process->host, &process->passes};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = wire_text(wire, *texts[i]);
    WIRE(wire, process->pid);
    WIRE(wire, process->rank);
    WIRE(wire, process->replay_pass);
    WIRE(wire, process->run);
    WIRE(wire, process->ordinal);
    WIRE(wire, process->passes_needed);
    WIRE(wire, process->has_own_selection);
    WIRE(wire, process->finished);
    WIRE(wire, process->traced);
    WIRE(wire, process->is_cut);
    WIRE(wire, process->first_id);
    WIRE(wire, process->last_id);
    WIRE(wire, process->file_count);
    WIRE(wire, process->gpu_count);
    if (!wire->out) {
        process->files = allocate(process->file_count, sizeof *process->files);
        process->gpus = allocate(process->gpu_count, sizeof *process->gpus);
    }
    for (size_t i = 0; i < process->file_count; i++)
        wire_file(wire, &process->files[i], process->is_cut);
    for (struct numbered_gpu *gpu = process->gpus; gpu < process->gpus + process->gpu_count; gpu++) {
        WIRE(wire, gpu->id);
        WIRE(wire, gpu->index);
        WIRE(wire, gpu->pass_count);
    }
}

void folder_set_up(void *context, struct wire *setup)
{
    struct folder_cutter *cutter = context;
    const struct output_folder *folder = cutter->folder;
    cutter->weight = folder_weight(folder);
    cutter->share_weight = share_bytes_of(cutter->weight);
    join_columns_send(cutter->columns, setup);
    wire_number(setup, folder->joined_metric_count);
    for (size_t i = 0; i < folder->joined_metric_count; i++)
        wire_metric(setup, &folder->joined_metrics[i]);
    if (wire_number(setup, cutter->columns->items[FIELD_CALL_SITE].is_filled || folder->traces_have_sites))
        site_names_wire(site_names_of(folder), setup);
}

void folder_share_begin(struct folder_share *share, struct wire *setup)
{
    struct output_folder *folder = &share->folder;
    join_columns_take(&share->columns, setup);
    setup->store = &folder->store;
    for (size_t left = wire_number(setup, 0); left > 0; left--)
        wire_metric(setup, APPEND(folder->joined_metrics, folder->joined_metric_count));
    setup->store = NULL;
    if (wire_number(setup, 0))
        site_names_wire(site_names_of(folder), setup);
}

static void ask_for(size_t first, struct process *processes, size_t count, struct wire *request)
{
    wire_number(request, first);
    wire_number(request, count);
    for (size_t i = 0; i < count; i++)
        wire_process(request, &processes[i]);
}

void folder_ask_for(const struct output_folder *folder, size_t place, struct wire *request)
{
    ask_for(place, &folder->processes[place], 1, request);
}

static bool is_cut_here(const struct folder_cutter *cutter, size_t place)
{
    return cutter->cuts_processes && place < cutter->folder->process_count &&
           process_can_be_cut(&cutter->folder->processes[place]);
}

bool folder_has_small_shares(const struct folder_cutter *cutter)
{
    uint64_t most = share_bytes_held();
    for (size_t i = 0; i < cutter->folder->process_count; i++)
        if (cutter->folder->processes[i].bytes > most && !is_cut_here(cutter, i))
            return false;
    return true;
}

/* A large process starts a share, so that the survey can cut it. */
static bool joins_share(const struct folder_cutter *cutter, uint64_t weight)
{
    const struct process *process = &cutter->folder->processes[cutter->next];
    return weight == 0 || !process_leads(cutter->folder, process) ||
           (weight < cutter->share_weight && !process_is_worth_cutting(process, cutter->weight));
}

static void ask_for_dispatches(struct folder_cutter *cutter, struct wire *request)
{
    struct process part = process_cut(&cutter->folder->processes[cutter->next], cutter->next_id);
    ask_for(cutter->next, &part, 1, request);
    free(part.files);
    cutter->next += part.last_id == UINT64_MAX;
    cutter->next_id = part.last_id + 1;
}

bool folder_ask(void *context, struct wire *request)
{
    struct folder_cutter *cutter = context;
    const struct output_folder *folder = cutter->folder;
    size_t first = cutter->next;
    if (cutter->next_id > 0 || is_cut_here(cutter, first)) {
        ask_for_dispatches(cutter, request);
        return true;
    }
    for (uint64_t weight = 0; cutter->next < folder->process_count && joins_share(cutter, weight); cutter->next++)
        weight += PROCESS_WEIGHT + folder->processes[cutter->next].bytes;
    ask_for(first, &folder->processes[first], cutter->next - first, request);
    return cutter->next > first;
}

static void drop_processes(struct output_folder *folder)
{
    for (size_t i = 0; i < folder->process_count; i++) {
        for (size_t j = 0; j < folder->processes[i].file_count; j++)
            free(folder->processes[i].files[j].marks);
        free(folder->processes[i].files);
        free(folder->processes[i].gpus);
    }
    free(folder->processes);
    folder->processes = NULL;
    folder->process_count = 0;
}

void folder_share_enter(struct folder_share *share, struct wire *request)
{
    struct output_folder *folder = &share->folder;
    drop_processes(folder);
    folder->processes_before = wire_number(request, 0);
    request->store = &folder->store;
    for (size_t left = wire_number(request, 0); left > 0; left--)
        wire_process(request, APPEND(folder->processes, folder->process_count));
    request->store = NULL;
}

void folder_share_destroy(struct folder_share *share)
{
    drop_processes(&share->folder);
    output_folder_destroy(&share->folder);
    join_columns_destroy(&share->columns);
    held_rows_destroy(&share->held);
}

void *folder_task_begin(struct wire *setup, struct problems *problems)
{
    (void)problems;
    struct folder_share *share = allocate(1, sizeof *share);
    folder_share_begin(share, setup);
    return share;
}

void folder_task_end(void *share)
{
    folder_share_destroy(share);
    free(share);
}

struct sharing *folder_sharing_begin(const struct task *task, struct folder_cutter *cutter, struct problems *problems)
{
    struct shared_work work = {task, cutter, folder_set_up, .ask = folder_ask};
    return folder_has_shares(cutter) ? sharing_begin(&work, problems) : NULL;
}
