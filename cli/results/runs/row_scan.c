#include "cli/results/runs/row_scan.h"

#include "cli/results/runs/file_marks.h"
#include "cli/results/runs/folder_shares.h"
#include "cli/workers/progress.h"
#include "common/memory.h"
#include "common/paths.h"
#include "counters/plan/request.h"

enum { PASS_LIMIT = 1 << 12 };

/* Some bytes of a large process's file, which may turn out not to start or end at a row. */
struct file_part {
    size_t file;
    uint64_t from, to; /* from 0 to UINT64_MAX is all of it */
};

/* Of the file at hand. */
struct unfilled_columns {
    size_t *items; /* that no row has filled yet */
    size_t count;
};

static void mark_pass(struct seen_passes *passes, size_t pass)
{
    while (passes->count <= pass)
        *APPEND(passes->seen, passes->count) = false;
    passes->seen[pass] = true;
}

unsigned seen_passes_count(const struct seen_passes *passes)
{
    unsigned count = 0;
    for (size_t i = 0; i < passes->count && i < passes->needed; i++)
        count += passes->seen[i];
    return passes->has_all ? passes->needed : count;
}

static struct seen_passes *passes_of(struct row_scan *scan, struct slice kernel, bool *is_new)
{
    struct string_map_entry *entry = string_map_insert(&scan->kernels, kernel.text, kernel.length, is_new);
    return entry->pointer = *is_new ? allocate(1, sizeof(struct seen_passes)) : entry->pointer;
}

static void note_pass(struct row_scan *scan, const struct process_table *row, bool has_all_passes)
{
    bool is_new;
    struct seen_passes *passes = passes_of(scan, process_table_field(row, FIELD_KERNEL), &is_new);
    if (is_new) {
        const struct numbered_gpu *gpu = process_find_gpu(row->process, process_table_count(row, FIELD_GPU_ID));
        passes->needed = gpu ? gpu->pass_count : 1;
    }
    passes->has_all |= has_all_passes;
    if (row->file->pass >= 0 && row->file->pass < PASS_LIMIT)
        mark_pass(passes, row->file->pass);
}

static void note_filled_cells(struct row_scan *scan, struct unfilled_columns *unfilled, const struct process_table *row)
{
    const struct slice *cells = table_row(row->table);
    size_t kept = 0;
    for (size_t i = 0; i < unfilled->count; i++) {
        size_t at = unfilled->items[i];
        struct join_column *column = &scan->columns->items[row->map[at]];
        column->was_counted = true;
        column->is_filled |= cells[at].length > 0;
        if (!column->is_filled)
            unfilled->items[kept++] = at;
    }
    unfilled->count = kept;
}

/* Whether the library withheld a count that it could not believe. */
static bool was_emptied(const struct process_table *row)
{
    bool has_cause = process_table_is_doubted(row), has_empty_counter = false;
    for (size_t i = 0; has_cause && i < table_column_count(row->table); i++)
        has_empty_counter |= row->map[i] >= RECORD_FIELD_COUNT && table_row(row->table)[i].length == 0;
    return has_empty_counter;
}

static enum table_status scan_rows(struct row_scan *scan, struct process_table *table, struct process_file *file,
                                   const struct file_part *part)
{
    const struct process *process = table->process;
    bool replays_kernels = strcmp(process->passes, "kernel") == 0, has_all_passes = false;
    bool rotates = process->passes_needed > 1 && (replays_kernels || strcmp(process->passes, "rotate") == 0) &&
                   !process->has_own_selection;
    scan->replays_kernels |= replays_kernels;
    OWNED size_t *places = allocate(table_column_count(table->table), sizeof *places);
    struct unfilled_columns unfilled = {places, table_column_count(table->table)};
    for (size_t i = 0; i < unfilled.count; i++) {
        places[i] = i;
        has_all_passes |= process_file_is_passless(process, file) && table->map[i] >= RECORD_FIELD_COUNT &&
                          !request_names_papi(table_column_name(table->table, i));
    }

    file->is_sorted = true;
    enum table_status status;
    for (uint64_t greatest_id = 0; (status = process_table_next(table)) == TABLE_ROW;) {
        if (part && table_place(table->table).offset >= part->to)
            break;
        if (part)
            file_mark_row(file, table, greatest_id);
        file->rows++;
        file->is_sorted &= table->dispatch_id >= greatest_id;
        greatest_id = table->dispatch_id > greatest_id ? table->dispatch_id : greatest_id;
        scan->greatest_id = greatest_id;
        note_filled_cells(scan, &unfilled, table);
        scan->emptied_rows += was_emptied(table);
        if (rotates)
            note_pass(scan, table, has_all_passes);
        progress_add(!scan->is_of_share);
    }
    return status;
}

/* One damaged file must not cost the rows of all the others. A killed process may have left one without a header. */
static void scan_file(struct row_scan *scan, struct process *process, struct process_file *file)
{
    SCOPED(problems) faults = {0};
    SCOPED(process_table) table = {0};
    bool opened = process_table_open(&table, process, file, scan->columns, &faults);
    if (opened) {
        scan_rows(scan, &table, file, NULL);
        process->damaged_rows += table_bad_rows(table.table) + table.rows_without_id;
    }
    for (size_t i = 0; i < faults.count && (opened || process->finished); i++)
        problems_add(scan->problems, PROBLEM_WARNING, NULL, "%s", faults.items[i].text);
    scan->rows += file->rows;
}

static void scan_processes(struct row_scan *scan, struct output_folder *folder)
{
    for (struct process *process = folder->processes; process < folder->processes + folder->process_count; process++)
        for (size_t i = 0; i < process->file_count; i++)
            scan_file(scan, process, &process->files[i]);
}

void row_scan_destroy(struct row_scan *scan)
{
    for (size_t i = 0; i < scan->kernels.count; i++) {
        OWNED struct seen_passes *passes = scan->kernels.entries[i].pointer;
        free(passes->seen);
    }
    string_map_destroy(&scan->kernels);
}

static void wire_findings(struct wire *wire, struct process *process)
{
    WIRE(wire, process->damaged_rows);
    for (struct process_file *file = process->files; file < process->files + process->file_count; file++) {
        WIRE(wire, file->rows);
        WIRE(wire, file->is_sorted);
    }
}

static void send_scan(struct row_scan *scan, struct wire *wire)
{
    join_columns_send(scan->columns, wire);
    wire_number(wire, scan->rows);
    wire_number(wire, scan->emptied_rows);
    wire_number(wire, scan->replays_kernels);
    wire_number(wire, scan->kernels.count);
    for (size_t i = 0; i < scan->kernels.count; i++) {
        struct string_map_entry *kernel = &scan->kernels.entries[i];
        struct seen_passes *passes = kernel->pointer;
        wire_bytes(wire, kernel->key, wire_number(wire, kernel->length));
        wire_number(wire, passes->needed);
        wire_number(wire, passes->has_all);
        wire_bytes(wire, passes->seen, wire_number(wire, passes->count));
    }
}

static void take_scan(struct row_scan *scan, struct wire *wire)
{
    join_columns_take(scan->columns, wire);
    uint64_t rows = wire_number(wire, 0);
    scan->rows += rows;
    progress_add(rows);
    scan->emptied_rows += wire_number(wire, 0);
    scan->replays_kernels |= wire_number(wire, 0);
    for (size_t left = wire_number(wire, 0); left > 0; left--) {
        size_t length = wire_number(wire, 0);
        bool is_new;
        struct seen_passes *passes = passes_of(scan, (struct slice){wire_skip(wire, length), length}, &is_new);
        unsigned needed = wire_number(wire, 0);
        passes->needed = is_new ? needed : passes->needed;
        passes->has_all |= wire_number(wire, 0);
        for (size_t pass = 0, count = wire_number(wire, 0); pass < count; pass++)
            if (*wire_skip(wire, sizeof(bool)))
                mark_pass(passes, pass);
    }
}

/* What follows the scan in the reply for a part, and is followed by its marks. */
struct part_findings {
    uint64_t rows, damaged_rows, greatest_id, lines;
    size_t file, mark_count;
    bool is_sorted, is_sound;
};

static void scan_part(struct row_scan *scan, struct process *process, const struct file_part *part, struct wire *wire)
{
    struct process_file *file = &process->files[part->file];
    SCOPED(problems) faults = {0};
    SCOPED(process_table) table = {0};
    struct part_findings found = {.file = part->file};
    if (process_table_open(&table, process, file, scan->columns, &faults) &&
        (part->from == 0 || table_seek(table.table, (struct table_place){.offset = part->from}))) {
        bool has_stopped = scan_rows(scan, &table, file, part) == TABLE_ROW;
        struct table_place end = table_place(table.table);
        found = (struct part_findings){
            file->rows,        table_bad_rows(table.table) + table.rows_without_id,
            scan->greatest_id, end.line,
            part->file,        file->mark_count,
            file->is_sorted,   faults.count == 0 && part->to == (has_stopped ? end.offset : UINT64_MAX)};
    }
    scan->rows = file->rows;
    WIRE(wire, found);
    wire_bytes(wire, file->marks, found.mark_count * sizeof *file->marks);
}

enum scan_reply { SCANNED_PROCESSES, SCANNED_PART };

static bool scan_share(void *state, struct wire *request, struct reply *reply)
{
    struct folder_share *share = state;
    struct output_folder *folder = &share->folder;
    folder_share_enter(share, request);
    /* Columns come in the order in which they appear, whatever other shares this worker has seen. */
    SCOPED(join_columns) columns = {0};
    join_columns_init(&columns, folder);
    SCOPED(row_scan) scan = {&columns, .problems = &reply->problems, .is_of_share = true};
    wire_number(&reply->wire, folder->processes_before);
    if (wire_number(&reply->wire, wire_has_more(request) ? SCANNED_PART : SCANNED_PROCESSES) == SCANNED_PART) {
        struct file_part part = {0};
        WIRE(request, part);
        folder->processes->files[part.file].rows = 0;
        scan_part(&scan, folder->processes, &part, &reply->wire);
        send_scan(&scan, &reply->wire);
        return true;
    }
    scan_processes(&scan, folder);
    send_scan(&scan, &reply->wire);
    for (size_t i = 0; i < folder->process_count; i++)
        wire_findings(&reply->wire, &folder->processes[i]);
    return true;
}

const struct task row_scan_task = {"scan", folder_task_begin, scan_share, folder_task_end};

struct scan_cutter {
    struct folder_cutter folder;
    bool cuts_files;
    struct file_part part; /* the last that was asked for */

    /* Of the file whose parts are being taken. */
    uint64_t lines, greatest_id;
};

static bool ask_for_scan(void *context, struct wire *request)
{
    struct scan_cutter *cutter = context;
    const struct output_folder *folder = cutter->folder.folder;
    const struct process *process = &folder->processes[cutter->folder.next];
    if (!cutter->cuts_files || cutter->folder.next == folder->process_count || process->file_count == 0 ||
        !process_is_worth_cutting(process, cutter->folder.weight))
        return folder_ask(&cutter->folder, request);
    struct file_part *part = &cutter->part;
    OWNED char *path = path_join(process->path, process->files[part->file].name);
    part->from = part->to;
    part->to = file_find_line(path, part->from + share_bytes());
    folder_ask_for(folder, cutter->folder.next, request);
    WIRE(request, *part);
    if (part->to == UINT64_MAX) {
        *part = (struct file_part){.file = (part->file + 1) % process->file_count};
        cutter->folder.next += part->file == 0;
    }
    return true;
}

static bool take_part(struct scan_cutter *cutter, struct process *process, struct wire *wire)
{
    struct part_findings found = {0};
    WIRE(wire, found);
    struct process_file *file = &process->files[found.file];
    if (file->rows == 0) {
        cutter->lines = cutter->greatest_id = 0;
        file->is_sorted = true;
    }
    for (size_t i = 0; i < found.mark_count; i++) {
        struct file_mark *mark = APPEND(file->marks, file->mark_count);
        WIRE(wire, *mark);
        file->is_sorted &= mark->least_id >= cutter->greatest_id;
        mark->place.line += cutter->lines;
        mark->rows_before += file->rows;
        if (mark->greatest_id_before < cutter->greatest_id)
            mark->greatest_id_before = cutter->greatest_id;
    }
    file->rows += found.rows;
    file->is_sorted &= found.is_sorted;
    process->damaged_rows += found.damaged_rows;
    cutter->lines += found.lines;
    cutter->greatest_id = found.greatest_id > cutter->greatest_id ? found.greatest_id : cutter->greatest_id;
    return found.is_sound && (found.rows > 0 || file->rows > 0);
}

/* The columns and kernels that are known by then stay, since they would be found again in the same order. */
static void forget_rows(struct row_scan *scan, struct output_folder *folder)
{
    scan->rows = scan->emptied_rows = 0;
    for (struct process *process = folder->processes; process < folder->processes + folder->process_count; process++) {
        process->damaged_rows = 0;
        for (struct process_file *file = process->files; file < process->files + process->file_count; file++) {
            free(file->marks);
            file->marks = NULL;
            file->rows = file->mark_count = 0;
        }
    }
}

/* `*is_sound` turns false if a file cannot be cut where it was. */
static bool scan_by_workers(struct row_scan *scan, struct output_folder *folder, bool cuts_files, bool *is_sound)
{
    struct scan_cutter cutter = {{folder, .columns = scan->columns}, .cuts_files = cuts_files};
    struct shared_work work = {&row_scan_task, &cutter, folder_set_up, .ask = ask_for_scan};
    /* One core must sum up the same shares as several, and so needs the marks. */
    work.is_also_for_one_core = folder->process_count < FEWEST_WHOLE_PROCESSES;
    bool is_large = is_worth_sharing(folder_weight(folder)) && (cuts_files || folder->process_count > 1);
    struct sharing *sharing = is_large ? sharing_begin(&work, scan->problems) : NULL;
    if (!sharing)
        scan_processes(scan, folder);
    *is_sound = true;
    for (struct wire *wire; sharing && *is_sound && (wire = sharing_next(sharing));) {
        struct process *process = &folder->processes[wire_number(wire, 0)];
        *is_sound = wire_number(wire, 0) == SCANNED_PROCESSES || take_part(&cutter, process, wire);
        if (*is_sound)
            take_scan(scan, wire);
        while (*is_sound && wire_has_more(wire))
            wire_findings(wire, process++);
    }
    return !sharing || sharing_end(sharing);
}

bool row_scan_folder(struct row_scan *scan, struct output_folder *folder)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < folder->process_count; i++)
        rows += folder->processes[i].rows_written;
    progress_begin("surveying", rows);
    bool is_sound, ok = scan_by_workers(scan, folder, true, &is_sound);
    if (ok && !is_sound) {
        forget_rows(scan, folder);
        progress_begin("surveying", rows);
        ok = scan_by_workers(scan, folder, false, &is_sound);
    }
    progress_end();
    for (size_t i = 0; i < folder->process_count; i++)
        process_finish_marks(&folder->processes[i]);
    return ok;
}
