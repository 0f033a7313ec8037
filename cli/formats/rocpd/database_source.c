#include "cli/formats/rocpd/database_source.h"

#include "cli/formats/demangle.h"
#include "cli/formats/member_reader.h"
#include "cli/formats/rocpd/json_tables.h"
#include "cli/formats/rocpd/sdk_terms.h"
#include "common/memory.h"

struct instance_sum {
    long double sum;
    bool is_unknown;
};

/* SQL's total_of(value, extdata). SQLite's own sum would round a count, and pass over an instance without a value. */
static void add_instance(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct instance_sum total, *kept = sqlite3_aggregate_context(context, sizeof total);
    struct cell value = database_cell(arguments[0]);
    const char *extdata = (const char *)sqlite3_value_text(arguments[count - 1]);
    json_auto_t *own = extdata ? own_member_of(extdata) : NULL;
    const char *exact = json_string_value(json_object_get(own, EXACT_COUNT_KEY));
    if (exact && parse_decimal(exact, &value.count))
        value.kind = CELL_COUNT;
    if (!kept)
        return;
    /* SQLite does not align its memory for a long double. */
    memcpy(&total, kept, sizeof total);
    total.is_unknown |= value.kind == CELL_EMPTY;
    total.sum += value.kind == CELL_EMPTY ? 0 : cell_value(&value);
    memcpy(kept, &total, sizeof total);
}

static void give_total(sqlite3_context *context)
{
    struct instance_sum total = {.is_unknown = true};
    const void *kept = sqlite3_aggregate_context(context, 0);
    if (kept)
        memcpy(&total, kept, sizeof total);
    struct cell cell = total.is_unknown ? (struct cell){0} : exact_cell(total.sum);
    sqlite3_result_blob(context, &cell, sizeof cell, SQLITE_TRANSIENT);
}

/* SQL's column_of(name). */
static void find_column(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const struct record_buffer *buffer = sqlite3_user_data(context);
    const char *text = (const char *)sqlite3_value_text(arguments[count - 1]);
    struct slice name = record_buffer_column_name(buffer, slice_of(text ? text : ""));
    const struct string_map_entry *entry = string_map_find(&buffer->column_names, name.text, name.length);
    if (entry)
        sqlite3_result_int64(context, entry - buffer->column_names.entries);
}

/* No index leads from a dispatch to its counts, and none can be added to the file. This comes before any rows are read,
 * since a new table aborts the queries that are under way. */
static bool create_totals(struct database_source *reader)
{
    struct database *database = &reader->database;
    sqlite3_create_function(database->handle, "column_of", 1, SQLITE_UTF8, reader->buffer, find_column, NULL, NULL);
    sqlite3_create_function(database->handle, "total_of", 2, SQLITE_UTF8, NULL, NULL, add_instance, give_total);
    database_run(database, NULL,
                 "CREATE TEMP TABLE totals (scope, item, place, total, PRIMARY KEY (item, scope, place))"
                 " WITHOUT ROWID");
    reader->counts = database_prepare(
        database, NULL, "SELECT place, total FROM temp.totals WHERE scope = coalesce(?, '') AND item = ?");
    return !database->has_failed;
}

static void sum_up_counts(struct database_source *reader, const struct database_part *part)
{
    struct database *database = &reader->database;
    OWNED char *fill = format_string("INSERT OR IGNORE INTO temp.totals SELECT coalesce(scope, ''), item,"
                                     " column_of(name), total_of(value, extdata) FROM (%s) GROUP BY 2, 1, 3",
                                     part->layout->counts);
    database_run(database, NULL, "DELETE FROM temp.totals");
    database_run(database, &part->names, fill);
}

static void advance(struct database_source *reader, struct row_cursor *cursor)
{
    if (database_step(&reader->database, cursor->rows))
        return;
    sqlite3_finalize(cursor->rows);
    cursor->rows = NULL;
}

static void enter_part(struct database_source *reader)
{
    const struct database_part *part = &reader->parts[reader->part];
    unsigned wanted = reader->buffer->wanted_kinds ? reader->buffer->wanted_kinds : KERNELS_ALONE;
    reader->database.steps = 0;
    if (reader->counts && wanted & KERNELS_ALONE)
        sum_up_counts(reader, part);
    for (size_t query = 0; query < QUERY_COUNT; query++) {
        const struct surveyed_query *surveyed = &reader->queries[reader->part][query];
        struct row_cursor *cursor = &reader->cursors[query];
        if (!(surveyed->kinds & wanted))
            continue;
        OWNED char *sql =
            format_string("%s%s", part->layout->records[query], surveyed->is_unordered ? " ORDER BY 1, 7" : "");
        cursor->rows = database_prepare(&reader->database, &part->names, sql);
        enum record_kind kind = query == QUERY_KERNELS  ? RECORD_KERNEL
                                : query == QUERY_COPIES ? RECORD_COPY
                                                        : RECORD_HOST_CALL;
        for (int i = ROW_FIRST_NUMBER; i < sqlite3_column_count(cursor->rows); i++)
            cursor->fields[i] = field_of_kind_column(kind, sqlite3_column_name(cursor->rows, i));
        advance(reader, cursor);
    }
}

/* The query whose row is of the earliest process, or QUERY_COUNT. */
static size_t next_query(const struct database_source *reader)
{
    size_t best = QUERY_COUNT;
    int64_t earliest = INT64_MAX;
    for (size_t query = 0; query < QUERY_COUNT; query++) {
        sqlite3_stmt *rows = reader->cursors[query].rows;
        if (rows && sqlite3_column_int64(rows, ROW_OWNER) < earliest) {
            earliest = sqlite3_column_int64(rows, ROW_OWNER);
            best = query;
        }
    }
    return best;
}

static struct cell product_of(const struct cell *extents)
{
    uint64_t product;
    for (size_t i = 0; i < 3; i++)
        if (extents[i].kind == CELL_EMPTY)
            return extents[i];
    bool overflows = __builtin_mul_overflow(extents[0].count, extents[1].count, &product) ||
                     __builtin_mul_overflow(product, extents[2].count, &product);
    return overflows ? (struct cell){0} : count_cell(product);
}

static void read_numbers(struct database_source *reader, const struct row_cursor *cursor)
{
    struct record *record = &reader->buffer->record;
    struct cell *numbers = record->numbers;
    for (int i = ROW_FIRST_NUMBER, count = sqlite3_column_count(cursor->rows); i < count; i++) {
        struct cell number = database_cell(sqlite3_column_value(cursor->rows, i));
        if (number.kind == CELL_COUNT)
            numbers[cursor->fields[i]] = number;
    }
    if (record->kind != RECORD_KERNEL)
        return;
    numbers[FIELD_GRID_SIZE] = product_of(&numbers[FIELD_GRID_X]);
    numbers[FIELD_WORKGROUP_SIZE] = product_of(&numbers[FIELD_WORKGROUP_X]);
    numbers[FIELD_LDS] = sdk_lds_allocated(numbers[FIELD_LDS]);
    for (enum field field = 0; reader->is_export && field < NUMBER_FIELD_COUNT; field++)
        if (!reader->source.has_field[field])
            numbers[field] = (struct cell){0};
}

static void read_counts(struct database_source *reader, sqlite3_stmt *rows)
{
    sqlite3_bind_value(reader->counts, 1, sqlite3_column_value(rows, ROW_SCOPE));
    sqlite3_bind_value(reader->counts, 2, sqlite3_column_value(rows, ROW_ITEM));
    while (database_step(&reader->database, reader->counts))
        memcpy(&reader->buffer->columns[sqlite3_column_int64(reader->counts, 0)],
               sqlite3_column_blob(reader->counts, 1), sizeof(struct cell));
    sqlite3_reset(reader->counts);
}

static const char *readable_kernel(struct database_source *reader, const char *name)
{
    if (!is_mangled(name))
        return name;
    bool is_new;
    struct slice bare = bare_kernel_name(slice_of(name));
    struct string_map_entry *entry = string_map_insert(&reader->demangled, bare.text, bare.length, &is_new);
    if (is_new) {
        OWNED char *readable = demangle(entry->key);
        entry->pointer = (void *)store_string(&reader->buffer->store, readable);
    }
    return entry->pointer;
}

/* A range's row is called after the function of roctx, and its event has the text. */
static bool read_name(struct database_source *reader, sqlite3_stmt *rows)
{
    enum record_kind kind = reader->buffer->record.kind;
    const char *name = database_text(rows, ROW_NAME);
    json_auto_t *event = kind == RECORD_RANGE ? json_loads(database_text(rows, ROW_EVENT_EXTDATA), 0, NULL) : NULL;
    const char *message = json_string_value(json_object_get(event, "message"));
    name = message ? message : kind == RECORD_KERNEL ? readable_kernel(reader, name) : name;
    return record_buffer_set_text(reader->buffer, FIELD_KERNEL, slice_of(name));
}

static bool read_record(struct database_source *reader, const struct row_cursor *cursor, enum record_kind kind)
{
    struct record_buffer *buffer = reader->buffer;
    struct record *record = &buffer->record;
    const struct own_process *owner = &reader->original->owners[sqlite3_column_int64(cursor->rows, ROW_OWNER)];
    if (owner->place >= reader->source.process_count)
        return database_refuse(&reader->database, "changed while it was read; try again");
    reader->source.process = owner->place;
    record_buffer_begin(buffer, kind);
    record->numbers[FIELD_PID] = owner->pid;
    record->numbers[FIELD_RANK] = owner->rank;
    record->host = owner->host;
    record->run = owner->run;
    read_numbers(reader, cursor);
    json_auto_t *own = own_member_of(database_text(cursor->rows, ROW_EXTDATA));
    if (!read_name(reader, cursor->rows) || !own_read_record(own, buffer, &reader->own_fields))
        return database_refuse(&reader->database, "has more than %d MiB of distinct names", RECORD_NAMES_MIB_LIMIT);
    record_buffer_set_times(buffer, record->numbers[FIELD_START_NS], record->numbers[FIELD_END_NS]);
    if (reader->counts && (kind == RECORD_KERNEL || kind == RECORD_HOST_CALL))
        read_counts(reader, cursor->rows);
    return !reader->database.has_failed;
}

static bool is_wanted(const struct database_source *reader, enum record_kind kind, sqlite3_stmt *rows)
{
    return KIND_BIT(kind) & (reader->buffer->wanted_kinds ? reader->buffer->wanted_kinds : KERNELS_ALONE) &&
           !(kind == RECORD_RANGE && strcmp(database_text(rows, ROW_NAME), "roctxGetThreadId") == 0);
}

enum results_status database_source_next(struct record_source *source)
{
    struct database_source *reader = (struct database_source *)source;
    while (reader->part < reader->part_count && !reader->database.has_failed) {
        reader->original->asked_part = reader->part;
        if (!reader->is_in_part)
            enter_part(reader);
        size_t query = next_query(reader);
        reader->is_in_part = query < QUERY_COUNT;
        if (!reader->is_in_part) {
            reader->part++;
            continue;
        }
        struct row_cursor *cursor = &reader->cursors[query];
        enum record_kind kind = database_row_kind(reader, query, cursor->rows);
        bool is_read = is_wanted(reader, kind, cursor->rows) && read_record(reader, cursor, kind);
        advance(reader, cursor);
        if (is_read)
            return RESULTS_RECORD;
    }
    return reader->database.has_failed ? RESULTS_FAILED : RESULTS_END;
}

static struct database_source *create_reader(const struct format_input *input)
{
    struct database_source *reader = allocate(1, sizeof *reader);
    reader->source.format = input->format;
    reader->buffer = input->buffer;
    reader->original = reader;
    return reader;
}

static struct record_source *finish_opening(struct database_source *reader, bool has_parts)
{
    if (has_parts && database_survey(reader) && (!reader->has_counts || create_totals(reader)))
        return &reader->source;
    database_source_close(&reader->source);
    return NULL;
}

struct record_source *rocpd_open(struct format_input *input)
{
    struct database_source *reader = create_reader(input);
    return finish_opening(reader, database_open(&reader->database, &input->window, input->problems) &&
                                      database_find_parts(&reader->database, &reader->parts, &reader->part_count));
}

struct record_source *rocprofv3_json_open(struct format_input *input)
{
    struct database_source *reader = create_reader(input);
    *APPEND(reader->parts, reader->part_count) = (struct database_part){&json_layout, {.prefix = "", .suffix = ""}};
    return finish_opening(reader, database_open_scratch(&reader->database, input->window.path, input->problems) &&
                                      json_tables_load(&reader->database, &input->window));
}

struct record_source *database_source_open_twin(struct record_source *source, struct record_buffer *buffer)
{
    struct database_source *original = (struct database_source *)source;
    struct database_source *twin = allocate(1, sizeof *twin);
    *twin = (struct database_source){*source,
                                     buffer,
                                     original->database,
                                     original->parts,
                                     original->part_count,
                                     .queries = original->queries,
                                     .is_export = original->is_export,
                                     .original = original};
    twin->database.problems = NULL;
    return &twin->source;
}

void database_source_close(struct record_source *source)
{
    OWNED struct database_source *reader = (struct database_source *)source;
    for (size_t query = 0; query < QUERY_COUNT; query++)
        sqlite3_finalize(reader->cursors[query].rows);
    string_map_destroy(&reader->categories);
    string_map_destroy(&reader->demangled);
    string_map_destroy(&reader->own_fields);
    if (reader->original != reader)
        return;
    database_close(&reader->database);
    gaps_destroy(&source->missing);
    string_map_destroy(&reader->owner_keys);
    text_destroy(&reader->key);
    free(reader->parts);
    free(reader->queries);
    free(reader->owners);
}
