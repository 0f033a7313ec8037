#include "cli/results/runs/process_rows.h"

#include "common/memory.h"
#include "common/paths.h"
#include "counters/plan/request.h"
#include "counters/plan/whole_pass.h"
#include "record/row_flags.h"

#include <fnmatch.h>
#include <string.h>

size_t join_columns_add(struct join_columns *columns, const char *name)
{
    bool added;
    struct string_map_entry *entry = string_map_insert(&columns->by_key, name, strlen(name), &added);
    if (added)
        APPEND(columns->items, columns->count)->name = entry->key;
    return entry - columns->by_key.entries;
}

size_t join_columns_find(const struct join_columns *columns, const char *name)
{
    const struct string_map_entry *entry = string_map_find(&columns->by_key, name, strlen(name));
    return entry ? (size_t)(entry - columns->by_key.entries) : TABLE_NO_COLUMN;
}

void join_columns_init(struct join_columns *columns, const struct output_folder *folder)
{
    *columns = (struct join_columns){0};
    for (enum field field = 0; field < RECORD_FIELD_COUNT; field++) {
        /* A metric may be called like a field of another kind. */
        OWNED char *name =
            format_string("%s%s", field_specs[field].kinds & KERNELS_ALONE ? "" : "\n", field_name(field));
        join_columns_add(columns, name);
    }
    for (size_t i = 0; i < folder->counted.count; i++)
        join_columns_add(columns, folder->counted.entries[i].key);
}

void join_columns_destroy(struct join_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        free(columns->items[i].companions);
    free(columns->items);
    string_map_destroy(&columns->by_key);
}

size_t join_columns_add_accumulator(struct join_columns *columns, const char *level_counter)
{
    OWNED char *key = format_string(ACCUMULATOR_COLUMN " %s", level_counter);
    size_t index = join_columns_add(columns, key);
    columns->items[index].name = ACCUMULATOR_COLUMN;
    columns->items[index].level_counter = columns->by_key.entries[index].key + strlen(ACCUMULATOR_COLUMN " ");
    return index;
}

void join_column_add_companion(struct join_column *accumulator, size_t column)
{
    for (size_t i = 0; i < accumulator->companion_count; i++)
        if (accumulator->companions[i] == column)
            return;
    *APPEND(accumulator->companions, accumulator->companion_count) = column;
}

/* The hardware accumulates the counter before it, which a file with several names in the column. NULL for any other
 * column. That name becomes a file's, so it has to be a plain one. */
static const char *level_of_column(const struct table *table, size_t column, const struct process_file *file)
{
    const char *name = table_column_name(table, column), *level = NULL;
    if (strncmp(name, ACCUMULATOR_PREFIX, strlen(ACCUMULATOR_PREFIX)) == 0)
        level = name + strlen(ACCUMULATOR_PREFIX);
    else if (strcmp(name, ACCUMULATOR_COLUMN) == 0)
        level = *file->level_counter || column == 0 ? file->level_counter : table_column_name(table, column - 1);
    return level && fnmatch("SQ+([A-Za-z0-9_:])", level, FNM_EXTMATCH) == 0 ? level : NULL;
}

/* For each column of the table, the joined one, which is added if need be. The caller frees the result. */
static size_t *join_columns_map(struct join_columns *columns, const struct process_table *table)
{
    size_t count = table_column_count(table->table);
    size_t *map = allocate(count, sizeof *map);
    for (size_t i = 0; i < count; i++) {
        const char *level = level_of_column(table->table, i, table->file);
        map[i] = level ? join_columns_add_accumulator(columns, level)
                       : join_columns_add(columns, table_column_name(table->table, i));
    }
    bool has_all_passes = process_file_is_passless(table->process, table->file);
    for (size_t at = 0; at < count; at++) {
        struct join_column *accumulator = &columns->items[map[at]];
        for (size_t i = 0; i < count && accumulator->level_counter; i++)
            if (map[i] >= RECORD_FIELD_COUNT &&
                (!has_all_passes || i == at ||
                 column_belongs_with_level(columns->items[map[i]].name, accumulator->level_counter)))
                join_column_add_companion(accumulator, map[i]);
    }
    return map;
}

size_t join_columns_count_accumulators(const struct join_columns *columns, size_t *last)
{
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i].level_counter && columns->items[i].is_filled) {
            *last = i;
            count++;
        }
    }
    return count;
}

static bool is_process_header(const struct slice *cells, size_t count)
{
    bool is_known = slice_is(cells[0], field_name(FIELD_DISPATCH_ID));
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        is_known |= slice_is(cells[0], kind_specs[kind].name_column);
    return is_known && count > 1;
}

const struct table_options own_table_options = {.is_header = is_process_header,
                                                .header_hint = "it has lost its header",
                                                .is_own = true,
                                                .is_strict = true,
                                                .skip_bad_rows = true};

struct table *joined_table_open(const char *path, size_t places[RECORD_FIELD_COUNT])
{
    static const struct table_options options = {.is_header = is_process_header, .is_own = true, .skip_bad_rows = true};
    struct table *table = table_open(path, &options, NULL);
    for (enum field field = 0; table && field < RECORD_FIELD_COUNT; field++)
        places[field] = table_find_column(table, field_name(field));
    return table;
}

bool process_table_open(struct process_table *table, const struct process *process, const struct process_file *file,
                        struct join_columns *columns, struct problems *problems)
{
    OWNED char *path = path_join(process->path, file->name);
    *table = (struct process_table){
        .process = process, .file = file, .table = table_open(path, &own_table_options, problems)};
    if (!table->table)
        return false;
    table->map = join_columns_map(columns, table);
    for (enum field field = 0; field < RECORD_FIELD_COUNT; field++)
        table->places[field] = TABLE_NO_COLUMN;
    for (size_t i = 0; i < table_column_count(table->table); i++)
        if (table->map[i] < RECORD_FIELD_COUNT)
            table->places[table->map[i]] = i;
    return true;
}

void process_table_destroy(struct process_table *table)
{
    table_close(table->table);
    free(table->map);
    *table = (struct process_table){0};
}

enum table_status process_table_next(struct process_table *table)
{
    enum table_status status;
    while ((status = table_next(table->table)) == TABLE_ROW) {
        struct cell id;
        if (!slice_number(table_row(table->table)[0], DECIMAL_POINT, &id) && id.kind == CELL_COUNT) {
            table->dispatch_id = id.count;
            break;
        }
        table->rows_without_id++;
    }
    return status;
}

struct slice process_table_field(const struct process_table *table, enum field field)
{
    size_t column = table->places[field];
    return column == TABLE_NO_COLUMN ? slice_of("") : table_row(table->table)[column];
}

uint64_t process_table_count(const struct process_table *table, enum field field)
{
    return slice_count(process_table_field(table, field), 0);
}

unsigned process_table_flags(const struct process_table *table)
{
    struct slice cell = process_table_field(table, FIELD_FLAGS);
    OWNED char *words = cell.length > 0 ? slice_copy(cell) : NULL;
    return words ? flags_parse(words) : 0;
}

bool process_table_is_doubted(const struct process_table *table)
{
    return process_table_flags(table) & (FLAG_OTHER_TOOL | FLAGS_WITH_UNMEASURED);
}

bool process_table_was_counted(const struct process_table *table)
{
    if (process_table_field(table, FIELD_FLAGS).length == 0)
        return true;
    /* A flag that casts no doubt on single counts costs all of the GPU's cells, or none. */
    for (size_t i = 0; i < table_column_count(table->table); i++)
        if (table_row(table->table)[i].length > 0 && table->map[i] >= RECORD_FIELD_COUNT &&
            !request_names_papi(table_column_name(table->table, i)))
            return !process_table_is_doubted(table);
    return false;
}

struct row_place process_table_place(const struct process_table *table)
{
    return (struct row_place){table->dispatch_id, table->file - table->process->files, table_place(table->table)};
}

static int compare_places(const void *left, const void *right)
{
    const struct row_place *a = left, *b = right;
    return (a->dispatch_id > b->dispatch_id) - (a->dispatch_id < b->dispatch_id);
}

void row_places_sort(struct row_place *places, size_t count)
{
    if (count > 1)
        qsort(places, count, sizeof *places, compare_places);
}

struct file_cursor {
    struct process_table in_order;
    struct process_table revisited; /* opened when first needed */
    uint64_t rows_read;
    uint64_t greatest_id;
    bool has_row;
};

struct process_rows {
    const struct process *process;
    struct join_columns *columns;
    struct problems *problems;
    struct file_cursor *cursors;
    struct file_cursor *given; /* whose row the caller still looks at */
    struct row_place *late;
    size_t late_count, next_late;
};

static enum table_status file_changed(const struct process_rows *rows, const struct process_file *file)
{
    problems_add(rows->problems, PROBLEM_MISTAKE, NULL, "%s/%s changed while it was read; try again",
                 rows->process->path, file->name);
    return TABLE_FAILED;
}

/* Moves to the next row that is not late, and keeps the places of those passed if `keep_late`. */
static bool advance(struct process_rows *rows, struct file_cursor *cursor, bool keep_late)
{
    struct process_table *table = &cursor->in_order;
    cursor->has_row = false;
    while (!cursor->has_row && cursor->rows_read < table->file->rows) {
        if (process_table_next(table) != TABLE_ROW) {
            file_changed(rows, table->file);
            return false;
        }
        cursor->rows_read++;
        uint64_t id = table->dispatch_id;
        bool is_late = id < cursor->greatest_id;
        bool is_wanted = !rows->process->is_cut || (id >= rows->process->first_id && id <= rows->process->last_id);
        cursor->greatest_id = is_late ? cursor->greatest_id : id;
        cursor->has_row = is_wanted && !is_late;
        if (is_wanted && is_late && keep_late)
            *APPEND(rows->late, rows->late_count) = process_table_place(table);
    }
    return true;
}

static bool rewind_cursor(struct process_rows *rows, struct file_cursor *cursor, const struct file_mark *start,
                          bool keep_late)
{
    cursor->rows_read = 0;
    cursor->greatest_id = start->greatest_id_before;
    return table_seek(cursor->in_order.table, start->place) && advance(rows, cursor, keep_late);
}

static bool open_cursor(struct process_rows *rows, struct file_cursor *cursor, const struct process_file *file)
{
    bool is_cut = rows->process->is_cut;
    if (!process_table_open(&cursor->in_order, rows->process, file, rows->columns, rows->problems) ||
        !(is_cut ? rewind_cursor(rows, cursor, file->marks, true) : advance(rows, cursor, false)))
        return false;
    if (file->is_sorted)
        return true;
    struct file_mark start = is_cut ? *file->marks : (struct file_mark){.place = table_place(cursor->in_order.table)};
    while (cursor->has_row)
        if (!advance(rows, cursor, true))
            return false;
    return rewind_cursor(rows, cursor, &start, false);
}

struct process_rows *process_rows_open(const struct process *process, struct join_columns *columns,
                                       struct problems *problems)
{
    struct process_rows *rows = allocate(1, sizeof *rows);
    *rows = (struct process_rows){.process = process, .columns = columns, .problems = problems};
    rows->cursors = allocate(process->file_count, sizeof *rows->cursors);
    for (size_t i = 0; i < process->file_count; i++) {
        if (process->files[i].rows > 0 && !open_cursor(rows, &rows->cursors[i], &process->files[i])) {
            process_rows_close(rows);
            return NULL;
        }
    }
    row_places_sort(rows->late, rows->late_count);
    return rows;
}

void process_rows_close(struct process_rows *rows)
{
    if (!rows)
        return;
    for (size_t i = 0; i < rows->process->file_count; i++) {
        process_table_destroy(&rows->cursors[i].in_order);
        process_table_destroy(&rows->cursors[i].revisited);
    }
    free(rows->cursors);
    free(rows->late);
    free(rows);
}

enum table_status process_rows_revisit(struct process_rows *rows, struct row_place place,
                                       const struct process_table **row)
{
    struct process_table *table = &rows->cursors[place.file].revisited;
    const struct process_file *file = &rows->process->files[place.file];
    if (!table->table && !process_table_open(table, rows->process, file, rows->columns, rows->problems))
        return TABLE_FAILED;
    if (!table_seek(table->table, place.place) || process_table_next(table) != TABLE_ROW ||
        table->dispatch_id != place.dispatch_id)
        return file_changed(rows, file);
    *row = table;
    return TABLE_ROW;
}

enum table_status process_rows_next(struct process_rows *rows, const struct process_table **row)
{
    if (rows->given && !advance(rows, rows->given, false))
        return TABLE_FAILED;
    rows->given = NULL;

    struct file_cursor *first = NULL;
    for (size_t i = 0; i < rows->process->file_count; i++) {
        struct file_cursor *cursor = &rows->cursors[i];
        if (cursor->has_row && (!first || cursor->in_order.dispatch_id < first->in_order.dispatch_id))
            first = cursor;
    }
    if (rows->next_late < rows->late_count &&
        (!first || rows->late[rows->next_late].dispatch_id < first->in_order.dispatch_id))
        return process_rows_revisit(rows, rows->late[rows->next_late++], row);
    if (!first)
        return TABLE_END;
    rows->given = first;
    *row = &first->in_order;
    return TABLE_ROW;
}
