#include "cli/results/side_tables.h"

#include "cli/formats/sysinfo.h"
#include "cli/formats/tool_files.h"
#include "cli/formats/trace_reader.h"
#include "cli/results/runs/process_rows.h"
#include "cli/results/runs/site_names.h"
#include "common/memory.h"
#include "common/paths.h"

#define ALL_ROWS UINT64_MAX

static struct pmc_perf_reader *open_table(const struct side_tables *tables, const struct side_table *side,
                                          struct record_buffer *buffer, struct problems *problems)
{
    struct table_options options = result_table_options;
    options.is_own = tables->is_own;
    options.is_header = side->kinds == 0 ? own_table_options.is_header : options.is_header;
    struct table *table = table_open(side->path, side->process ? &own_table_options : &options, problems);
    if (!table || side->kinds != 0)
        return table ? trace_reader_open(table, tables->is_own ? side->kinds : 0, buffer, problems) : NULL;
    struct pmc_perf_reader *causes = allocate(1, sizeof *causes);
    static const struct format format = {.close = pmc_perf_close};
    pmc_perf_reader_init(
        causes, &(struct format_input){&format, .table = table, .is_own = true, .buffer = buffer, .problems = problems},
        RECORD_KERNEL);
    return causes;
}

static void close_table(struct pmc_perf_reader **table)
{
    source_close(*table ? &(*table)->decoder.source : NULL);
    *table = NULL;
}

static void add_own_tables(struct side_tables *tables, const char *directory, const struct traced_count *traced,
                           const struct process *process)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        if (!traced[kind].is_traced)
            continue;
        tables->is_own = true;
        tables->kinds |= KIND_BIT(kind);
        *APPEND(tables->items, tables->count) = (struct side_table){path_join(directory, kind_specs[kind].file_name),
                                                                    KIND_BIT(kind), traced[kind].rows_written, process};
    }
    if (traced[RECORD_HOST_CALL].is_traced)
        *APPEND(tables->items, tables->count) =
            (struct side_table){path_join(directory, CAUSES_FILE_NAME), .process = process};
}

void side_tables_of_processes(struct side_tables *tables, const struct output_folder *folder,
                              struct join_columns *columns)
{
    *tables = (struct side_tables){.folder = folder, .columns = columns};
    for (size_t i = 0; i < folder->process_count; i++)
        if (process_leads(folder, &folder->processes[i]))
            add_own_tables(tables, folder->processes[i].path, folder->processes[i].traced, &folder->processes[i]);
}

void side_tables_of_merge(struct side_tables *tables, const char *directory)
{
    SCOPED(sysinfo) sysinfo = {0};
    sysinfo_read(directory, &sysinfo, NULL);
    add_own_tables(tables, directory, sysinfo.traced, NULL);
}

void side_tables_of_tool(struct side_tables *tables, const char *path, struct problems *problems)
{
    SCOPED(string_list) paths = tool_file_traces(path);
    SCOPED(record_buffer) buffer = {0};
    SCOPED(problems) faults = {0};
    for (size_t i = 0; i < paths.count; i++) {
        struct pmc_perf_reader *table =
            open_table(tables, &(struct side_table){paths.items[i], .kinds = ALL_KINDS}, &buffer, &faults);
        if (table) {
            *APPEND(tables->items, tables->count) =
                (struct side_table){copy_string(paths.items[i]), .kinds = table->decoder.source.kinds};
            tables->kinds |= table->decoder.source.kinds;
        }
        close_table(&table);
    }
    for (size_t i = 0; i < faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without this table", faults.items[i].text);
}

/* Of a process's tables only that of host calls can add anything. Faults are told when the rows are read. */
void side_tables_name_columns(struct side_tables *tables, struct record_buffer *buffer)
{
    for (const struct side_table *side = tables->items; side < tables->items + tables->count; side++) {
        bool adds = side->process ? side->kinds == KIND_BIT(RECORD_HOST_CALL) : tables->is_own && side->kinds != 0;
        struct pmc_perf_reader *table = adds ? open_table(tables, side, buffer, NULL) : NULL;
        for (enum field field = 0; table && field < FIELD_COUNT; field++)
            tables->has_field[field] |= decoder_has(&table->decoder, field);
        close_table(&table);
    }
}

void side_tables_destroy(struct side_tables *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        free(tables->items[i].path);
    free(tables->items);
}

/* Rows of one process that follow each other in one table. */
struct row_stretch {
    size_t table;
    struct table_place start; /* unless it is the whole table */
    uint64_t rows;
};

struct side_process {
    struct row_stretch *stretches;
    size_t stretch_count;
    struct cell pid;
    bool was_entered;
};

struct dispatch_cause {
    uint64_t dispatch_id, correlation_id;
};

struct side_reader {
    const struct side_tables *tables;
    struct record_buffer *buffer;
    struct gaps *missing;
    struct problems *problems;
    struct pmc_perf_reader **open; /* for each table, or NULL */
    struct string_map processes;   /* by key, to side_process */
    size_t first_unentered;

    const struct side_process *process; /* NULL if it has no rows here */
    size_t next_stretch;
    struct row_stretch rest; /* of the current stretch */
    struct dispatch_cause *causes;
    size_t cause_count;
};

static struct side_process *add_stretch(struct side_reader *reader, const char *key, struct row_stretch stretch)
{
    struct string_map_entry *entry = string_map_insert(&reader->processes, key, strlen(key), NULL);
    struct side_process *process = entry->pointer = entry->pointer ? entry->pointer : allocate(1, sizeof *process);
    *APPEND(process->stretches, process->stretch_count) = stretch;
    return process;
}

static void note_tear(struct side_reader *reader, size_t table)
{
    const struct side_table *side = &reader->tables->items[table];
    uint64_t line = reader->open[table]->decoder.source.torn_line;
    if (line > 0)
        gaps_add(reader->missing, (struct gap){GAP_TABLE_TORN, .count = line, .path = side->path});
}

/* Of a table that has one process, the first row is enough. */
static enum table_status find_stretches(struct side_reader *reader, size_t table, uint64_t *rows)
{
    struct pmc_perf_reader *open = reader->open[table];
    struct row_decoder *decoder = &open->decoder;
    struct row_stretch *stretch = NULL;
    enum table_status status;
    for (size_t current = 0; (status = pmc_perf_reader_move(open)) == TABLE_ROW; stretch->rows++, ++*rows) {
        decoder_note_process(decoder);
        if (stretch && decoder->source.process == current)
            continue;
        current = decoder->source.process;
        struct side_process *process = add_stretch(reader, decoder->source.process_key,
                                                   (struct row_stretch){table, .start = table_place(open->table)});
        stretch = &process->stretches[process->stretch_count - 1];
        struct cell pid;
        if (!table_count(open->table, decoder->places[FIELD_PID], &pid))
            return TABLE_FAILED;
        process->pid = pid.count > 0 ? pid : process->pid;
        if (!decoder->key_fields) {
            stretch->rows = ALL_ROWS;
            break;
        }
    }
    note_tear(reader, table);
    return status;
}

static void note_change(const struct side_table *side, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL, "%s changed while it was read; try again", side->path);
}

static bool reopen(struct side_reader *reader, size_t table, struct problems *problems)
{
    const struct side_table *side = &reader->tables->items[table];
    size_t column_count = reader->buffer->column_names.count;
    reader->open[table] = open_table(reader->tables, side, reader->buffer, problems);
    /* The cells were allocated for the columns that it had at first. */
    bool has_grown = reader->buffer->column_names.count != column_count;
    if (has_grown)
        note_change(side, problems);
    return reader->open[table] && !has_grown;
}

static bool index_table(struct side_reader *reader, size_t table)
{
    const struct side_table *side = &reader->tables->items[table];
    if (side->process) {
        OWNED char *key = process_key_of(reader->tables->folder, side->process);
        uint64_t found = side->kinds == 0 ? ALL_ROWS : side->process->traced[__builtin_ctz(side->kinds)].rows_found;
        if (found > 0)
            add_stretch(reader, key, (struct row_stretch){table, .rows = found});
        return true;
    }
    uint64_t rows = 0;
    if (is_regular_file(side->path) &&
        (!reopen(reader, table, reader->problems) || find_stretches(reader, table, &rows) == TABLE_FAILED))
        return false;
    if (rows < side->rows)
        gaps_add(reader->missing,
                 (struct gap){GAP_TABLE_SHORT, .rows = rows, .rows_missing = side->rows - rows, .path = side->path});
    return true;
}

struct side_reader *side_reader_open(const struct side_tables *tables, struct record_buffer *buffer,
                                     struct gaps *missing, struct problems *problems)
{
    struct side_reader *reader = allocate(1, sizeof *reader);
    *reader =
        (struct side_reader){tables, buffer, missing, problems, .open = allocate(tables->count, sizeof *reader->open)};
    for (size_t i = 0; i < tables->count; i++) {
        unsigned kinds = tables->items[i].kinds != 0 ? tables->items[i].kinds : KIND_BIT(RECORD_HOST_CALL);
        if ((kinds & buffer->wanted_kinds) && !index_table(reader, i)) {
            side_reader_close(reader);
            return NULL;
        }
    }
    return reader;
}

void side_reader_close(struct side_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->tables->count; i++)
        close_table(&reader->open[i]);
    for (size_t i = 0; i < reader->processes.count; i++) {
        OWNED struct side_process *process = reader->processes.entries[i].pointer;
        free(process->stretches);
    }
    string_map_destroy(&reader->processes);
    free(reader->open);
    free(reader->causes);
    free(reader);
}

void side_reader_enter(struct side_reader *reader, const char *key)
{
    const struct string_map_entry *entry = string_map_find(&reader->processes, key, strlen(key));
    struct side_process *process = entry ? entry->pointer : NULL;
    reader->process = process;
    reader->next_stretch = process && process->was_entered ? process->stretch_count : 0;
    reader->rest.rows = reader->cause_count = 0;
    free(reader->causes);
    reader->causes = NULL;
    if (process)
        process->was_entered = true;
}

const char *side_reader_find_rest(struct side_reader *reader)
{
    for (; reader->first_unentered < reader->processes.count; reader->first_unentered++) {
        const struct string_map_entry *entry = &reader->processes.entries[reader->first_unentered];
        if (!((const struct side_process *)entry->pointer)->was_entered)
            return entry->key;
    }
    return NULL;
}

struct cell side_reader_pid(const struct side_reader *reader)
{
    return reader->process ? reader->process->pid : (struct cell){CELL_EMPTY};
}

static int compare_causes(const void *left, const void *right)
{
    const struct dispatch_cause *a = left, *b = right;
    return (a->dispatch_id > b->dispatch_id) - (a->dispatch_id < b->dispatch_id);
}

/* A program that executes another keeps its process id and numbers its dispatches anew, which leaves them in doubt. */
static bool read_causes(struct side_reader *reader, struct pmc_perf_reader *table)
{
    for (; reader->rest.rows > 0 && pmc_perf_reader_move(table) == TABLE_ROW; reader->rest.rows--) {
        struct cell id, cause;
        if (!table_count(table->table, table->decoder.places[FIELD_DISPATCH_ID], &id) ||
            !table_count(table->table, table->decoder.places[FIELD_CORRELATION_ID], &cause))
            return false;
        *APPEND(reader->causes, reader->cause_count) =
            (struct dispatch_cause){id.kind == CELL_COUNT ? id.count : UINT64_MAX, cause.count};
    }
    struct dispatch_cause *causes = reader->causes;
    if (reader->cause_count > 1)
        qsort(causes, reader->cause_count, sizeof *causes, compare_causes);
    for (size_t i = 1; i < reader->cause_count; i++)
        if (causes[i].dispatch_id == causes[i - 1].dispatch_id)
            causes[i].correlation_id = causes[i - 1].correlation_id = 0;
    return true;
}

struct cell side_reader_cause(const struct side_reader *reader, uint64_t dispatch_id)
{
    const struct dispatch_cause *cause =
        reader->cause_count == 0 ? NULL
                                 : bsearch(&(struct dispatch_cause){.dispatch_id = dispatch_id}, reader->causes,
                                           reader->cause_count, sizeof *cause, compare_causes);
    return cause && cause->correlation_id > 0 ? count_cell(cause->correlation_id) : (struct cell){CELL_EMPTY};
}

static void end_stretch(struct side_reader *reader)
{
    size_t table = reader->rest.table;
    reader->rest.rows = 0;
    if (reader->tables->items[table].process)
        close_table(&reader->open[table]);
    else
        note_tear(reader, table);
}

static bool begin_stretch(struct side_reader *reader)
{
    reader->rest = reader->process->stretches[reader->next_stretch++];
    const struct side_table *side = &reader->tables->items[reader->rest.table];
    struct pmc_perf_reader **table = &reader->open[reader->rest.table];
    /* A killed process may have left its causes without a header. */
    bool is_open = side->process ? reopen(reader, reader->rest.table, side->kinds != 0 ? reader->problems : NULL)
                                 : table_seek((*table)->table, reader->rest.start);
    if (side->kinds != 0) {
        if (is_open)
            record_buffer_begin(reader->buffer, RECORD_RANGE);
        return is_open;
    }
    bool is_read = !is_open || read_causes(reader, *table) || side->process;
    end_stretch(reader);
    return is_read;
}

/* Gives it what the joined table would have. */
static void complete_from_process(struct side_reader *reader, const struct process *process)
{
    const struct side_tables *tables = reader->tables;
    struct record *record = &reader->buffer->record;
    if (process->rank != NOT_GIVEN)
        record->numbers[FIELD_RANK] = count_cell(process->rank);
    record->host = tables->columns->items[FIELD_HOST].is_filled ? process->host : "";
    record->run = tables->columns->items[FIELD_RUN].is_filled ? process->run_id : "";
    if (*record->call_site)
        record->call_site = site_names_find(site_names_of(tables->folder), record->call_site, reader->problems);
}

enum results_status side_reader_next(struct side_reader *reader)
{
    for (;;) {
        while (reader->rest.rows == 0) {
            if (!reader->process || reader->next_stretch == reader->process->stretch_count)
                return RESULTS_END;
            if (!begin_stretch(reader))
                return RESULTS_FAILED;
        }
        const struct side_table *side = &reader->tables->items[reader->rest.table];
        struct record_source *source = &reader->open[reader->rest.table]->decoder.source;
        enum results_status status = source->format->next(source);
        if (status == RESULTS_RECORD && side->process)
            complete_from_process(reader, side->process);
        if (status == RESULTS_END && side->process && !reader->open[reader->rest.table]->has_skipped_rows) {
            note_change(side, reader->problems);
            return RESULTS_FAILED;
        }
        if (status == RESULTS_END || --reader->rest.rows == 0)
            end_stretch(reader);
        if (status == RESULTS_FAILED ||
            (status == RESULTS_RECORD && (side->kinds & KIND_BIT(reader->buffer->record.kind))))
            return status;
    }
}
