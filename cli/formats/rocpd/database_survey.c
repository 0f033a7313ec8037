/* What must be known of a database before its first record: processes, GPUs, kinds and counters. */
#include "cli/formats/member_reader.h"
#include "cli/formats/rocpd/database_source.h"
#include "cli/formats/rocpd/sdk_terms.h"
#include "common/job.h"
#include "common/memory.h"

enum { OWNER_LIMIT = 1 << 17, CATEGORY_LIMIT = 1024, GPU_LIMIT = 1024, CATEGORIES_SHOWN = 4 };

/* Until they go to the store. */
struct found_processes {
    struct process *items;
    size_t count;
    size_t whole_count; /* the first, which an export describes in full */
    struct own_result exported;
};

/* SQL's owner(guid, pid): the place in `owners`. */
static void find_owner(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct database_source *reader = sqlite3_user_data(context);
    struct cell pid = database_cell(arguments[count - 1]);
    const uint64_t numbers[] = {reader->asked_part, pid.kind == CELL_COUNT ? pid.count : UINT64_MAX};
    const char *guid = (const char *)sqlite3_value_text(arguments[0]);
    reader->key.length = 0;
    text_append_bytes(&reader->key, (const char *)numbers, sizeof numbers);
    text_append_bytes(&reader->key, guid, guid ? strnlen(guid, UINT8_MAX) : 0);
    bool is_new;
    const struct string_map_entry *entry =
        string_map_insert(&reader->owner_keys, reader->key.bytes, reader->key.length, &is_new);
    if (is_new)
        *APPEND(reader->owners, reader->owner_count) = (struct own_process){
            .place = RESULTS_NONE, .pid = pid.kind == CELL_COUNT ? pid : (struct cell){0}, .host = "", .run = ""};
    if (reader->owner_count > OWNER_LIMIT)
        sqlite3_result_error(context, "it has more processes than any job", -1);
    else
        sqlite3_result_int64(context, entry - reader->owner_keys.entries);
}

static sqlite3_stmt *query_part(struct database_source *reader, const char *sql)
{
    reader->database.steps = 0;
    reader->asked_part = reader->part;
    return database_prepare(&reader->database, &reader->parts[reader->part].names, sql);
}

/* Gives the owner a process if it has none. */
static struct process *process_of(struct database_source *reader, struct found_processes *found, size_t place)
{
    struct own_process *owner = &reader->owners[place];
    if (owner->place >= found->count) {
        owner->place = found->count;
        struct process *process = APPEND(found->items, found->count);
        *process = own_blank_process(&reader->buffer->store);
        process->pid =
            owner->pid.kind == CELL_COUNT && owner->pid.count <= INT64_MAX ? (int64_t)owner->pid.count : NOT_GIVEN;
        process->rank =
            owner->rank.kind == CELL_COUNT && owner->rank.count <= INT32_MAX ? (int64_t)owner->rank.count : NOT_GIVEN;
        process->host = store_string(&reader->buffer->store, owner->host);
        process->rocm_version = found->exported.rocm_version ? found->exported.rocm_version : process->rocm_version;
    }
    return &found->items[owner->place];
}

static void believe_export(struct database_source *reader, struct found_processes *found, const char *json)
{
    struct record_source *source = &reader->source;
    struct own_result *result = &found->exported;
    own_read_result(json, result, &reader->buffer->store);
    source->is_own = result->is_own && (source->is_own || reader->part == 0);
    reader->is_export = true;
    gaps_add_all(&source->missing, &result->missing);
    for (size_t i = 0; i < result->columns.count && i < TABLE_COLUMN_LIMIT; i++) {
        size_t known = reader->buffer->column_names.count;
        size_t column = record_buffer_column(reader->buffer, slice_of(result->columns.items[i]));
        uint64_t *is_blank = &reader->buffer->column_names.entries[column].number;
        *is_blank =
            (column == known || *is_blank) && string_list_find(&result->blank_columns, result->columns.items[i]) >= 0;
    }
    for (enum field field = 0; field < RECORD_FIELD_COUNT; field++)
        source->has_field[field] |= string_list_find(&result->fields, field_name(field)) >= 0;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        source->kinds |= string_list_find(&result->kinds, kind_specs[kind].key) >= 0 ? KIND_BIT(kind) : 0;
    for (size_t i = 0; i < result->process_count; i++)
        *APPEND(found->items, found->count) = result->processes[i];
    found->whole_count = found->count;
}

static const char *find_variable(const void *variables, const char *name)
{
    return json_string_value(json_object_get(variables, name));
}

static struct cell rank_in(const char *environment)
{
    json_auto_t *variables = json_loads(environment, 0, NULL);
    int rank = job_rank_in(&(struct job_environment){find_variable, variables});
    return rank == JOB_UNKNOWN ? (struct cell){0} : count_cell(rank);
}

/* The places that an export states count from `first`. */
static void read_processes(struct database_source *reader, struct found_processes *found, size_t first)
{
    struct string_map *store = &reader->buffer->store;
    sqlite3_stmt *rows = query_part(reader, reader->parts[reader->part].layout->processes);
    while (database_step(&reader->database, rows)) {
        size_t place = sqlite3_column_int64(rows, PROCESS_OWNER);
        struct own_process *owner = &reader->owners[place];
        json_auto_t *own = own_member_of(database_text(rows, PROCESS_EXTDATA));
        if (own) {
            *owner = own_read_process(own, store);
            owner->place = owner->place < found->exported.process_count ? first + owner->place : RESULTS_NONE;
        } else {
            struct cell pid = database_cell(sqlite3_column_value(rows, PROCESS_PID));
            owner->pid = pid.kind == CELL_COUNT ? pid : owner->pid;
            owner->rank = rank_in(database_text(rows, PROCESS_ENVIRONMENT));
            owner->host = store_string(store, database_text(rows, PROCESS_HOST));
            reader->source.has_field[FIELD_RANK] |= owner->rank.kind != CELL_EMPTY;
            reader->source.has_field[FIELD_HOST] |= *owner->host && strcmp(owner->host, reader->owners->host) != 0;
        }
        if (owner->place == RESULTS_NONE)
            process_of(reader, found, place)->command = store_string(store, database_text(rows, PROCESS_COMMAND));
    }
    sqlite3_finalize(rows);
}

static void read_gpus(struct database_source *reader, struct found_processes *found)
{
    sqlite3_stmt *rows = query_part(reader, reader->parts[reader->part].layout->gpus);
    while (database_step(&reader->database, rows)) {
        struct process *process = process_of(reader, found, sqlite3_column_int64(rows, AGENT_OWNER));
        size_t count = process->gpu_count;
        if ((size_t)(process - found->items) < found->whole_count || !*database_text(rows, AGENT_ARCH) ||
            count == GPU_LIMIT)
            continue;
        OWNED struct numbered_gpu *gpus = allocate(count + 1, sizeof *gpus);
        for (size_t i = 0; i < count; i++)
            gpus[i] = process->gpus[i];
        struct cell index = database_cell(sqlite3_column_value(rows, AGENT_INDEX));
        gpus[count].model = sdk_read_agent(database_text(rows, AGENT_JSON), database_text(rows, AGENT_ARCH),
                                           database_text(rows, AGENT_PRODUCT));
        gpus[count].id = sqlite3_column_int64(rows, AGENT_ID);
        gpus[count].index = (int64_t)(index.kind == CELL_COUNT && index.count < GPU_LIMIT ? index.count : count);
        gpus[count].pci = gpus[count].profiler_lock = "";
        gpus[count].used = true;
        process->gpus = store_bytes(&reader->buffer->store, gpus, ++process->gpu_count * sizeof *gpus);
    }
    sqlite3_finalize(rows);
}

enum record_kind database_row_kind(struct database_source *reader, size_t query, sqlite3_stmt *rows)
{
    if (query != QUERY_SPANS)
        return query == QUERY_KERNELS ? RECORD_KERNEL : RECORD_COPY;
    const char *category = database_text(rows, ROW_CATEGORY);
    size_t length = strnlen(category, UINT8_MAX);
    struct string_map_entry *entry = string_map_find(&reader->categories, category, length);
    if (!entry && reader->categories.count < CATEGORY_LIMIT) {
        entry = string_map_insert(&reader->categories, category, length, NULL);
        entry->number = sdk_kind_of_category(entry->key);
    }
    return entry ? entry->number : RECORD_KIND_COUNT;
}

/* A kernel's field is there if the first kernel has it, since a column that the file lacks is NULL. */
static void find_fields(struct database_source *reader)
{
    bool *has_field = reader->source.has_field;
    sqlite3_stmt *rows = query_part(reader, reader->parts[reader->part].layout->records[QUERY_KERNELS]);
    bool has_row = database_step(&reader->database, rows);
    for (int i = ROW_FIRST_NUMBER; i < sqlite3_column_count(rows); i++)
        has_field[field_of_column(sqlite3_column_name(rows, i))] |=
            !has_row || sqlite3_column_type(rows, i) != SQLITE_NULL;
    sqlite3_finalize(rows);
    has_field[FIELD_KERNEL] = has_field[FIELD_PID] = true;
    has_field[FIELD_GRID_SIZE] |= has_field[FIELD_GRID_X];
    has_field[FIELD_WORKGROUP_SIZE] |= has_field[FIELD_WORKGROUP_X];
}

static void survey_records(struct database_source *reader, size_t query)
{
    struct surveyed_query *found = &reader->queries[reader->part][query];
    OWNED char *sql =
        format_string("SELECT owner, category FROM (%s)", reader->parts[reader->part].layout->records[query]);
    sqlite3_stmt *rows = query_part(reader, sql);
    for (int64_t last = 0; database_step(&reader->database, rows); last = sqlite3_column_int64(rows, ROW_OWNER)) {
        found->is_unordered |= sqlite3_column_int64(rows, ROW_OWNER) < last;
        found->kinds |= KIND_BIT(database_row_kind(reader, query, rows)) & ALL_KINDS;
    }
    sqlite3_finalize(rows);
    reader->source.kinds |= found->kinds;
}

static void name_counters(struct database_source *reader)
{
    OWNED char *sql =
        format_string("SELECT DISTINCT name FROM (%s) WHERE name != ''", reader->parts[reader->part].layout->counts);
    sqlite3_stmt *rows = query_part(reader, sql);
    while (database_step(&reader->database, rows)) {
        const char *name = database_text(rows, 0);
        reader->has_counts = true;
        if (record_buffer_column(reader->buffer, (struct slice){name, strnlen(name, UINT16_MAX)}) >= TABLE_COLUMN_LIMIT)
            database_refuse(&reader->database, "has more than %d counters", TABLE_COLUMN_LIMIT);
    }
    sqlite3_finalize(rows);
}

static void survey_part(struct database_source *reader, struct found_processes *found)
{
    size_t first = found->count;
    found->exported = (struct own_result){0};
    sqlite3_stmt *result = query_part(reader, reader->parts[reader->part].layout->result);
    if (database_step(&reader->database, result))
        believe_export(reader, found, database_text(result, 0));
    else
        find_fields(reader);
    sqlite3_finalize(result);
    reader->source.is_own &= found->exported.is_own;
    read_processes(reader, found, first);
    read_gpus(reader, found);
    for (size_t query = 0; query < QUERY_COUNT; query++)
        survey_records(reader, query);
    name_counters(reader);
}

static void note_omissions(struct database_source *reader)
{
    const struct database *database = &reader->database;
    struct short_list others = {.limit = CATEGORIES_SHOWN};
    for (size_t i = 0; i < reader->categories.count; i++) {
        const struct string_map_entry *category = &reader->categories.entries[i];
        if (category->number == RECORD_KIND_COUNT)
            short_list_add(&others, category->length > 0 ? category->key : "no category");
    }
    OWNED char *names = short_list_release(&others);
    if (others.count > 0)
        problems_add(database->problems, PROBLEM_NOTE, NULL,
                     "%s: left out the records of %s; those of HIP, HSA, RCCL, MPI and roctx are read", database->path,
                     names);
    OWNED char *unfinished = format_string(
        "%s has a journal beside it, so its writer was killed or still runs; what that had not finished is missing",
        database->path);
    if (database->was_unfinished)
        gaps_add(&reader->source.missing, (struct gap){GAP_STORED, .names = unfinished});
}

bool database_survey(struct database_source *reader)
{
    struct record_source *source = &reader->source;
    struct found_processes found = {0};
    sqlite3_create_function(reader->database.handle, "owner", 2, SQLITE_UTF8, reader, find_owner, NULL, NULL);
    reader->queries = allocate(reader->part_count, sizeof *reader->queries);
    for (reader->part = 0; reader->part < reader->part_count; reader->part++)
        survey_part(reader, &found);
    reader->part = 0;
    for (size_t i = 0; i < reader->owner_count; i++)
        process_of(reader, &found, i);
    if (found.count > 0)
        source->processes = store_bytes(&reader->buffer->store, found.items, found.count * sizeof *found.items);
    source->process_count = found.count;
    source->kinds |= source->kinds == 0 ? KERNELS_ALONE : 0;
    free(found.items);
    note_omissions(reader);
    return !reader->database.has_failed;
}
