#include "cli/results/runs/join.h"

#include "cli/formats/row_decoder.h"
#include "cli/results/runs/site_names.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/formula.h"
#include "counters/plan/request.h"
#include "record/row_flags.h"
#include "writers/csv.h"

#include <math.h>
#include <string.h>

struct likeness {
    uint64_t kernel, grid_size, workgroup_size, gpu, dispatch_id;
};

/* Rows that were passed in the search for another, oldest first. */
struct waiting_rows {
    struct row_place *places;
    size_t count, taken;
};

struct pass_reader {
    struct process_rows *rows;
    struct string_map waiting; /* from likeness to waiting_rows */
};

/* Pairs the dispatches of the passes that replay one process: the n-th dispatch of a kernel, grid, workgroup and GPU
 * with the n-th such of each other pass. Passes that agree are read side by side, and nothing is kept. A process that
 * was not replayed is the case of one pass. */
struct replay {
    struct pass_reader *passes;
    const struct process_table **rows;
    size_t pass_count;
    /* Where passes select different dispatches, a kernel's n-th row is not its n-th run. */
    bool pairs_by_id;
    struct string_map kernels;
    size_t leader;               /* the pass whose rows now look for partners */
    struct waiting_rows backlog; /* its rows that no earlier pass took */
};

static void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    for (size_t i = 0; i < replay->pass_count; i++) {
        struct pass_reader *pass = &replay->passes[i];
        for (size_t j = 0; j < pass->waiting.count; j++) {
            OWNED struct waiting_rows *waiting = pass->waiting.entries[j].pointer;
            free(waiting->places);
        }
        string_map_destroy(&pass->waiting);
        process_rows_close(pass->rows);
    }
    string_map_destroy(&replay->kernels);
    free(replay->backlog.places);
    free(replay->passes);
    free(replay->rows);
    free(replay);
}

static struct likeness likeness_of(struct replay *replay, const struct process_table *row)
{
    struct slice name = process_table_field(row, FIELD_KERNEL);
    const struct string_map_entry *kernel = string_map_insert(&replay->kernels, name.text, name.length, NULL);
    /* A scheduler may give each pass another GPU, which the process then knows by the same number. */
    uint64_t gpu_id = process_table_count(row, FIELD_GPU_ID);
    const struct numbered_gpu *gpu = process_find_gpu(row->process, gpu_id);
    return (struct likeness){.kernel = kernel - replay->kernels.entries,
                             .grid_size = process_table_count(row, FIELD_GRID_SIZE),
                             .workgroup_size = process_table_count(row, FIELD_WORKGROUP_SIZE),
                             .gpu = gpu ? (uint64_t)gpu->index : gpu_id,
                             .dispatch_id = replay->pairs_by_id ? row->dispatch_id : 0};
}

static void keep_waiting(struct pass_reader *pass, const struct likeness *likeness, const struct process_table *row)
{
    struct string_map_entry *entry = string_map_insert(&pass->waiting, likeness, sizeof *likeness, NULL);
    if (!entry->pointer)
        entry->pointer = allocate(1, sizeof(struct waiting_rows));
    struct waiting_rows *waiting = entry->pointer;
    *APPEND(waiting->places, waiting->count) = process_table_place(row);
}

static enum table_status take_partner(struct replay *replay, struct pass_reader *pass, const struct likeness *wanted,
                                      const struct process_table **partner)
{
    const struct string_map_entry *entry = string_map_find(&pass->waiting, wanted, sizeof *wanted);
    struct waiting_rows *waiting = entry ? entry->pointer : NULL;
    if (waiting && waiting->taken < waiting->count)
        return process_rows_revisit(pass->rows, waiting->places[waiting->taken++], partner);

    enum table_status status;
    const struct process_table *row;
    while ((status = process_rows_next(pass->rows, &row)) == TABLE_ROW) {
        struct likeness likeness = likeness_of(replay, row);
        if (memcmp(&likeness, wanted, sizeof likeness) == 0) {
            *partner = row;
            break;
        }
        keep_waiting(pass, &likeness, row);
    }
    return status;
}

static void gather_backlog(struct replay *replay)
{
    const struct string_map *map = &replay->passes[replay->leader].waiting;
    struct waiting_rows *backlog = &replay->backlog;
    free(backlog->places);
    *backlog = (struct waiting_rows){0};
    for (size_t i = 0; i < map->count; i++) {
        const struct waiting_rows *waiting = map->entries[i].pointer;
        for (size_t j = waiting->taken; j < waiting->count; j++)
            *APPEND(backlog->places, backlog->count) = waiting->places[j];
    }
    row_places_sort(backlog->places, backlog->count);
}

static enum table_status next_leading_row(struct replay *replay)
{
    for (;;) {
        struct process_rows *rows = replay->passes[replay->leader].rows;
        const struct process_table **row = &replay->rows[replay->leader];
        if (replay->backlog.taken < replay->backlog.count)
            return process_rows_revisit(rows, replay->backlog.places[replay->backlog.taken++], row);
        enum table_status status = process_rows_next(rows, row);
        if (status != TABLE_END || replay->leader + 1 == replay->pass_count)
            return status;
        replay->leader++;
        gather_backlog(replay);
    }
}

/* Sets a row for each pass, or NULL for a pass that lacks this dispatch. The first pass's dispatches come first, in
 * order; then those that it lacks. Every row comes exactly once. */
static enum table_status replay_next(struct replay *replay)
{
    memset(replay->rows, 0, replay->pass_count * sizeof *replay->rows);
    enum table_status status = next_leading_row(replay);
    if (status != TABLE_ROW || replay->leader + 1 == replay->pass_count)
        return status;
    struct likeness wanted = likeness_of(replay, replay->rows[replay->leader]);
    for (size_t i = replay->leader + 1; i < replay->pass_count; i++)
        if (take_partner(replay, &replay->passes[i], &wanted, &replay->rows[i]) == TABLE_FAILED)
            return TABLE_FAILED;
    return TABLE_ROW;
}

/* A joined_metric, ready to be computed. */
struct bound_metric {
    const char *arch;
    size_t column;
    const struct formula *formula;
    struct text value;
};

struct join {
    const struct output_folder *folder;
    struct join_columns *columns;
    struct problems *problems;
    struct site_names *site_names;
    struct formula_set formulas;
    struct bound_metric *metrics;
    size_t metric_count;
    size_t next_process;
    struct replay *replay;
    struct joined_row row;
    struct slice *cells;
    size_t cell_count;
    struct text rank, pass, flags, call_site;
};

#define DURATION_PLACE (TABLE_NO_COLUMN - 1)

/* A counter that no file has is unmeasured, and no mistake. */
static bool find_value(void *context, const char *name, size_t *place)
{
    *place = join_columns_find(context, name);
    enum field field = *place == TABLE_NO_COLUMN ? field_of_value(name) : FIELD_IGNORED;
    if (field != FIELD_IGNORED)
        *place = field == FIELD_DURATION ? DURATION_PLACE : field;
    return true;
}

static long double number_at(const struct join *join, size_t column)
{
    struct cell cell;
    if (column >= join->cell_count || slice_number(join->cells[column], DECIMAL_POINT, &cell) ||
        cell.kind == CELL_EMPTY)
        return NAN;
    return cell_value(&cell);
}

static double read_value(const void *join, size_t place)
{
    return (double)(place == DURATION_PLACE ? number_at(join, FIELD_END_NS) - number_at(join, FIELD_START_NS)
                                            : number_at(join, place));
}

static void prepare_metrics(struct join *join)
{
    join->formulas.provider = (struct provider){find_value, join->columns};
    for (size_t i = 0; i < join->folder->joined_metric_count; i++) {
        const struct joined_metric *wanted = &join->folder->joined_metrics[i];
        const struct formula *formula = formula_set_add_text(&join->formulas, wanted->formula);
        if (formula)
            *APPEND(join->metrics, join->metric_count) = (struct bound_metric){
                .arch = wanted->arch, .column = join_columns_add(join->columns, wanted->name), .formula = formula};
        else
            problems_add(join->problems, PROBLEM_WARNING, NULL, "cannot compute %s: %s", wanted->name,
                         join->formulas.error);
    }
}

struct join *join_create(const struct output_folder *folder, struct join_columns *columns, bool name_call_sites,
                         struct problems *problems)
{
    struct join *join = allocate(1, sizeof *join);
    *join = (struct join){.folder = folder, .columns = columns, .problems = problems};
    if (name_call_sites && columns->items[FIELD_CALL_SITE].is_filled)
        join->site_names = site_names_of(folder);
    prepare_metrics(join);
    join->cell_count = columns->count;
    join->row.cells = join->cells = allocate(join->cell_count, sizeof *join->cells);
    return join;
}

void join_destroy(struct join *join)
{
    replay_close(join->replay);
    for (size_t i = 0; i < join->metric_count; i++)
        text_destroy(&join->metrics[i].value);
    formula_set_destroy(&join->formulas);
    struct text *texts[] = {&join->rank, &join->pass, &join->flags, &join->call_site};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_destroy(texts[i]);
    free(join->metrics);
    free(join->cells);
    free(join);
}

static bool open_next_process(struct join *join)
{
    const struct process *first = &join->folder->processes[join->next_process++];
    size_t count = 1;
    for (; join->next_process < join->folder->process_count && processes_are_replays(first, first + count); count++)
        join->next_process++;
    struct replay *replay = join->replay = allocate(1, sizeof *replay);
    replay->passes = allocate(count, sizeof *replay->passes);
    join->row.parts = replay->rows = allocate(count, sizeof *replay->rows);
    join->row.pass_count = replay->pass_count = count;
    join->row.passes = first;
    for (size_t i = 0; i < count; i++) {
        replay->pairs_by_id |= first[i].has_own_selection;
        replay->passes[i].rows = process_rows_open(&first[i], join->columns, join->problems);
        if (!replay->passes[i].rows)
            return false;
    }
    return true;
}

static struct slice field_of_text(struct text *text)
{
    return (struct slice){text_string(text), text->length};
}

static struct slice number_field(struct text *text, int64_t number)
{
    text->length = 0;
    if (number != NOT_GIVEN)
        text_append_decimal(text, number);
    return field_of_text(text);
}

/* A flag from any pass taints the joined row. Those of a single pass stay as they are spelt. */
static struct slice join_flags(struct join *join)
{
    if (join->row.pass_count == 1)
        return process_table_field(join->row.first, FIELD_FLAGS);
    unsigned flags = 0;
    for (size_t i = 0; i < join->row.pass_count; i++)
        flags |= join->row.parts[i] ? process_table_flags(join->row.parts[i]) : 0;
    return slice_of(flags_spell(&join->flags, flags));
}

/* Only counters come from the later passes: a time that the first one lacks is not to be had from another run. */
static void add_part(struct join *join, const struct process_table *part)
{
    const struct slice *cells = table_row(part->table);
    size_t first_taken = join->row.first ? RECORD_FIELD_COUNT : 0;
    bool was_counted = process_table_was_counted(part);
    for (size_t i = 0, count = table_column_count(part->table); i < count; i++) {
        size_t column = part->map[i];
        if (column >= first_taken && column < join->cell_count && join->cells[column].length == 0 &&
            (was_counted || cells[i].length > 0))
            join->cells[column] = cells[i];
    }
    if (!join->row.first)
        join->row.first = part;
}

static void compute_metrics(struct join *join)
{
    for (size_t i = 0; i < join->metric_count; i++) {
        struct bound_metric *metric = &join->metrics[i];
        struct cell value = {.kind = CELL_REAL};
        if (metric->arch != join->row.first->file->arch ||
            formula_compute(metric->formula, read_value, join, &value.real) != FORMULA_OK)
            continue;
        metric->value.length = 0;
        csv_append_cell(&metric->value, &value);
        text_reserve(&metric->value, SLICE_WORD);
        join->cells[metric->column] = field_of_text(&metric->value);
    }
}

static void name_call_site(struct join *join)
{
    struct slice *cell = &join->cells[FIELD_CALL_SITE];
    if (!join->site_names || cell->length == 0)
        return;
    struct slice raw = slice_unguarded(*cell);
    join->call_site.length = 0;
    text_append_bytes(&join->call_site, raw.text, raw.length);
    *cell = slice_of(site_names_find(join->site_names, text_string(&join->call_site), join->problems));
}

static void fill_row(struct join *join)
{
    memset(join->cells, 0, join->cell_count * sizeof *join->cells);
    join->row.first = NULL;
    for (size_t i = 0; i < join->row.pass_count; i++)
        if (join->row.parts[i])
            add_part(join, join->row.parts[i]);
    if (!join->row.first)
        return;

    const struct process *process = join->row.first->process;
    int64_t pass = process->replay_pass != NOT_GIVEN ? process->replay_pass : join->row.first->file->pass;
    join->cells[FIELD_FLAGS] = join_flags(join);
    join->cells[FIELD_RANK] = number_field(&join->rank, process->rank);
    join->cells[FIELD_PASS] = number_field(&join->pass, pass);
    join->cells[FIELD_HOST] = slice_of(process->host);
    join->cells[FIELD_RUN] = slice_of(process->run_id);
    name_call_site(join);
    compute_metrics(join);
}

enum table_status join_next(struct join *join, const struct joined_row **row)
{
    for (;;) {
        if (!join->replay && join->next_process == join->folder->process_count)
            return TABLE_END;
        if (!join->replay && !open_next_process(join))
            return TABLE_FAILED;
        enum table_status status = replay_next(join->replay);
        if (status == TABLE_ROW)
            fill_row(join);
        *row = &join->row;
        if (status != TABLE_END)
            return status;
        replay_close(join->replay);
        join->replay = NULL;
    }
}

struct join_source {
    struct row_decoder decoder;
    struct join *join;
    char *process_key;
    bool *is_of_gpu, *was_counted; /* by the buffer's columns */
};

static enum results_status next_record(struct record_source *state)
{
    struct join_source *source = (struct join_source *)state;
    struct row_decoder *decoder = &source->decoder;
    const struct joined_row *row;
    enum table_status status = join_next(source->join, &row);
    if (status == TABLE_ROW && row->first) {
        decoder->origin = row->first->table;
        size_t process = row->passes - source->join->folder->processes;
        if (!source->process_key || process != state->process) {
            free(source->process_key);
            state->process_key = source->process_key = process_key_of(source->join->folder, row->passes);
            state->process = process;
        }
        for (const struct measured_column *at = decoder->measured, *end = at + decoder->measured_count; at < end; at++)
            source->was_counted[at->to] = source->is_of_gpu[at->to] & (row->cells[at->from].text != NULL);
    }
    return decoder_read(decoder, status);
}

static void close_source(struct record_source *state)
{
    OWNED struct join_source *source = (struct join_source *)state;
    join_destroy(source->join);
    decoder_release(&source->decoder);
    free(source->process_key);
    free(source->is_of_gpu);
    free(source->was_counted);
}

static void add_measured(struct join_source *source, size_t place, bool has_several_levels)
{
    const struct join_column *column = &source->join->columns->items[place];
    bool is_of_gpu = !request_names_papi(column->name);
    if (!column->is_filled && !(column->was_counted && is_of_gpu && !column->level_counter))
        return;
    OWNED char *name = column->level_counter && has_several_levels
                           ? format_string("%s" ACCUMULATOR_SUFFIX, column->level_counter)
                           : copy_string(column->name);
    size_t to = decoder_add_measured(&source->decoder, name, place);
    source->decoder.buffer->column_names.entries[to].number = !column->is_filled;
    source->is_of_gpu[to] = is_of_gpu;
}

struct record_source *join_open_source(const struct output_folder *folder, struct join_columns *columns,
                                       struct record_buffer *buffer, struct problems *problems)
{
    static const struct format format = {.title = "pmctap", .next = next_record, .close = close_source};
    struct join_source *source = allocate(1, sizeof *source);
    decoder_init(&source->decoder, &format, buffer);
    source->join = join_create(folder, columns, true, problems);
    source->decoder.cells = source->join->cells;
    size_t room = columns->count + buffer->column_names.count;
    source->is_of_gpu = allocate(room, sizeof *source->is_of_gpu);
    buffer->record.was_counted = source->was_counted = allocate(room, sizeof *source->was_counted);
    size_t last, accumulators = join_columns_count_accumulators(columns, &last);
    for (size_t i = 0; i < columns->count; i++) {
        if (i >= RECORD_FIELD_COUNT)
            add_measured(source, i, accumulators > 1);
        else if (columns->items[i].is_filled)
            decoder_add_field(&source->decoder, i, i);
    }
    return &source->decoder.source;
}
