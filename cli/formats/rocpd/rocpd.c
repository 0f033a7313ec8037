/* rocpd, the SQLite database that rocprofv3 writes unless it is told otherwise. All processes share one set of tables.
 */
#include "cli/formats/rocpd/database_source.h"
#include "cli/formats/rocpd/new_database.h"
#include "cli/formats/rocpd/sdk_terms.h"
#include "common/memory.h"

#include <inttypes.h>

/* An id is the process's own number of the thing if that is free, since AMD's tools show ids. Others lie above. */
static const uint64_t first_spare_id = 1ULL << 30;

struct database_writer {
    struct record_sink *sink;
    struct new_database *database;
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

static void give_process(struct database_writer *writer, enum row_type type)
{
    row_give_number(writer->database, type, writer->node);
    row_give_number(writer->database, type, writer->id);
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
    row_give_text(writer->database, type, text_string(&writer->json));
}

static void give_object(struct database_writer *writer, enum row_type type, const char *key, const char *value)
{
    struct json_writer json = begin_object(writer);
    if (value)
        json_put_string(&json, key, value);
    json_put_end(&json);
    give_json(writer, type);
}

static uint64_t string_id(struct database_writer *writer, const char *string)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&writer->strings, string, strlen(string), &is_new);
    if (is_new) {
        row_give_text(writer->database, ADD_STRING, string);
        entry->number = row_add(writer->database, ADD_STRING);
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
        row_give_number(writer->database, ADD_THREAD, tid);
        *id = row_add(writer->database, ADD_THREAD);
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
        row_give_number(writer->database, type, *id = take_id(writer, type, number));
        row_give_text(writer->database, type, name);
        row_add(writer->database, type);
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
    row_give_text(writer->database, ADD_AGENT, agent->is_gpu ? "GPU" : "CPU");
    row_give_number(writer->database, ADD_AGENT, agent->gpu.id);
    row_give_number(writer->database, ADD_AGENT, agent->gpu.id);
    row_give_number(writer->database, ADD_AGENT, agent->gpu.index);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        row_give_text(writer->database, ADD_AGENT, names[i]);
    writer->json.length = 0;
    sdk_put_agent(&(struct json_writer){.out = &writer->json}, agent, place + 1, UNKNOWN_AS_ZERO);
    give_json(writer, ADD_AGENT);
    return *id = row_add(writer->database, ADD_AGENT);
}

/* A symbol must have one, though pmctap does not record which. */
static uint64_t code_object_id(struct database_writer *writer, uint64_t agent)
{
    bool is_new;
    uint64_t *id = known_id(writer, ADD_CODE_OBJECT, agent, &is_new);
    if (is_new) {
        give_process(writer, ADD_CODE_OBJECT);
        row_give_number(writer->database, ADD_CODE_OBJECT, agent);
        row_give_text(writer->database, ADD_CODE_OBJECT, "");
        *id = row_add(writer->database, ADD_CODE_OBJECT);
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
    row_give_number(writer->database, ADD_SYMBOL, code_object);
    row_give_text(writer->database, ADD_SYMBOL, record->kernel);
    row_give_text(writer->database, ADD_SYMBOL, record->kernel);
    for (size_t i = 0; i < COUNT_OF(symbol.resources); i++)
        row_give_number(writer->database, ADD_SYMBOL, symbol.resources[i]);
    struct json_writer json = begin_object(writer);
    json_put_count(&json, "kernel_id", ++writer->symbol_count);
    sdk_put_symbol_names(&json, record->kernel);
    json_put_end(&json);
    give_json(writer, ADD_SYMBOL);
    return *id = row_add(writer->database, ADD_SYMBOL);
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
    row_give_number(writer->database, ADD_PMC, agent);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        row_give_text(writer->database, ADD_PMC, words[i]);
    return writer->counter_ids[column] = row_add(writer->database, ADD_PMC);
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
        row_give_number(writer->database, ADD_COUNT, event);
        row_give_number(writer->database, ADD_COUNT, counter_id(writer, record, i, agent));
        row_give_real(writer->database, ADD_COUNT, value);
        row_give_text(writer->database, ADD_COUNT, exact ? exact : "{}");
        row_add(writer->database, ADD_COUNT);
    }
}

static uint64_t node_id(struct database_writer *writer, const char *host)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&writer->nodes, host, strlen(host), &is_new);
    if (is_new) {
        row_give_number(writer->database, ADD_NODE, entry->hash >> 1);
        row_give_text(writer->database, ADD_NODE, host);
        row_give_text(writer->database, ADD_NODE, host);
        row_give_text(writer->database, ADD_NODE, "Linux");
        entry->number = row_add(writer->database, ADD_NODE);
    }
    return entry->number;
}

/* Its row comes last, when its first and last time are known. */
static void finish_process(struct database_writer *writer)
{
    const struct written_process *process = &writer->process;
    const struct cell *rank = &process->common.numbers[FIELD_RANK];
    uint64_t first = process->first_ns, last = process->last_ns;
    const uint64_t numbers[] = {writer->id, writer->node, process->common.numbers[FIELD_PID].count, first, last,
                                first,      last};
    OWNED char *digits = rank->kind == CELL_EMPTY ? NULL : format_string("%" PRIu64, rank->count);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        row_give_number(writer->database, ADD_PROCESS, numbers[i]);
    row_give_text(writer->database, ADD_PROCESS,
                  process->described ? process->described->command : writer->sink->description->command);
    give_object(writer, ADD_PROCESS, "PMI_RANK", digits);
    struct json_writer json = begin_object(writer);
    own_put_process(&json, writer->sink->description, process);
    json_put_end(&json);
    give_json(writer, ADD_PROCESS);
    row_add(writer->database, ADD_PROCESS);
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
    row_give_number(writer->database, ADD_EVENT, string_id(writer, sdk_domains[sdk_domain_of(record)].category));
    row_give_number(writer->database, ADD_EVENT, correlation);
    row_give_number(writer->database, ADD_EVENT, type == ADD_REGION ? 0 : correlation);
    row_give_number(writer->database, ADD_EVENT, 0);
    give_object(writer, ADD_EVENT, "message", record->kind == RECORD_RANGE ? record->kernel : NULL);
    uint64_t event = row_add(writer->database, ADD_EVENT);

    own_state_times(&writer->stated, record, &writer->process);
    uint64_t start = writer->stated.numbers[FIELD_START_NS].count, end = writer->stated.numbers[FIELD_END_NS].count;
    give_process(writer, type);
    row_give_number(writer->database, type, thread_id(writer, record));
    row_give_number(writer->database, type, start);
    row_give_number(writer->database, type, end);
    row_give_number(writer->database, type, event);
    return event;
}

/* Returns its agent's id. */
static uint64_t give_dispatch(struct database_writer *writer, const struct record *record)
{
    uint64_t agent = agent_id(writer, record, FIELD_GPU_ID);
    row_give_number(writer->database, ADD_DISPATCH, agent);
    row_give_number(writer->database, ADD_DISPATCH, symbol_id(writer, record, agent));
    row_give_number(writer->database, ADD_DISPATCH, own_state(&writer->stated, record, FIELD_DISPATCH_ID));
    row_give_number(writer->database, ADD_DISPATCH, lane_id(writer, record, FIELD_QUEUE_ID));
    row_give_number(writer->database, ADD_DISPATCH, lane_id(writer, record, FIELD_STREAM_ID));
    /* With --kernel-rename, AMD's tools call a kernel by this. */
    row_give_number(writer->database, ADD_DISPATCH, string_id(writer, record->region));
    row_give_number(writer->database, ADD_DISPATCH, own_state(&writer->stated, record, FIELD_LDS));
    row_give_number(writer->database, ADD_DISPATCH, own_state(&writer->stated, record, FIELD_SCRATCH));
    writer->stated.numbers[FIELD_LDS] = sdk_lds_allocated(writer->stated.numbers[FIELD_LDS]);
    for (const enum field *field = FIELD_LIST(SHAPE_FIELDS); *field != FIELD_COUNT; field++)
        row_give_number(writer->database, ADD_DISPATCH, own_state_extent(&writer->stated, record, *field));
    return agent;
}

static void give_copy(struct database_writer *writer, const struct record *record)
{
    unsigned direction = sdk_direction_of(record);
    row_give_number(writer->database, ADD_COPY,
                    string_id(writer, direction > 0 ? sdk_directions[direction] : record->kernel));
    row_give_number(writer->database, ADD_COPY, agent_id(writer, record, FIELD_SOURCE_GPU));
    row_give_number(writer->database, ADD_COPY, agent_id(writer, record, FIELD_DESTINATION_GPU));
    row_give_number(writer->database, ADD_COPY, own_state(&writer->stated, record, FIELD_BYTES));
    row_give_number(writer->database, ADD_COPY, lane_id(writer, record, FIELD_STREAM_ID));
    row_give_number(writer->database, ADD_COPY, string_id(writer, record->region));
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
        row_give_number(writer->database, type, string_id(writer, record->kernel));
    struct json_writer json = begin_object(writer);
    own_put_record(&json, description, record, &writer->stated);
    json_put_end(&json);
    give_json(writer, type);
    row_add(writer->database, type);
    if (record->kind == RECORD_KERNEL || record->kind == RECORD_HOST_CALL)
        add_counts(writer, record, event, agent);
}

static bool end(void *state, bool has_all)
{
    OWNED struct database_writer *writer = state;
    if (has_all && writer->process.count > 0)
        finish_process(writer);
    if (has_all) {
        row_give_text(writer->database, ADD_METADATA, OWN_MEMBER);
        writer->json.length = 0;
        own_put_result(&(struct json_writer){.out = &writer->json}, NULL, writer->sink->description);
        give_json(writer, ADD_METADATA);
        row_add(writer->database, ADD_METADATA);
    }
    bool is_written = new_database_end(writer->database, has_all);
    string_map_destroy(&writer->strings);
    string_map_destroy(&writer->nodes);
    string_map_destroy(&writer->taken_ids);
    string_map_destroy(&writer->known);
    written_process_destroy(&writer->process);
    text_destroy(&writer->json);
    free(writer->agents.items);
    free(writer->counter_ids);
    return is_written;
}

static void *begin(struct record_sink *sink)
{
    struct new_database *database = new_database_begin(sink);
    if (!database)
        return NULL;
    struct database_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct database_writer){
        sink, database, .counter_ids = allocate(sink->description->column_count, sizeof *writer->counter_ids)};
    return writer;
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
