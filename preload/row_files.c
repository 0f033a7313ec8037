#include "preload/row_files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/held_file.h"
#include "common/memory.h"
#include "counters/cpu/papi.h"
#include "writers/csv.h"
#include "writers/pmc_perf.h"

/* The optional columns, in the groups in which a file has them. */
enum { WITH_REGION = 1, WITH_CALL_SITE = 2, WITH_FLAGS = 4, WITH_SHAPE = 8, WITH_STREAM = 16 };

struct row_file {
    char *name;
    enum record_kind kind;           /* RECORD_KIND_COUNT for the causes, which count as no kind's rows. */
    const struct row_layout *layout; /* Of kernels. */
    unsigned options;
    struct column_header header;
    size_t measured_count;
    bool is_in_info, is_listed, exists;
    size_t info_index;
    struct held_file held;
    off_t size;
    struct text pending;
    size_t torn;      /* Bytes of `pending` that are in the file already. */
    size_t *row_ends; /* In `pending`. A name may hold a line end, so they cannot be found by looking. */
    size_t row_count, row_capacity;
};

static struct column_header header_with(const struct header_layout *layout, enum record_kind kind, unsigned options)
{
    bool has_field[FIELD_COUNT] = {[FIELD_REGION] = options & WITH_REGION,
                                   [FIELD_CALL_SITE] = options & WITH_CALL_SITE,
                                   [FIELD_FLAGS] = options & WITH_FLAGS,
                                   [FIELD_STREAM_ID] = options & WITH_STREAM};
    for (const enum field *field = FIELD_LIST(SHAPE_FIELDS); *field != FIELD_COUNT; field++)
        has_field[*field] = options & WITH_SHAPE;
    return header_of_layout(layout, kind, has_field);
}

/* Takes `name` over. */
static struct row_file *add_file(struct row_files *files, char *name, enum record_kind kind,
                                 struct column_header header, const struct string_list *measured)
{
    struct row_file *file = allocate(1, sizeof *file);
    file->name = name;
    file->kind = kind;
    file->header = header;
    file->measured_count = measured->count;
    csv_append_header(&file->pending, &file->header, measured->items, measured->count, csv_append_text);
    *APPEND(files->files, files->count) = file;
    return file;
}

static void add_row(struct row_file *file, const struct record *record)
{
    pmc_perf_append_row(&file->pending, &file->header, record, file->measured_count);
    if (file->row_count == file->row_capacity) {
        file->row_capacity = 2 * file->row_capacity + 1;
        file->row_ends = reallocate(file->row_ends, file->row_capacity, sizeof *file->row_ends);
    }
    file->row_ends[file->row_count++] = file->pending.length;
}

/* A header never changes, so a row that needs another column starts the next file. */
static struct row_file *file_for(struct row_files *files, const struct measurement *measurement, bool wants_call_sites)
{
    const struct submission *dispatch = &measurement->dispatch;
    struct row_layout *layout = measurement->layout;
    bool is_flat =
        dispatch->grid[1] <= 1 && dispatch->grid[2] <= 1 && dispatch->workgroup[1] <= 1 && dispatch->workgroup[2] <= 1;
    unsigned options = (layout->file ? layout->file->options : 0) | (dispatch->region ? WITH_REGION : 0) |
                       (dispatch->call_site || wants_call_sites ? WITH_CALL_SITE : 0) |
                       (dispatch->flags ? WITH_FLAGS : 0) |
                       (is_flat || dispatch->kernel->is_runtimes_own ? 0 : WITH_SHAPE);
    if (!layout->file || layout->file->options != options) {
        layout->file = add_file(files, format_string("pmc_perf_%zu.csv", files->kernel_file_count++), RECORD_KERNEL,
                                header_with(&pmc_perf_header, RECORD_KERNEL, options), &layout->counters);
        layout->file->layout = layout;
        layout->file->options = options;
    }
    return layout->file;
}

static struct row_file *add_traced_file(struct row_files *files, enum record_kind kind,
                                        const struct launch_options *launches)
{
    bool is_hip = kind == RECORD_HOST_CALL;
    SCOPED(string_list) measured = {0};
    for (size_t i = 0; is_hip && launches->cpu_counters && i < cpu_counters_count(launches->cpu_counters); i++)
        string_list_add(&measured, cpu_counters_name(launches->cpu_counters, i));
    unsigned options =
        WITH_STREAM | (is_hip && launches->call_sites ? WITH_CALL_SITE : 0) | (kind == RECORD_COPY ? WITH_FLAGS : 0);
    return add_file(files, copy_string(kind_specs[kind].file_name), kind,
                    header_with(kind_specs[kind].header, kind, options), &measured);
}

/* An event without samples gives empty cells, so those that were not measured are left out. */
static void evaluate_measured(const struct measurement *record, struct cell *cells)
{
    const struct row_layout *layout = record->layout;
    OWNED uint32_t *first = allocate(layout->pass->event_count + 1, sizeof *first);
    OWNED uint64_t *samples = allocate(record->sample_count, sizeof *samples);
    for (size_t event = 0; event < layout->pass->event_count; event++) {
        const uint64_t *own = record->values + layout->first_sample[event];
        uint32_t count = layout->first_sample[event + 1] - layout->first_sample[event];
        count = count > 0 && own[0] == SAMPLE_UNMEASURED ? 0 : count;
        memcpy(samples + first[event], own, count * sizeof *own);
        first[event + 1] = first[event] + count;
    }
    pass_evaluate(layout->pass, samples, first, cells);
}

static const struct cell *evaluate(struct row_files *files, const struct measurement *record)
{
    const struct row_layout *layout = record->layout;
    size_t gpu_count = layout->pass ? layout->pass->column_count : 0;
    size_t count = gpu_count + CPU_COUNTER_LIMIT;
    if (count + layout->counters.count > files->cell_capacity) {
        files->cell_capacity = count + layout->counters.count;
        files->cells = reallocate(files->cells, files->cell_capacity, sizeof *files->cells);
    }
    bool has_gpu_counts = layout->pass && record->sample_count > 0;
    if (has_gpu_counts && (record->dispatch.flags & FLAGS_WITH_UNMEASURED))
        evaluate_measured(record, files->cells);
    else if (has_gpu_counts)
        pass_evaluate(layout->pass, record->values, layout->first_sample, files->cells);
    for (size_t i = has_gpu_counts ? gpu_count : 0; i < count; i++)
        files->cells[i].kind = CELL_EMPTY;
    for (size_t i = 0; i < record->cpu_count; i++)
        files->cells[gpu_count + i] = count_cell(record->values[record->sample_count + i]);
    struct cell *ordered = files->cells + count;
    for (size_t i = 0; i < layout->counters.count; i++)
        ordered[i] = files->cells[layout->order[i]];
    return ordered;
}

static struct cell count_if(bool is_known, uint64_t count)
{
    return (struct cell){is_known ? CELL_COUNT : CELL_EMPTY, .count = count};
}

static struct record record_of(struct row_files *files, const struct measurement *measurement, uint64_t pid)
{
    const struct submission *dispatch = &measurement->dispatch;
    const struct kernel_registers *registers = &dispatch->registers;
    bool has_registers = registers->wave_size != 0, has_times = measurement->end_ns != 0;
    return (struct record){
        .kind = RECORD_KERNEL,
        .kernel = dispatch->kernel->name,
        .region = dispatch->region ? dispatch->region->path : "",
        .call_site = dispatch->call_site ? dispatch->call_site : "",
        .flags = dispatch->flags ? flags_spell(&files->flags, dispatch->flags) : "",
        .numbers = {[FIELD_DISPATCH_ID] = count_cell(dispatch->id),
                    [FIELD_GPU_ID] = count_cell(dispatch->gpu_id),
                    [FIELD_QUEUE_ID] = count_cell(dispatch->queue_id),
                    [FIELD_QUEUE_INDEX] = count_cell(dispatch->queue_index),
                    [FIELD_PID] = count_cell(pid),
                    [FIELD_TID] = count_cell(dispatch->tid),
                    [FIELD_GRID_SIZE] = count_cell(dispatch->grid_size),
                    [FIELD_WORKGROUP_SIZE] = count_cell(dispatch->workgroup_size),
                    [FIELD_LDS] = count_cell(dispatch->lds_bytes),
                    [FIELD_SCRATCH] = count_cell(dispatch->scratch_bytes),
                    [FIELD_ARCH_VGPR] = count_if(has_registers, registers->arch_vgprs),
                    [FIELD_ACCUM_VGPR] = count_if(has_registers, registers->accum_vgprs),
                    [FIELD_SGPR] = count_if(has_registers, registers->sgprs),
                    [FIELD_WAVE_SIZE] = count_if(has_registers, registers->wave_size),
                    [FIELD_SIGNAL] = count_cell(dispatch->signal),
                    [FIELD_OBJECT] = count_cell(dispatch->object),
                    [FIELD_DISPATCH_NS] = count_cell(dispatch->dispatch_ns),
                    [FIELD_START_NS] = count_if(has_times, measurement->start_ns),
                    [FIELD_END_NS] = count_if(has_times, measurement->end_ns),
                    [FIELD_COMPLETE_NS] = count_cell(measurement->complete_ns),
                    [FIELD_GRID_X] = count_cell(dispatch->grid[0]),
                    [FIELD_GRID_Y] = count_cell(dispatch->grid[1]),
                    [FIELD_GRID_Z] = count_cell(dispatch->grid[2]),
                    [FIELD_WORKGROUP_X] = count_cell(dispatch->workgroup[0]),
                    [FIELD_WORKGROUP_Y] = count_cell(dispatch->workgroup[1]),
                    [FIELD_WORKGROUP_Z] = count_cell(dispatch->workgroup[2]),
                    [FIELD_CORRELATION_ID] = count_cell(dispatch->correlation_id)},
        .columns = evaluate(files, measurement),
    };
}

void row_files_add(struct row_files *files, const struct measurement *measurement, const struct recording *recording)
{
    struct record record = record_of(files, measurement, (uint64_t)recording->process.pid);
    add_row(file_for(files, measurement, recording->options.call_sites), &record);
    if (measurement->dispatch.correlation_id == 0)
        return;
    if (!files->causes)
        files->causes = add_file(files, copy_string(CAUSES_FILE_NAME), RECORD_KIND_COUNT,
                                 header_with(&causes_header, RECORD_KERNEL, 0), &(struct string_list){0});
    add_row(files->causes, &record);
}

static struct cell traced_cell(uint64_t number)
{
    return count_if(number != TRACE_UNKNOWN, number);
}

void row_files_add_traced(struct row_files *files, const struct traced_row *row, const struct recording *recording)
{
    if (!files->traced[row->kind])
        files->traced[row->kind] = add_traced_file(files, row->kind, &recording->options);
    struct row_file *file = files->traced[row->kind];
    struct cell counts[CPU_COUNTER_LIMIT];
    for (size_t i = 0; i < file->measured_count; i++)
        counts[i] = row->cpu && i < row->cpu->count ? count_cell(row->cpu->values[i]) : count_if(false, 0);
    add_row(file, &(struct record){
                      .kind = row->kind,
                      .kernel = row->name,
                      .region = row->region ? row->region->path : "",
                      .call_site = row->call_site ? row->call_site : "",
                      .flags = row->flags ? flags_spell(&files->flags, row->flags) : "",
                      .numbers = {[FIELD_PID] = count_cell((uint64_t)recording->process.pid),
                                  [FIELD_TID] = count_cell(row->tid),
                                  [FIELD_START_NS] = traced_cell(row->start_ns),
                                  [FIELD_END_NS] = traced_cell(row->end_ns),
                                  [FIELD_CORRELATION_ID] = count_if(row->correlation_id != 0, row->correlation_id),
                                  [FIELD_STREAM_ID] = traced_cell(row->stream_id),
                                  [FIELD_BYTES] = traced_cell(row->bytes),
                                  [FIELD_BYTES_RECEIVED] = traced_cell(row->bytes_received),
                                  [FIELD_SOURCE_GPU] = traced_cell(row->source_gpu),
                                  [FIELD_DESTINATION_GPU] = traced_cell(row->destination_gpu),
                                  [FIELD_PEER] = traced_cell(row->peer)},
                      .columns = counts,
                  });
    files->added[row->kind]++;
}

static void add_to_info(struct row_file *file, struct recording *recording)
{
    const struct row_layout *layout = file->layout;
    struct process *process = &recording->process;
    pthread_mutex_lock(&recording->lock);
    file->info_index = process->file_count;
    *APPEND(process->files, process->file_count) = (struct process_file){
        .name = file->name,
        .arch = layout->arch,
        .pass = (int64_t)layout->pass_number,
        .level_counter = layout->pass ? layout->pass->level_counter : NULL,
        .own_selection = layout->own_selection,
        .columns = layout->counters,
    };
    pthread_mutex_unlock(&recording->lock);
    file->is_in_info = true;
}

static bool make_writable(struct row_file *file, struct folder *folder, struct recording *recording)
{
    if (held_file_is_intact(&file->held))
        return true;
    if (file->layout && !file->is_in_info)
        add_to_info(file, recording);
    /* Listed before it holds a row, so that whoever reads the folder after a kill knows what it is. */
    file->is_listed = file->is_listed || folder_save_info(folder, recording);
    if (!file->is_listed || !folder_reach(folder, recording))
        return false;
    OWNED char *path = folder_file(folder, file->name);
    int descriptor =
        open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | (file->exists ? 0 : O_CREAT | O_EXCL), 0666);
    file->exists |= descriptor >= 0;
    bool opened = held_file_take(&file->held, descriptor);
    recording->writer_steps++;
    return opened;
}

/* Like write_all, but shows each part as progress. */
static size_t write_from(const struct row_file *file, size_t done, struct recording *recording)
{
    for (ssize_t written = 1; written > 0 && done < file->pending.length; recording->writer_steps++) {
        written =
            TEMP_FAILURE_RETRY(write(file->held.descriptor, file->pending.bytes + done, file->pending.length - done));
        done += written > 0 ? (size_t)written : 0;
    }
    return done;
}

/* Returns how many bytes of `pending` are in the file, with the cause in errno if not all. */
static size_t write_pending(struct row_file *file, struct folder *folder, struct recording *recording)
{
    /* The program may close the descriptor between our check and our write, or hold all others for a moment. */
    enum { ATTEMPTS = 3 };
    size_t done = file->torn;
    for (int attempt = 0; attempt < ATTEMPTS && done < file->pending.length; attempt++) {
        if (make_writable(file, folder, recording))
            done = write_from(file, done, recording);
    }
    return done;
}

static void drop_written(struct row_file *file, size_t rows, struct recording *recording)
{
    size_t bytes = file->row_ends[rows - 1];
    file->size += (off_t)bytes;
    file->pending.length -= bytes;
    memmove(file->pending.bytes, file->pending.bytes + bytes, file->pending.length);
    file->row_count -= rows;
    for (size_t i = 0; i < file->row_count; i++)
        file->row_ends[i] = file->row_ends[rows + i] - bytes;
    pthread_mutex_lock(&recording->lock);
    if (file->kind == RECORD_KERNEL) {
        recording->process.files[file->info_index].rows += rows;
        recording->process.rows_written += rows;
    } else if (file->kind < RECORD_KIND_COUNT) {
        recording->process.traced[file->kind].rows_written += rows;
    }
    pthread_mutex_unlock(&recording->lock);
}

/* Returns 0, or why rows are left. */
static int flush(struct row_file *file, struct folder *folder, struct recording *recording)
{
    size_t done = write_pending(file, folder, recording);
    int error = done == file->pending.length ? 0 : errno ? errno : EIO;
    size_t rows = 0;
    while (rows < file->row_count && file->row_ends[rows] <= done)
        rows++;
    file->torn = done - (rows > 0 ? file->row_ends[rows - 1] : 0);
    if (rows > 0)
        drop_written(file, rows, recording);
    /* Should even this fail, the next write completes the line, or else readers drop it. */
    if (file->torn > 0 && held_file_is_intact(&file->held) && ftruncate(file->held.descriptor, file->size) == 0)
        file->torn = 0;
    return error;
}

void row_files_write(struct row_files *files, struct folder *folder, struct recording *recording)
{
    files->error = 0;
    for (size_t i = 0; i < files->count; i++) {
        int error = files->files[i]->row_count > 0 ? flush(files->files[i], folder, recording) : 0;
        /* With one descriptor to share, the files take turns. */
        if (error == EMFILE) {
            row_files_close(files);
            error = flush(files->files[i], folder, recording);
        }
        files->error = error ? error : files->error;
    }
}

bool row_files_are_full(const struct row_files *files)
{
    enum { BACKLOG_BYTES = 4 << 20 };
    size_t bytes = 0;
    for (size_t i = 0; i < files->count; i++)
        bytes += files->files[i]->pending.length;
    return bytes >= BACKLOG_BYTES;
}

static const char *way_out(int error)
{
    if (error == EMFILE || error == ENFILE)
        return "raise the limit on open files (ulimit -n)";
    if (error == EFBIG)
        return "raise the limit on file size (ulimit -f)";
    if (error == ENOSPC || error == EDQUOT)
        return "free some space, or give --output (PMCTAP_OUTPUT) another folder";
    return "give --output (PMCTAP_OUTPUT) another folder";
}

void row_files_explain(const struct row_files *files, const struct folder *folder, struct problems *problems)
{
    problems_add(problems, PROBLEM_WARNING, NULL, "%s stopped for as long as rows cannot be written to %s: %s; %s",
                 files->count > files->kernel_file_count ? "counting and tracing have" : "counting has", folder->root,
                 strerror(files->error), way_out(files->error));
}

void row_files_close(struct row_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        held_file_close(&files->files[i]->held);
}
