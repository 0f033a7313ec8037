/* rocpd, the SQLite database that rocprofv3 writes unless it is told otherwise. All processes share one set of tables.
 */
#include "cli/files/scratch.h"
#include "cli/formats/rocpd/database_source.h"
#include "cli/formats/rocpd/schema.h"
#include "cli/formats/rocpd/sdk_terms.h"
#include "cli/formats/rocpd/spool.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* clang-format off */
enum row_type {
    ADD_METADATA, ADD_STRING, ADD_NODE, ADD_PROCESS, ADD_THREAD, ADD_AGENT, ADD_QUEUE, ADD_STREAM, ADD_PMC,
    ADD_CODE_OBJECT, ADD_SYMBOL, ADD_EVENT, ADD_COUNT, ADD_REGION, ADD_DISPATCH, ADD_COPY, ROW_TYPE_COUNT
};

/* Values are given in this order. */
static const char *const row_types[ROW_TYPE_COUNT][2] = {
    [ADD_METADATA] = {"metadata", "tag, value"},
    [ADD_STRING] = {"string", "string"},
    [ADD_NODE] = {"info_node", "hash, machine_id, hostname, system_name"},
    [ADD_PROCESS] = {"info_process", "id, nid, pid, ppid, init, fini, start, end, command, environment, extdata"},
    [ADD_THREAD] = {"info_thread", "nid, pid, tid"},
    [ADD_AGENT] = {"info_agent", "nid, pid, type, absolute_index, logical_index, type_index, name, model_name,"
                                 " vendor_name, product_name, user_name, extdata"},
    [ADD_QUEUE] = {"info_queue", "nid, pid, id, name"},
    [ADD_STREAM] = {"info_stream", "nid, pid, id, name"},
    [ADD_PMC] = {"info_pmc", "nid, pid, agent_id, name, symbol, target_arch, component, value_type"},
    [ADD_CODE_OBJECT] = {"info_code_object", "nid, pid, agent_id, uri"},
    [ADD_SYMBOL] = {"info_kernel_symbol", "nid, pid, code_object_id, kernel_name, display_name, group_segment_size,"
                                          " private_segment_size, arch_vgpr_count, accum_vgpr_count, sgpr_count, extdata"},
    [ADD_EVENT] = {"event", "category_id, stack_id, parent_stack_id, correlation_id, extdata"},
    [ADD_COUNT] = {"pmc_event", "event_id, pmc_id, value, extdata"},
    [ADD_REGION] = {"region", "nid, pid, tid, start, end, event_id, name_id, extdata"},
    [ADD_DISPATCH] = {"kernel_dispatch", "nid, pid, tid, start, end, event_id, agent_id, kernel_id, dispatch_id,"
                                         " queue_id, stream_id, region_name_id, group_segment_size, private_segment_size,"
                                         " grid_size_x, grid_size_y, grid_size_z, workgroup_size_x, workgroup_size_y,"
                                         " workgroup_size_z, extdata"},
    [ADD_COPY] = {"memory_copy", "nid, pid, tid, start, end, event_id, name_id, src_agent_id, dst_agent_id, size,"
                                 " stream_id, region_name_id, extdata"},
};
/* clang-format on */

/* An id is the process's own number of the thing if that is free, since AMD's tools show ids. Others lie above. */
static const uint64_t first_spare_id = 1ULL << 30;

struct database_writer {
    struct record_sink *sink;
    sqlite3 *handle;
    int file;
    char *failure;
    char *suffix;
    struct {
        sqlite3_stmt *insert;
        int given;
    } rows[ROW_TYPE_COUNT];
    struct string_map strings, nodes, taken_ids;
    uint64_t spare_ids, symbol_count;
    struct text json;

    /* Of the current process. */
    struct written_process process;
    uint64_t node, id;
    struct sdk_agents agents;
    struct string_map known; /* by a row type and what tells its rows apart, their ids */
    uint64_t *counter_ids;   /* by column, or 0 */

    struct record stated;
};

static void check(struct database_writer *writer, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !writer->failure)
        writer->failure = copy_string(sqlite3_errmsg(writer->handle));
}

static void give_number(struct database_writer *writer, enum row_type type, uint64_t number)
{
    sqlite3_bind_int64(writer->rows[type].insert, ++writer->rows[type].given, (int64_t)number);
}

/* Python's sqlite3, which AMD's tools use, fails on a text that is no UTF-8. */
static void give_text(struct database_writer *writer, enum row_type type, const char *text)
{
    SCOPED(text) mended = {0};
    for (const char *at = text; *at;) {
        size_t length = utf8_length(at);
        if (length == 0) {
            text_append_bytes(&mended, text, at - text);
            text_append(&mended, "\ufffd");
            text = at + 1;
        }
        at += length > 0 ? length : 1;
    }
    if (mended.length > 0) {
        text_append(&mended, text);
        text = text_string(&mended);
    }
    sqlite3_bind_text(writer->rows[type].insert, ++writer->rows[type].given, text, -1, SQLITE_TRANSIENT);
}

static void give_process(struct database_writer *writer, enum row_type type)
{
    give_number(writer, type, writer->node);
    give_number(writer, type, writer->id);
}

static struct json_writer begin_object(struct database_writer *writer)
{
    struct json_writer json = {.out = &writer->json};
    writer->json.length = 0;
    json_put_object(&json, NULL);
    return json;
}

/* Without the line end: to AMD's tools, an event's object of more than two characters holds a message. */
static void give_json(struct database_writer *writer, enum row_type type)
{
    writer->json.length -= strlen("\n");
    give_text(writer, type, text_string(&writer->json));
}

static void give_object(struct database_writer *writer, enum row_type type, const char *key, const char *value)
{
    struct json_writer json = begin_object(writer);
    if (value)
        json_put_string(&json, key, value);
    json_put_end(&json);
    give_json(writer, type);
}

/* Returns its id. */
static uint64_t add_row(struct database_writer *writer, enum row_type type)
{
    writer->rows[type].given = 0;
    if (writer->failure)
        return 0;
    check(writer, sqlite3_step(writer->rows[type].insert));
    sqlite3_reset(writer->rows[type].insert);
    return sqlite3_last_insert_rowid(writer->handle);
}

static uint64_t string_id(struct database_writer *writer, const char *string)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&writer->strings, string, strlen(string), &is_new);
    if (is_new) {
        give_text(writer, ADD_STRING, string);
        entry->number = add_row(writer, ADD_STRING);
    }
    return entry->number;
}

/* Where the process's row of that type and number has its id, until the next call. */
static uint64_t *known_id(struct database_writer *writer, enum row_type type, uint64_t number, bool *is_new)
{
    const uint64_t key[] = {type, number};
    return &string_map_insert(&writer->known, key, sizeof key, is_new)->number;
}

static uint64_t take_id(struct database_writer *writer, enum row_type type, uint64_t wanted)
{
    bool is_free = false;
    const uint64_t key[] = {type, wanted};
    if (wanted < first_spare_id)
        string_map_insert(&writer->taken_ids, key, sizeof key, &is_free);
    return is_free ? wanted : first_spare_id + writer->spare_ids++;
}

static uint64_t thread_id(struct database_writer *writer, const struct record *record)
{
    bool is_new;
    uint64_t tid = own_state(&writer->stated, record, FIELD_TID), *id = known_id(writer, ADD_THREAD, tid, &is_new);
    if (is_new) {
        give_process(writer, ADD_THREAD);
        give_number(writer, ADD_THREAD, tid);
        *id = add_row(writer, ADD_THREAD);
    }
    return *id;
}

/* Of a queue or a stream. */
static uint64_t lane_id(struct database_writer *writer, const struct record *record, enum field field)
{
    bool is_new;
    enum row_type type = field == FIELD_QUEUE_ID ? ADD_QUEUE : ADD_STREAM;
    uint64_t number = own_state(&writer->stated, record, field), *id = known_id(writer, type, number, &is_new);
    if (is_new) {
        OWNED char *name = format_string("%s %" PRIu64, type == ADD_QUEUE ? "Queue" : "Stream", number);
        give_process(writer, type);
        give_number(writer, type, *id = take_id(writer, type, number));
        give_text(writer, type, name);
        add_row(writer, type);
    }
    writer->stated.numbers[field] = count_cell(*id);
    return *id;
}

static uint64_t agent_id(struct database_writer *writer, const struct record *record, enum field field)
{
    bool is_new;
    size_t place = sdk_agent_of(&writer->agents, writer->process.described, record, field, &writer->stated);
    uint64_t *id = known_id(writer, ADD_AGENT, place, &is_new);
    if (!is_new)
        return *id;
    const struct sdk_agent *agent = &writer->agents.items[place];
    const char *product = agent->gpu.model.product;
    const char *names[] = {sdk_agent_name(agent), "", agent->is_gpu ? "AMD" : "CPU", product, product};
    give_process(writer, ADD_AGENT);
    give_text(writer, ADD_AGENT, agent->is_gpu ? "GPU" : "CPU");
    give_number(writer, ADD_AGENT, agent->gpu.id);
    give_number(writer, ADD_AGENT, agent->gpu.id);
    give_number(writer, ADD_AGENT, agent->gpu.index);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        give_text(writer, ADD_AGENT, names[i]);
    writer->json.length = 0;
    sdk_put_agent(&(struct json_writer){.out = &writer->json}, agent, place + 1);
    give_json(writer, ADD_AGENT);
    return *id = add_row(writer, ADD_AGENT);
}

/* A symbol must have one, though pmctap does not record which. */
static uint64_t code_object_id(struct database_writer *writer, uint64_t agent)
{
    bool is_new;
    uint64_t *id = known_id(writer, ADD_CODE_OBJECT, agent, &is_new);
    if (is_new) {
        give_process(writer, ADD_CODE_OBJECT);
        give_number(writer, ADD_CODE_OBJECT, agent);
        give_text(writer, ADD_CODE_OBJECT, "");
        *id = add_row(writer, ADD_CODE_OBJECT);
    }
    return *id;
}

static uint64_t symbol_id(struct database_writer *writer, const struct record *record, uint64_t agent)
{
    bool is_new;
    uint64_t code_object = code_object_id(writer, agent);
    struct sdk_symbol symbol = sdk_symbol_of(record, code_object, &writer->stated);
    uint64_t *id = &string_map_insert(&writer->known, &symbol, sizeof symbol, &is_new)->number;
    if (!is_new)
        return *id;
    give_process(writer, ADD_SYMBOL);
    give_number(writer, ADD_SYMBOL, code_object);
    give_text(writer, ADD_SYMBOL, record->kernel);
    give_text(writer, ADD_SYMBOL, record->kernel);
    for (size_t i = 0; i < COUNT_OF(symbol.resources); i++)
        give_number(writer, ADD_SYMBOL, symbol.resources[i]);
    struct json_writer json = begin_object(writer);
    json_put_count(&json, "kernel_id", ++writer->symbol_count);
    sdk_put_symbol_names(&json, record->kernel);
    json_put_end(&json);
    give_json(writer, ADD_SYMBOL);
    return *id = add_row(writer, ADD_SYMBOL);
}

static uint64_t counter_id(struct database_writer *writer, const struct record *record, size_t column, uint64_t agent)
{
    if (writer->counter_ids[column] > 0)
        return writer->counter_ids[column];
    const char *name = writer->sink->description->columns[column];
    bool is_of_cpu = column_is_of_cpu(name);
    const char *words[] = {name, name, is_of_cpu ? "CPU" : "GPU", is_of_cpu ? "papi" : "rocm", "ABS"};
    /* A call has no GPU, and so the host stands at either end of it. */
    agent = agent > 0 ? agent : agent_id(writer, record, FIELD_SOURCE_GPU);
    give_process(writer, ADD_PMC);
    give_number(writer, ADD_PMC, agent);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        give_text(writer, ADD_PMC, words[i]);
    return writer->counter_ids[column] = add_row(writer, ADD_PMC);
}

static void add_counts(struct database_writer *writer, const struct record *record, uint64_t event, uint64_t agent)
{
    for (size_t i = 0; record->columns && i < writer->sink->description->column_count; i++) {
        const struct cell *cell = &record->columns[i];
        if (cell->kind == CELL_EMPTY)
            continue;
        double value = (double)cell_value(cell);
        OWNED char *exact =
            value == cell_value(cell) || cell->kind != CELL_COUNT
                ? NULL
                : format_string("{\"" OWN_MEMBER "\":{\"" EXACT_COUNT_KEY "\":\"%" PRIu64 "\"}}", cell->count);
        give_number(writer, ADD_COUNT, event);
        give_number(writer, ADD_COUNT, counter_id(writer, record, i, agent));
        sqlite3_bind_double(writer->rows[ADD_COUNT].insert, ++writer->rows[ADD_COUNT].given, value);
        give_text(writer, ADD_COUNT, exact ? exact : "{}");
        add_row(writer, ADD_COUNT);
    }
}

static uint64_t node_id(struct database_writer *writer, const char *host)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&writer->nodes, host, strlen(host), &is_new);
    if (is_new) {
        give_number(writer, ADD_NODE, entry->hash >> 1);
        give_text(writer, ADD_NODE, host);
        give_text(writer, ADD_NODE, host);
        give_text(writer, ADD_NODE, "Linux");
        entry->number = add_row(writer, ADD_NODE);
    }
    return entry->number;
}

/* Its row comes last, when its first and last time are known. */
static void finish_process(struct database_writer *writer)
{
    const struct written_process *process = &writer->process;
    const struct cell *rank = &process->common.numbers[FIELD_RANK];
    uint64_t first = process->first_ns, last = process->last_ns;
    const uint64_t numbers[] = {writer->id, writer->node, process->common.numbers[FIELD_PID].count, 0, first, last,
                                first,      last};
    OWNED char *digits = rank->kind == CELL_EMPTY ? NULL : format_string("%" PRIu64, rank->count);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        give_number(writer, ADD_PROCESS, numbers[i]);
    give_text(writer, ADD_PROCESS,
              process->described ? process->described->command : writer->sink->description->command);
    give_object(writer, ADD_PROCESS, "PMI_RANK", digits);
    struct json_writer json = begin_object(writer);
    own_put_process(&json, writer->sink->description, process);
    json_put_end(&json);
    give_json(writer, ADD_PROCESS);
    add_row(writer, ADD_PROCESS);
}

static void begin_process(struct database_writer *writer, const struct record *record)
{
    const struct results_description *description = writer->sink->description;
    if (writer->process.count > 0)
        finish_process(writer);
    written_process_begin(&writer->process, description, record);
    writer->node = node_id(writer, written_process_host(&writer->process));
    writer->id = take_id(writer, ADD_PROCESS, record->numbers[FIELD_PID].count);
    free(writer->agents.items);
    writer->agents = (struct sdk_agents){0};
    string_map_destroy(&writer->known);
    writer->known = (struct string_map){0};
    memset(writer->counter_ids, 0, description->column_count * sizeof *writer->counter_ids);
}

/* Gives what the rows of all kinds start with, and returns the event's id. */
static uint64_t begin_record(struct database_writer *writer, enum row_type type, const struct record *record)
{
    uint64_t correlation = own_state(&writer->stated, record, FIELD_CORRELATION_ID);
    give_number(writer, ADD_EVENT, string_id(writer, sdk_domains[sdk_domain_of(record)].category));
    give_number(writer, ADD_EVENT, correlation);
    give_number(writer, ADD_EVENT, type == ADD_REGION ? 0 : correlation);
    give_number(writer, ADD_EVENT, 0);
    give_object(writer, ADD_EVENT, "message", record->kind == RECORD_RANGE ? record->kernel : NULL);
    uint64_t event = add_row(writer, ADD_EVENT);

    own_state_times(&writer->stated, record, &writer->process);
    uint64_t start = writer->stated.numbers[FIELD_START_NS].count, end = writer->stated.numbers[FIELD_END_NS].count;
    give_process(writer, type);
    give_number(writer, type, thread_id(writer, record));
    give_number(writer, type, start);
    give_number(writer, type, end);
    give_number(writer, type, event);
    return event;
}

/* Returns its agent's id. */
static uint64_t give_dispatch(struct database_writer *writer, const struct record *record)
{
    uint64_t agent = agent_id(writer, record, FIELD_GPU_ID);
    give_number(writer, ADD_DISPATCH, agent);
    give_number(writer, ADD_DISPATCH, symbol_id(writer, record, agent));
    give_number(writer, ADD_DISPATCH, own_state(&writer->stated, record, FIELD_DISPATCH_ID));
    give_number(writer, ADD_DISPATCH, lane_id(writer, record, FIELD_QUEUE_ID));
    give_number(writer, ADD_DISPATCH, lane_id(writer, record, FIELD_STREAM_ID));
    /* With --kernel-rename, AMD's tools call a kernel by this. */
    give_number(writer, ADD_DISPATCH, string_id(writer, record->region));
    give_number(writer, ADD_DISPATCH, own_state(&writer->stated, record, FIELD_LDS));
    give_number(writer, ADD_DISPATCH, own_state(&writer->stated, record, FIELD_SCRATCH));
    writer->stated.numbers[FIELD_LDS] = sdk_lds_allocated(writer->stated.numbers[FIELD_LDS]);
    for (const enum field *field = FIELD_LIST(SHAPE_FIELDS); *field != FIELD_COUNT; field++)
        give_number(writer, ADD_DISPATCH, own_state_extent(&writer->stated, record, *field));
    return agent;
}

static void give_copy(struct database_writer *writer, const struct record *record)
{
    unsigned direction = sdk_direction_of(record);
    give_number(writer, ADD_COPY, string_id(writer, direction > 0 ? sdk_directions[direction] : record->kernel));
    give_number(writer, ADD_COPY, agent_id(writer, record, FIELD_SOURCE_GPU));
    give_number(writer, ADD_COPY, agent_id(writer, record, FIELD_DESTINATION_GPU));
    give_number(writer, ADD_COPY, own_state(&writer->stated, record, FIELD_BYTES));
    give_number(writer, ADD_COPY, lane_id(writer, record, FIELD_STREAM_ID));
    give_number(writer, ADD_COPY, string_id(writer, record->region));
}

static void put(void *state, const struct record *record)
{
    struct database_writer *writer = state;
    const struct results_description *description = writer->sink->description;
    if (!written_process_has(&writer->process, description, record))
        begin_process(writer, record);
    writer->stated = writer->process.common;
    enum row_type type = record->kind == RECORD_KERNEL ? ADD_DISPATCH
                         : record->kind == RECORD_COPY ? ADD_COPY
                                                       : ADD_REGION;
    uint64_t event = begin_record(writer, type, record), agent = 0;
    if (type == ADD_DISPATCH)
        agent = give_dispatch(writer, record);
    else if (type == ADD_COPY)
        give_copy(writer, record);
    else
        give_number(writer, type, string_id(writer, record->kernel));
    struct json_writer json = begin_object(writer);
    own_put_record(&json, description, record, &writer->stated);
    json_put_end(&json);
    give_json(writer, type);
    add_row(writer, type);
    if (record->kind == RECORD_KERNEL || record->kind == RECORD_HOST_CALL)
        add_counts(writer, record, event, agent);
}

static void prepare_insert(struct database_writer *writer, enum row_type type)
{
    SCOPED(text) sql = {0};
    text_format(&sql, "INSERT INTO rocpd_%s%s (%s) VALUES (?", row_types[type][0], writer->suffix, row_types[type][1]);
    for (const char *comma = row_types[type][1]; (comma = strchr(comma, ',')); comma++)
        text_append(&sql, ", ?");
    text_append(&sql, ")");
    check(writer, sqlite3_prepare_v2(writer->handle, text_string(&sql), -1, &writer->rows[type].insert, NULL));
}

static void create_tables(struct database_writer *writer)
{
    char one[RUN_ID_SIZE], other[RUN_ID_SIZE];
    fresh_run_id(one);
    fresh_run_id(other);
    OWNED char *guid = format_string("%.8s-%.4s-%.4s-%.4s-%s", one, one + 8, one + 12, other, other + 4);
    writer->suffix = format_string("_%s", guid);
    for (char *dash; (dash = strchr(writer->suffix, '-'));)
        *dash = '_';
    SCOPED(text) sql = {0};
    text_append(&sql, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN;");
    rocpd_append_schema(&sql, guid, writer->suffix);
    check(writer, sqlite3_exec(writer->handle, text_string(&sql), NULL, NULL, NULL));
    for (enum row_type type = 0; type < ROW_TYPE_COUNT; type++)
        prepare_insert(writer, type);
}

static bool end(void *state, bool has_all)
{
    OWNED struct database_writer *writer = state;
    if (has_all && writer->process.count > 0)
        finish_process(writer);
    if (has_all) {
        give_text(writer, ADD_METADATA, OWN_MEMBER);
        writer->json.length = 0;
        own_put_result(&(struct json_writer){.out = &writer->json}, NULL, writer->sink->description);
        give_json(writer, ADD_METADATA);
        add_row(writer, ADD_METADATA);
        check(writer, sqlite3_exec(writer->handle, "COMMIT", NULL, NULL, NULL));
    }
    if (has_all && !writer->failure && !sink_append_file(writer->sink, writer->file))
        writer->failure = copy_string(strerror(errno));
    OWNED char *failure = writer->failure;
    if (failure)
        sink_refuse_for_room(writer->sink, failure);
    for (enum row_type type = 0; type < ROW_TYPE_COUNT; type++)
        sqlite3_finalize(writer->rows[type].insert);
    sqlite3_close(writer->handle);
    if (writer->file >= 0)
        close(writer->file);
    string_map_destroy(&writer->strings);
    string_map_destroy(&writer->nodes);
    string_map_destroy(&writer->taken_ids);
    string_map_destroy(&writer->known);
    written_process_destroy(&writer->process);
    text_destroy(&writer->json);
    free(writer->agents.items);
    free(writer->counter_ids);
    free(writer->suffix);
    return has_all && !failure;
}

/* SQLite needs a file that it can seek in. It loses its name at once, so that no kill leaves it behind. */
static void *begin(struct record_sink *sink)
{
    OWNED char *folder = scratch_folder_create(scratch_place(), "pmctap-rocpd");
    if (!folder) {
        sink_refuse_for_room(sink, strerror(errno));
        return NULL;
    }
    OWNED char *path = path_join(folder, "export.db");
    struct database_writer *writer = allocate(1, sizeof *writer);
    writer->sink = sink;
    writer->counter_ids = allocate(sink->description->column_count, sizeof *writer->counter_ids);
    check(writer, sqlite3_open_v2(path, &writer->handle,
                                  SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none"));
    writer->file = open(path, O_RDONLY | O_CLOEXEC);
    create_tables(writer);
    scratch_folder_remove(folder);
    if (!writer->failure)
        return writer;
    end(writer, false);
    return NULL;
}

static bool recognise(struct format_input *input)
{
    return is_database(&input->window);
}

const struct format rocpd_format = {
    .title = "rocpd",
    .written_kinds = ALL_KINDS,
    .recognise = recognise,
    .open = rocpd_open,
    .open_twin = database_source_open_twin,
    .next = database_source_next,
    .close = database_source_close,
    .begin = begin,
    .put = put,
    .end = end,
};
