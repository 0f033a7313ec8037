#include "cli/results/merge/joined_files.h"

#include "cli/files/output_file.h"
#include "cli/formats/sysinfo.h"
#include "cli/results/merge/cleanup.h"
#include "cli/results/merge/earlier_tables.h"
#include "cli/results/merge/joined_traces.h"
#include "cli/results/runs/folder_shares.h"
#include "cli/results/runs/join.h"
#include "cli/workers/progress.h"
#include "common/memory.h"
#include "common/paths.h"
#include "writers/csv.h"

/* pmc_perf.csv, or the file of one LEVEL counter. rocprof-compute pairs their rows by position, so all have every row.
 */
struct joined_file {
    struct output_file *output;
    size_t accumulator; /* TABLE_NO_COLUMN for pmc_perf.csv */
    size_t *columns;
    size_t column_count;
};

struct join_writer {
    const struct join_columns *columns;
    struct joined_file *files;
    size_t file_count;
    struct slice *cells;
    struct text scratch;
    struct held_rows *held; /* in a worker, in place of the files' output */
};

static void add_column(struct join_writer *writer, struct joined_file *file, size_t column)
{
    if (writer->columns->items[column].is_filled)
        *APPEND(file->columns, file->column_count) = column;
}

/* One SQ_ACCUM_PREV_HIRES stands where it was asked for. Several would share a name, and stay in their own files. */
static void add_all_counters(struct join_writer *writer, struct joined_file *file)
{
    const struct join_columns *columns = writer->columns;
    size_t accumulator = 0, asked_at = join_columns_find(columns, ACCUMULATOR_COLUMN);
    bool has_one = join_columns_count_accumulators(columns, &accumulator) == 1 &&
                   (asked_at == TABLE_NO_COLUMN || !columns->items[asked_at].is_filled);
    for (size_t i = RECORD_FIELD_COUNT; i < columns->count; i++) {
        if (has_one && i == (asked_at == TABLE_NO_COLUMN ? accumulator : asked_at))
            add_column(writer, file, accumulator);
        else if (!columns->items[i].level_counter)
            add_column(writer, file, i);
    }
}

static void choose_columns(struct join_writer *writer, struct joined_file *file)
{
    struct column_header header = header_of_layout(&pmc_perf_header, RECORD_KERNEL, NULL);
    for (const enum field *field = header.fields; field < header.fields + header.count; field++) {
        if (*field != FIELD_MEASURED) {
            add_column(writer, file, *field);
        } else if (file->accumulator == TABLE_NO_COLUMN) {
            add_all_counters(writer, file);
        } else {
            const struct join_column *accumulator = &writer->columns->items[file->accumulator];
            for (size_t i = 0; i < accumulator->companion_count; i++)
                add_column(writer, file, accumulator->companions[i]);
        }
    }
}

static void add_file(struct join_writer *writer, size_t accumulator)
{
    struct joined_file *file = APPEND(writer->files, writer->file_count);
    file->accumulator = accumulator;
    choose_columns(writer, file);
}

static void join_writer_init(struct join_writer *writer, const struct join_columns *columns)
{
    writer->columns = columns;
    writer->cells = allocate(columns->count, sizeof *writer->cells);
    add_file(writer, TABLE_NO_COLUMN);
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].level_counter && columns->items[i].is_filled)
            add_file(writer, i);
}

static void join_writer_destroy(struct join_writer *writer)
{
    for (size_t i = 0; i < writer->file_count; i++)
        free(writer->files[i].columns);
    text_destroy(&writer->scratch);
    free(writer->files);
    free(writer->cells);
}

static bool open_file(struct join_writer *writer, struct joined_file *file, struct output_set *outputs,
                      struct problems *problems)
{
    OWNED char *name = file->accumulator == TABLE_NO_COLUMN
                           ? copy_string(JOINED_FILE_NAME)
                           : format_string("%s.csv", writer->columns->items[file->accumulator].level_counter);
    file->output = output_set_open(outputs, name, problems);
    if (!file->output)
        return false;
    for (size_t i = 0; i < file->column_count; i++) {
        csv_append_text(&file->output->text, writer->columns->items[file->columns[i]].name);
        text_append_char(&file->output->text, ',');
    }
    csv_end_row(&file->output->text);
    return true;
}

static void append_text_cell(struct text *out, struct slice cell, struct text *scratch)
{
    cell = slice_unguarded(cell);
    scratch->length = 0;
    text_append_bytes(scratch, cell.text, cell.length);
    csv_append_text(out, text_string(scratch));
}

/* Or the few signs that follow them in ASCII, for a cell as padded_slice_number() takes it. */
static bool are_digits(struct slice cell)
{
    const uint64_t each_byte = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, cell.text, sizeof word);
    return !((le64toh(word) ^ each_byte * '0') << CHAR_BIT * (SLICE_WORD - cell.length) & each_byte * 0xf0);
}

/* Copies a cell unless it has a character that no number has. */
static inline bool append_number_cell(struct text *out, struct slice cell)
{
    char *end = text_reserve(out, cell.length + SLICE_WORD);
    if (cell.length > 0 && cell.length <= SLICE_WORD && are_digits(cell)) {
        memcpy(end, cell.text, SLICE_WORD);
        out->length += cell.length;
        return true;
    }
    bool is_plain = true;
    for (size_t at = 0; at < cell.length; at++) {
        end[at] = cell.text[at];
        is_plain &= cell.text[at] > ',' || cell.text[at] == '+';
    }
    out->length += is_plain ? cell.length : 0;
    return is_plain;
}

/* The cells stay the text that the library wrote: turning them into numbers and back would take most of a merge's time.
 */
inline void append_joined_cell(struct text *out, struct slice cell, size_t column, struct text *scratch)
{
    bool is_text = column >= FIELD_KERNEL && column < RECORD_FIELD_COUNT;
    if (is_text || !append_number_cell(out, cell))
        append_text_cell(out, cell, scratch);
}

static bool write_row(struct join_writer *writer, struct joined_file *file, const struct slice *cells)
{
    struct text *out = writer->held ? &writer->held->texts[file - writer->files] : &file->output->text;
    for (size_t i = 0; i < file->column_count; i++) {
        append_joined_cell(out, cells[file->columns[i]], file->columns[i], &writer->scratch);
        text_append_char(out, ',');
    }
    csv_end_row(out);
    return writer->held || output_file_flush(file->output);
}

/* The row's own cells, with the counters of that accumulator's pass alone: its ratios hold only within the pass. */
static const struct slice *cells_of_level(struct join_writer *writer, const struct joined_row *row, size_t accumulator)
{
    const struct join_column *level = &writer->columns->items[accumulator];
    memcpy(writer->cells, row->cells, RECORD_FIELD_COUNT * sizeof *writer->cells);
    for (size_t i = 0; i < level->companion_count; i++)
        writer->cells[level->companions[i]] = (struct slice){0};
    for (size_t i = 0; i < row->pass_count; i++) {
        const struct process_table *part = row->parts[i];
        size_t count = part ? table_column_count(part->table) : 0;
        bool has_accumulator = false;
        for (size_t j = 0; j < count; j++)
            has_accumulator |= part->map[j] == accumulator;
        for (size_t j = 0; j < count && has_accumulator; j++)
            if (part->map[j] >= RECORD_FIELD_COUNT)
                writer->cells[part->map[j]] = table_row(part->table)[j];
    }
    return writer->cells;
}

static bool write_rows(struct join_writer *writer, struct join *join)
{
    const struct joined_row *row;
    enum table_status status;
    while ((status = join_next(join, &row)) == TABLE_ROW) {
        for (size_t i = 0; i < writer->file_count; i++) {
            struct joined_file *file = &writer->files[i];
            bool is_main = file->accumulator == TABLE_NO_COLUMN;
            if (!write_row(writer, file, is_main ? row->cells : cells_of_level(writer, row, file->accumulator)))
                return false;
        }
        progress_add(1);
        if (writer->held)
            held_rows_count(writer->held);
    }
    return status == TABLE_END;
}

static bool join_share(void *state, struct wire *request, struct reply *reply)
{
    struct folder_share *share = state;
    if (!held_rows_begin(&share->held, request, reply))
        return true;
    folder_share_enter(share, request);
    struct join *join = join_create(&share->folder, &share->columns, true, &reply->problems);
    SCOPED(join_writer) writer = {.held = &share->held};
    join_writer_init(&writer, &share->columns);
    bool ok = write_rows(&writer, join);
    held_rows_end(&share->held);
    join_destroy(join);
    return ok;
}

const struct task join_task = {"join", folder_task_begin, join_share, folder_task_end};

static bool write_all_rows(struct join_writer *writer, struct join *join, struct folder_cutter *cutter,
                           struct problems *problems)
{
    OWNED struct output_file **outputs = allocate(writer->file_count, sizeof *outputs);
    for (size_t i = 0; i < writer->file_count; i++)
        outputs[i] = writer->files[i].output;
    struct shared_files files = {outputs, .count = writer->file_count};
    struct shared_work work = {&join_task, cutter, folder_set_up, .ask = folder_ask};
    return folder_has_shares(cutter) && shared_files_write(&files, &work, problems) ? files.is_whole
                                                                                    : write_rows(writer, join);
}

static bool write_tables(struct output_set *outputs, const struct output_folder *folder, struct survey *survey,
                         struct problems *problems)
{
    struct join *join = join_create(folder, &survey->columns, true, problems);
    SCOPED(join_writer) writer = {0};
    join_writer_init(&writer, &survey->columns);
    bool ok = true;
    for (size_t i = 0; ok && i < writer.file_count; i++)
        ok = open_file(&writer, &writer.files[i], outputs, problems);
    progress_begin("joining", survey->rows);
    struct folder_cutter cutter = {folder, &survey->columns, .cuts_processes = true};
    ok = ok && write_all_rows(&writer, join, &cutter, problems);
    progress_end();
    join_destroy(join);
    return ok;
}

static const struct process *first_with_gpu(const struct output_folder *folder)
{
    for (size_t i = 0; i < folder->process_count; i++)
        if (folder->processes[i].gpu_count > 0)
            return &folder->processes[i];
    return &folder->processes[0];
}

static bool write_sysinfo(struct output_set *outputs, const struct output_folder *folder, const struct survey *survey,
                          const struct traced_count *traced, struct problems *problems)
{
    const struct process *process = first_with_gpu(folder);
    OWNED char *absolute = realpath(outputs->folder, NULL);
    struct sysinfo sysinfo = {.workload = path_name(absolute ? absolute : outputs->folder),
                              .command = process->command,
                              .start_time = process->start_time,
                              .host = process->host,
                              .rocm_version = folder->rocm_version,
                              .pmctap_version = PMCTAP_VERSION,
                              .digest = folder->digest,
                              .rows = survey->rows,
                              .run_id = folder->run_count == 1 ? process->run_id : NULL,
                              .missing = survey->missing};
    memcpy(sysinfo.traced, traced, sizeof sysinfo.traced);
    for (size_t i = 0; i < folder->process_count; i++)
        sysinfo.processes += folder->processes[i].is_described;
    if (process->gpu_count > 0)
        sysinfo.device = process->gpus[0].model;
    if (folder->devices.count > 1)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "the rows are from %zu GPU models, and " SYSINFO_FILE_NAME
                     " can describe only one, %s (%s), whose "
                     "peaks rocprof-compute will apply to all; use pmctap report, or profile each model with --gpus",
                     folder->devices.count, device_name(&sysinfo.device), sysinfo.device.arch);

    struct output_file *file = output_set_open(outputs, SYSINFO_FILE_NAME, problems);
    if (file)
        sysinfo_append(&file->text, &sysinfo);
    return file != NULL;
}

bool write_joined_files(const char *path, const struct output_folder *folder, struct survey *survey,
                        bool keeps_old_table, struct problems *problems)
{
    struct traced_count traced[RECORD_KIND_COUNT] = {0};
    if (!folder_may_be_joined(path, output_folder_whole(folder), problems) ||
        !earlier_tables_keep(path, folder, keeps_old_table, problems))
        return false;
    SCOPED(string_list) earlier_traces = folder_joined_traces(path);
    struct output_set outputs = {.folder = path};
    /* sysinfo.csv comes last, because its digest tells readers that the tables are up to date. */
    bool ok = (survey->rows == 0 || write_tables(&outputs, folder, survey, problems)) &&
              write_joined_traces(&outputs, folder, survey, traced, problems) &&
              write_sysinfo(&outputs, folder, survey, traced, problems);
    ok = output_set_close(&outputs, ok, problems);
    if (ok)
        earlier_tables_remove(path, &earlier_traces, folder, survey);
    return ok;
}
