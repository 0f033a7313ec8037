/* rocprofv3's results.json. It has an array for each kind, while records come mixed, so the arrays of a process grow in
 * temporary files. */
#include "cli/formats/rocpd/database_source.h"
#include "cli/formats/rocpd/json_tables.h"
#include "cli/formats/rocpd/sdk_terms.h"
#include "cli/formats/rocpd/spool.h"
#include "common/memory.h"

#include <errno.h>

/* After those of the domains. */
enum { ARRAY_COUNTS = SDK_DOMAIN_COUNT, ARRAY_MESSAGES, ARRAY_SYMBOLS, ARRAY_COUNT };
enum { DISPATCH_COMPLETE = 2, THREAD_RANGE = 1 };
/* An object's `size` is that of a struct of the SDK's. Tools only tell it from 0, which marks an unused place. */
enum { STRUCT_BYTES = 88 };

/* A range's text is found by its correlation id, so it gets one above any call's. */
static const uint64_t first_range_id = 1ULL << 40;

struct results_json_writer {
    struct record_sink *sink;
    struct json_writer json;
    int error;

    /* Of the current process. */
    struct written_process process;
    struct spooled_array arrays[ARRAY_COUNT];
    struct string_map operations[SDK_DOMAIN_COUNT], symbols;
    struct sdk_agents agents;

    struct record stated;
};

static struct json_writer begin_item(struct results_json_writer *writer, size_t place)
{
    return spooled_array_add(&writer->arrays[place]);
}

/* Leaves it empty. */
static void put_array(struct results_json_writer *writer, const char *key, size_t place)
{
    json_put_array(&writer->json, key);
    if (!spooled_array_drain(&writer->arrays[place], writer->sink))
        writer->error = errno;
    json_put_end(&writer->json);
}

static void put_handle(struct json_writer *json, const char *key, uint64_t handle)
{
    json_put_object(json, key);
    json_put_count(json, "handle", handle);
    json_put_end(json);
}

static uint64_t agent_handle(struct results_json_writer *writer, const struct record *record, enum field field)
{
    return sdk_agent_of(&writer->agents, writer->process.described, record, field, &writer->stated) + 1;
}

/* Each agent has one code object, of the same number. */
static uint64_t symbol_id(struct results_json_writer *writer, const struct record *record, uint64_t agent)
{
    static const char *const keys[] = {"group_segment_size", "private_segment_size", "arch_vgpr_count",
                                       "accum_vgpr_count", "sgpr_count"};
    bool is_new;
    struct sdk_symbol symbol = sdk_symbol_of(record, agent, &writer->stated);
    const struct string_map_entry *entry = string_map_insert(&writer->symbols, &symbol, sizeof symbol, &is_new);
    uint64_t id = entry - writer->symbols.entries;
    if (!is_new)
        return id;
    struct json_writer json = begin_item(writer, ARRAY_SYMBOLS);
    json_put_count(&json, "size", STRUCT_BYTES);
    json_put_count(&json, "kernel_id", id);
    sdk_put_unknown(&json, "kernarg_segment_size kernarg_segment_alignment", UNKNOWN_AS_NULL);
    json_put_count(&json, "code_object_id", agent);
    json_put_string(&json, "kernel_name", record->kernel);
    sdk_put_figure(&json, "kernel_object", record->numbers[FIELD_OBJECT].count, UNKNOWN_AS_NULL);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put_count(&json, keys[i], symbol.resources[i]);
    sdk_put_symbol_names(&json, record->kernel);
    json_put_end(&json);
    return id;
}

static void put_extents(struct json_writer *json, const char *key, const struct record *record, enum field x,
                        struct record *stated)
{
    static const char *const axes[] = {"x", "y", "z"};
    stated->numbers[x == FIELD_GRID_X ? FIELD_GRID_SIZE : FIELD_WORKGROUP_SIZE] = (struct cell){0};
    json_put_object(json, key);
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        json_put_count(json, axes[i], own_state_extent(stated, record, x + i));
    json_put_end(json);
}

static void put_dispatch_info(struct results_json_writer *writer, struct json_writer *json, const struct record *record)
{
    struct record *stated = &writer->stated;
    uint64_t agent = agent_handle(writer, record, FIELD_GPU_ID);
    json_put_object(json, "dispatch_info");
    json_put_count(json, "size", STRUCT_BYTES);
    put_handle(json, "agent_id", agent);
    put_handle(json, "queue_id", own_state(stated, record, FIELD_QUEUE_ID));
    json_put_count(json, "kernel_id", symbol_id(writer, record, agent));
    json_put_count(json, "dispatch_id", own_state(stated, record, FIELD_DISPATCH_ID));
    json_put_count(json, "private_segment_size", own_state(stated, record, FIELD_SCRATCH));
    json_put_count(json, "group_segment_size", own_state(stated, record, FIELD_LDS));
    stated->numbers[FIELD_LDS] = sdk_lds_allocated(stated->numbers[FIELD_LDS]);
    put_extents(json, "workgroup_size", record, FIELD_WORKGROUP_X, stated);
    put_extents(json, "grid_size", record, FIELD_GRID_X, stated);
    json_put_end(json);
}

static void put_interval(struct json_writer *json, const struct record *stated)
{
    json_put_count(json, "size", STRUCT_BYTES);
    json_put_object(json, "correlation_id");
    json_put_count(json, "internal", stated->numbers[FIELD_CORRELATION_ID].count);
    json_put_count(json, "external", 0);
    json_put_count(json, "ancestor", 0);
    json_put_end(json);
    json_put_count(json, "start_timestamp", stated->numbers[FIELD_START_NS].count);
    json_put_count(json, "end_timestamp", stated->numbers[FIELD_END_NS].count);
}

static void put_counts(struct results_json_writer *writer, const struct record *record)
{
    size_t count = writer->sink->description->column_count, column = 0;
    while (column < count && record->columns[column].kind == CELL_EMPTY)
        column++;
    if (column == count)
        return;
    struct json_writer json = begin_item(writer, ARRAY_COUNTS);
    json_put_count(&json, "thread_id", writer->stated.numbers[FIELD_TID].count);
    json_put_object(&json, "dispatch_data");
    put_interval(&json, &writer->stated);
    put_dispatch_info(writer, &json, record);
    json_put_end(&json);
    json_put_count(&json, "arch_vgpr_count", writer->stated.numbers[FIELD_ARCH_VGPR].count);
    json_put_count(&json, "sgpr_count", writer->stated.numbers[FIELD_SGPR].count);
    json_put_count(&json, "lds_block_size_v", writer->stated.numbers[FIELD_LDS].count);
    json_put_array(&json, "records");
    for (; column < count; column++) {
        const struct cell *cell = &record->columns[column];
        if (cell->kind == CELL_EMPTY)
            continue;
        json_put_object(&json, NULL);
        put_handle(&json, "counter_id", column + 1);
        if (cell->kind == CELL_COUNT)
            json_put_count(&json, "value", cell->count);
        else
            json_put_real(&json, "value", cell->real);
        json_put_end(&json);
    }
    json_put_end(&json);
    put_handle(&json, "stream_id", writer->stated.numbers[FIELD_STREAM_ID].count);
    json_put_end(&json);
}

static void put_message(struct results_json_writer *writer, const struct record *range)
{
    uint64_t id = first_range_id + writer->arrays[ARRAY_MESSAGES].count;
    struct json_writer json = begin_item(writer, ARRAY_MESSAGES);
    json_put_count(&json, "key", id);
    json_put_string(&json, "value", range->kernel);
    json_put_end(&json);
    writer->stated.numbers[FIELD_CORRELATION_ID] = count_cell(id);
}

static uint64_t operation_number(struct results_json_writer *writer, enum sdk_domain domain, const char *name)
{
    const struct string_map_entry *entry = string_map_insert(&writer->operations[domain], name, strlen(name), NULL);
    return entry - writer->operations[domain].entries;
}

static uint64_t operation_of(struct results_json_writer *writer, const struct record *record)
{
    if (record->kind == RECORD_KERNEL || record->kind == RECORD_RANGE)
        return record->kind == RECORD_KERNEL ? DISPATCH_COMPLETE : THREAD_RANGE;
    if (record->kind == RECORD_COPY && sdk_direction_of(record) > 0)
        return sdk_direction_of(record);
    return operation_number(writer, sdk_domain_of(record), record->kernel);
}

/* Tools find an operation's name by the places of the kind and of the operation. */
static void put_kinds(struct results_json_writer *writer)
{
    struct json_writer *json = &writer->json;
    json_put_array(json, "buffer_records");
    for (unsigned number = 0; number <= sdk_domains[SDK_MPI].number; number++) {
        enum sdk_domain domain = 0;
        while (domain < SDK_DOMAIN_COUNT && sdk_domains[domain].number != number)
            domain++;
        json_put_object(json, NULL);
        json_put_string(json, "kind", domain < SDK_DOMAIN_COUNT ? sdk_domains[domain].category : "NONE");
        json_put_array(json, "operations");
        for (size_t i = 0; domain < SDK_DOMAIN_COUNT && i < writer->operations[domain].count; i++)
            json_put_string(json, NULL, writer->operations[domain].entries[i].key);
        json_put_end(json);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_strings(struct results_json_writer *writer)
{
    struct json_writer *json = &writer->json;
    json_put_object(json, "strings");
    put_kinds(writer);
    put_array(writer, "marker_api", ARRAY_MESSAGES);
    json_put_object(json, "correlation_id");
    sdk_put_empty_arrays(json, "external");
    json_put_end(json);
    json_put_object(json, "counters");
    sdk_put_empty_arrays(json, "dimension_ids");
    json_put_end(json);
    sdk_put_empty_arrays(json, "callback_records pc_sample_instructions pc_sample_comments att_filenames "
                               "code_object_snapshot_filenames");
    json_put_end(json);
}

static void put_metadata(struct results_json_writer *writer)
{
    struct json_writer *json = &writer->json;
    const struct written_process *process = &writer->process;
    const char *command = writer->sink->description->command;
    json_put_object(json, "metadata");
    json_put_object(json, "node");
    json_put_string(json, "hostname", process->count > 0 ? written_process_host(process) : "");
    json_put_end(json);
    json_put_count(json, "pid", process->common.numbers[FIELD_PID].count);
    json_put_count(json, "init_time", process->first_ns);
    json_put_count(json, "fini_time", process->last_ns);
    json_put_strings(json, "command",
                     process->described ? &process->described->arguments
                                        : &(struct string_list){(char **)&command, *command != '\0'});
    if (process->count > 0)
        own_put_process(json, writer->sink->description, process);
    json_put_end(json);
}

static void put_counters(struct results_json_writer *writer, uint64_t agent)
{
    const struct results_description *description = writer->sink->description;
    struct json_writer *json = &writer->json;
    for (size_t i = 0; i < description->column_count; i++) {
        json_put_object(json, NULL);
        put_handle(json, "agent_id", agent);
        put_handle(json, "id", i + 1);
        json_put_string(json, "name", description->columns[i]);
        sdk_put_unknown(json, "is_constant is_derived", UNKNOWN_AS_NULL);
        json_put_string(json, "description", "");
        json_put_string(json, "block", "");
        json_put_string(json, "expression", "");
        sdk_put_empty_arrays(json, "dimensions instances dimension_ids");
        json_put_end(json);
    }
}

static void put_agents(struct results_json_writer *writer)
{
    struct json_writer *json = &writer->json;
    json_put_array(json, "agents");
    for (size_t i = 0; i < writer->agents.count; i++)
        sdk_put_agent(json, &writer->agents.items[i], i + 1, UNKNOWN_AS_NULL);
    json_put_end(json);
    json_put_array(json, "counters");
    for (size_t i = 0; i < writer->agents.count; i++)
        if (writer->agents.items[i].is_gpu)
            put_counters(writer, i + 1);
    json_put_end(json);
    json_put_array(json, "code_objects");
    for (size_t id = 0; id <= writer->agents.count; id++) {
        json_put_object(json, NULL);
        json_put_count(json, "size", id > 0 ? STRUCT_BYTES : 0);
        json_put_count(json, "code_object_id", id);
        sdk_put_unknown(json, "load_base load_size load_delta storage_type", UNKNOWN_AS_NULL);
        put_handle(json, "agent_id", id);
        json_put_string(json, "uri", "");
        json_put_end(json);
    }
    json_put_end(json);
}

static void forget_process(struct results_json_writer *writer)
{
    for (enum sdk_domain domain = 0; domain < SDK_DOMAIN_COUNT; domain++) {
        string_map_destroy(&writer->operations[domain]);
        writer->operations[domain] = (struct string_map){0};
    }
    string_map_destroy(&writer->symbols);
    writer->symbols = (struct string_map){0};
    free(writer->agents.items);
    writer->agents = (struct sdk_agents){0};
}

static void finish_process(struct results_json_writer *writer, bool is_last)
{
    struct json_writer *json = &writer->json;
    json_put_object(json, NULL);
    put_metadata(writer);
    put_agents(writer);
    put_strings(writer);
    put_array(writer, "kernel_symbols", ARRAY_SYMBOLS);
    sdk_put_empty_arrays(json, "host_functions summary");
    json_put_object(json, "callback_records");
    put_array(writer, "counter_collection", ARRAY_COUNTS);
    json_put_end(json);
    json_put_object(json, "buffer_records");
    for (enum sdk_domain domain = 0; domain < SDK_DOMAIN_COUNT; domain++)
        put_array(writer, sdk_domains[domain].array, domain);
    sdk_put_empty_arrays(json, "memory_allocation scratch_memory rocdecode_api rocjpeg_api pc_sample_host_trap "
                               "pc_sample_stochastic");
    json_put_end(json);
    if (is_last)
        own_put_result(json, OWN_MEMBER, writer->sink->description);
    json_put_end(json);
    forget_process(writer);
}

static void begin_process(struct results_json_writer *writer, const struct record *record)
{
    static const char *const dispatches[] = {"KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE",
                                             "KERNEL_DISPATCH_COMPLETE"};
    if (writer->process.count > 0)
        finish_process(writer, false);
    written_process_begin(&writer->process, writer->sink->description, record);
    for (size_t i = 0; i < COUNT_OF(dispatches); i++)
        operation_number(writer, SDK_KERNELS, dispatches[i]);
    for (size_t i = 0; i < SDK_DIRECTION_COUNT; i++)
        operation_number(writer, SDK_COPIES, sdk_directions[i]);
    operation_number(writer, SDK_MARKERS, "roctxMarkA");
    operation_number(writer, SDK_MARKERS, "roctxThreadRangeA");
    /* Tools find a symbol by its place, and ids count from 1. */
    string_map_insert(&writer->symbols, "", 0, NULL);
    struct json_writer json = begin_item(writer, ARRAY_SYMBOLS);
    sdk_put_unknown(&json,
                    "size kernel_id code_object_id kernel_object kernarg_segment_size kernarg_segment_alignment "
                    "group_segment_size private_segment_size arch_vgpr_count accum_vgpr_count sgpr_count",
                    UNKNOWN_AS_ZERO);
    json_put_string(&json, "kernel_name", "");
    sdk_put_symbol_names(&json, "");
    json_put_end(&json);
}

static void put(void *state, const struct record *record)
{
    struct results_json_writer *writer = state;
    if (!written_process_has(&writer->process, writer->sink->description, record))
        begin_process(writer, record);
    struct record *stated = &writer->stated;
    *stated = writer->process.common;
    own_state(stated, record, FIELD_CORRELATION_ID);
    own_state_times(stated, record, &writer->process);
    if (record->kind == RECORD_RANGE)
        put_message(writer, record);
    enum sdk_domain domain = sdk_domain_of(record);
    struct json_writer json = begin_item(writer, domain);
    json_put_count(&json, "kind", sdk_domains[domain].number);
    json_put_count(&json, "operation", operation_of(writer, record));
    json_put_count(&json, "thread_id", own_state(stated, record, FIELD_TID));
    put_interval(&json, stated);
    if (domain == SDK_KERNELS)
        put_dispatch_info(writer, &json, record);
    if (domain == SDK_COPIES) {
        put_handle(&json, "dst_agent_id", agent_handle(writer, record, FIELD_DESTINATION_GPU));
        put_handle(&json, "src_agent_id", agent_handle(writer, record, FIELD_SOURCE_GPU));
        json_put_count(&json, "bytes", own_state(stated, record, FIELD_BYTES));
    }
    if (domain == SDK_KERNELS || domain == SDK_COPIES)
        put_handle(&json, "stream_id", own_state(stated, record, FIELD_STREAM_ID));
    own_put_record(&json, writer->sink->description, record, stated);
    json_put_end(&json);
    if (domain == SDK_KERNELS)
        put_counts(writer, record);
}

static void *begin(struct record_sink *sink)
{
    struct results_json_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct results_json_writer){.sink = sink, .json.out = sink->out};
    json_put_object(&writer->json, NULL);
    json_put_array(&writer->json, SDK_JSON_ROOT);
    return writer;
}

static bool end(void *state, bool has_all)
{
    OWNED struct results_json_writer *writer = state;
    if (has_all) {
        finish_process(writer, true);
        json_put_end(&writer->json);
        json_put_end(&writer->json);
    }
    for (size_t i = 0; i < ARRAY_COUNT; i++)
        spooled_array_destroy(&writer->arrays[i]);
    forget_process(writer);
    written_process_destroy(&writer->process);
    if (writer->error)
        sink_refuse_for_room(writer->sink, strerror(writer->error));
    return has_all && !writer->error;
}

/* A file that was named is looked through to its end, and is told what it is; one that is only peeked at is not. */
static bool recognise(struct format_input *input)
{
    return input->buffer ? is_json(&input->window) : is_rocprofv3_json(&input->window);
}

const struct format rocprofv3_json_format = {
    .title = "rocprofv3 JSON",
    .written_kinds = ALL_KINDS,
    .recognise = recognise,
    .open = rocprofv3_json_open,
    .open_twin = database_source_open_twin,
    .next = database_source_next,
    .close = database_source_close,
    .begin = begin,
    .put = put,
    .end = end,
};
