#include "cli/results/merge/joined_traces.h"

#include "cli/files/output_file.h"
#include "cli/results/merge/joined_files.h"
#include "cli/results/runs/site_names.h"
#include "cli/results/runs/traced_files.h"
#include "cli/workers/progress.h"
#include "common/memory.h"
#include "common/paths.h"
#include "writers/csv.h"

struct trace_join {
    const struct output_folder *folder;
    struct join_columns *kernel_columns; /* which say what tells the processes apart */
    struct problems *problems;
    struct text scratch;
    struct held_rows *held; /* in a worker, in place of the table's output */
};

/* One joined table. */
struct joined_trace {
    const char *name;
    enum record_kind kind;     /* RECORD_KERNEL for causes */
    struct string_map columns; /* in order; the number is the column's field */
    struct output_file *output;
    uint64_t rows;
};

static struct table *open_part(const struct trace_join *join, const struct joined_trace *joined,
                               const struct process *process)
{
    OWNED char *path = path_join(process->path, joined->name);
    enum record_kind kind = joined->kind == RECORD_KERNEL ? RECORD_HOST_CALL : joined->kind;
    return process->traced[kind].is_traced && process_leads(join->folder, process)
               ? table_open(path, &own_table_options, NULL)
               : NULL;
}

static void add_column(struct joined_trace *joined, const char *name)
{
    string_map_insert(&joined->columns, name, strlen(name), NULL)->number = field_of_kind_column(joined->kind, name);
}

static void choose_columns(const struct trace_join *join, struct joined_trace *joined)
{
    const struct header_layout *layout =
        joined->kind == RECORD_KERNEL ? &causes_header : kind_specs[joined->kind].header;
    struct column_header header = header_of_layout(layout, joined->kind, (bool[FIELD_COUNT]){[FIELD_PID] = true});
    for (size_t i = 0; i < header.count; i++)
        if (header.names[i])
            add_column(joined, header.names[i]);
    for (size_t i = 0; i < join->folder->process_count; i++) {
        struct table *part = open_part(join, joined, &join->folder->processes[i]);
        for (size_t j = 0; part && j < table_column_count(part); j++)
            add_column(joined, table_column_name(part, j));
        table_close(part);
    }
    for (const enum field *field = FIELD_LIST(FIELD_RANK, FIELD_HOST, FIELD_RUN); *field != FIELD_COUNT; field++)
        if (join->kernel_columns->items[*field].is_filled)
            add_column(joined, field_name(*field));
}

/* For a column that the process's own table lacks. */
static void append_fact(struct text *out, const struct process *process, enum field field)
{
    int64_t number = field == FIELD_RANK ? process->rank : field == FIELD_PID ? process->pid : NOT_GIVEN;
    if (number != NOT_GIVEN)
        text_append_decimal(out, number);
    else if (field == FIELD_HOST || field == FIELD_RUN)
        csv_append_text(out, field == FIELD_HOST ? process->host : process->run_id);
}

static void append_site(struct trace_join *join, struct text *out, struct slice cell)
{
    cell = slice_unguarded(cell);
    join->scratch.length = 0;
    text_append_bytes(&join->scratch, cell.text, cell.length);
    csv_append_text(out, site_names_find(site_names_of(join->folder), text_string(&join->scratch), join->problems));
}

static bool copy_rows(struct trace_join *join, struct joined_trace *joined, const struct process *process,
                      struct table *part)
{
    const struct string_map_entry *columns = joined->columns.entries;
    struct text *out = join->held ? join->held->texts : &joined->output->text;
    OWNED size_t *places = allocate(joined->columns.count, sizeof *places);
    for (size_t i = 0; i < joined->columns.count; i++)
        places[i] = table_find_column(part, columns[i].key);
    bool ok = true;
    for (; ok && table_next(part) == TABLE_ROW; progress_add(1)) {
        const struct slice *cells = table_row(part);
        for (size_t i = 0; i < joined->columns.count; i++) {
            enum field field = columns[i].number;
            if (places[i] == TABLE_NO_COLUMN)
                append_fact(out, process, field);
            else if (field == FIELD_CALL_SITE && cells[places[i]].length > 0)
                append_site(join, out, cells[places[i]]);
            else
                append_joined_cell(out, cells[places[i]], field, &join->scratch);
            text_append_char(out, ',');
        }
        csv_end_row(out);
        joined->rows++;
        if (join->held)
            held_rows_count(join->held);
        else
            ok = output_file_flush(joined->output);
    }
    return ok;
}

static bool copy_processes(struct trace_join *join, struct joined_trace *joined)
{
    bool ok = true;
    for (size_t i = 0; ok && i < join->folder->process_count; i++) {
        const struct process *process = &join->folder->processes[i];
        struct table *part = open_part(join, joined, process);
        uint64_t rows_before = joined->rows;
        ok = !part || copy_rows(join, joined, process, part);
        table_close(part);
        if (ok && joined->rows - rows_before < process->traced[joined->kind].rows_found) {
            problems_add(join->problems, PROBLEM_MISTAKE, NULL, "%s/%s changed while it was read; try again",
                         process->path, joined->name);
            return false;
        }
    }
    return ok;
}

struct trace_cutter {
    struct folder_cutter folder;
    struct joined_trace *joined;
};

static void wire_table(struct wire *wire, struct joined_trace *joined)
{
    joined->name = wire_text(wire, joined->name);
    WIRE(wire, joined->kind);
    wire_map(wire, &joined->columns);
}

static bool ask_for_rows(void *context, struct wire *request)
{
    struct trace_cutter *cutter = context;
    wire_table(request, cutter->joined);
    return folder_ask(&cutter->folder, request);
}

static bool join_share(void *state, struct wire *request, struct reply *reply)
{
    struct folder_share *share = state;
    if (!held_rows_begin(&share->held, request, reply))
        return true;
    struct joined_trace joined = {0};
    wire_table(request, &joined);
    folder_share_enter(share, request);
    struct trace_join join = {&share->folder, &share->columns, &reply->problems, .held = &share->held};
    bool ok = copy_processes(&join, &joined);
    held_rows_end(&share->held);
    string_map_destroy(&joined.columns);
    text_destroy(&join.scratch);
    return ok;
}

const struct task trace_join_task = {"join traces", folder_task_begin, join_share, folder_task_end};

static bool write_table(struct trace_join *join, struct output_set *outputs, enum record_kind kind, uint64_t *rows)
{
    struct joined_trace joined = {kind == RECORD_KERNEL ? CAUSES_FILE_NAME : kind_specs[kind].file_name, .kind = kind};
    joined.output = output_set_open(outputs, joined.name, join->problems);
    if (!joined.output)
        return false;
    choose_columns(join, &joined);
    for (size_t i = 0; i < joined.columns.count; i++) {
        csv_append_text(&joined.output->text, joined.columns.entries[i].key);
        text_append_char(&joined.output->text, ',');
    }
    csv_end_row(&joined.output->text);
    progress_begin("joining the traces", 0);
    struct trace_cutter cutter = {{join->folder, .columns = join->kernel_columns}, &joined};
    struct shared_work work = {&trace_join_task, &cutter, folder_set_up, .ask = ask_for_rows};
    struct shared_files files = {&joined.output, .count = 1};
    bool is_shared = folder_is_worth_sharing(join->folder) && shared_files_write(&files, &work, join->problems);
    bool ok = is_shared ? files.is_whole : copy_processes(join, &joined);
    progress_end();
    *rows = is_shared ? files.rows : joined.rows;
    string_map_destroy(&joined.columns);
    return ok;
}

bool write_joined_traces(struct output_set *outputs, const struct output_folder *folder, struct survey *survey,
                         struct traced_count written[RECORD_KIND_COUNT], struct problems *problems)
{
    struct trace_join join = {folder, &survey->columns, .problems = problems};
    unsigned kinds = folder_traced_kinds(folder);
    bool ok = !(kinds & KIND_BIT(RECORD_HOST_CALL)) || write_table(&join, outputs, RECORD_KERNEL, &(uint64_t){0});
    for (enum record_kind kind = RECORD_COPY; ok && kind < RECORD_KIND_COUNT; kind++) {
        written[kind].is_traced = kinds & KIND_BIT(kind);
        ok = !written[kind].is_traced || write_table(&join, outputs, kind, &written[kind].rows_written);
    }
    text_destroy(&join.scratch);
    return ok;
}
