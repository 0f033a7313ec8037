#include "cli/formats/rocpd/own_members.h"

#include "cli/formats/member_reader.h"
#include "common/memory.h"
#include "writers/member_writer.h"

#define LATER_PASS_KEY "later_pass"
#define PLACE_KEY "place"

/* What the command found out about a process stands beside its process.json. */
static const struct member found_members[] = {
    {"process", MEMBER_OBJECT, AT(process, is_described), .members = process_members},
    {"pid", MEMBER_NUMBER, AT(process, pid)},
    {"rank", MEMBER_NUMBER, AT(process, rank), .limit = 1 << 24},
    {"path", MEMBER_TEXT, AT(process, path)},
    {"command", MEMBER_TEXT, AT(process, command)},
    {"own_selection", MEMBER_FLAG, AT(process, has_own_selection)},
    {"passes_needed", MEMBER_FIGURE, AT(process, passes_needed), .limit = 1 << 16},
    {"run", MEMBER_COUNT, AT(process, run)},
    {"ordinal", MEMBER_COUNT, AT(process, ordinal)},
    {0},
};

static const struct member result_members[] = {
    {"recorded_by_pmctap", MEMBER_FLAG, AT(own_result, is_own)},
    {"command", MEMBER_TEXT, AT(own_result, command)},
    {"rocm_version", MEMBER_TEXT, AT(own_result, rocm_version)},
    {"columns", MEMBER_TEXTS, AT(own_result, columns)},
    {"blank_columns", MEMBER_TEXTS, AT(own_result, blank_columns)},
    {"fields", MEMBER_TEXTS, AT(own_result, fields)},
    {"kinds", MEMBER_TEXTS, AT(own_result, kinds)},
    {"processes", MEMBER_LIST, ARRAY_AT(own_result, processes, process_count), .members = found_members},
    {0},
};

static bool are_same_cells(struct cell one, struct cell other)
{
    return one.kind == other.kind && (one.kind == CELL_EMPTY || one.count == other.count);
}

bool written_process_has(const struct written_process *process, const struct results_description *description,
                         const struct record *record)
{
    /* One of pmctap's that was replayed has a pid for each pass. */
    return process->count > 0 && process->common.process_index == record->process_index &&
           (description->is_own || record->numbers[FIELD_PID].kind == CELL_EMPTY ||
            are_same_cells(process->common.numbers[FIELD_PID], record->numbers[FIELD_PID]));
}

static const struct process *find_process(const struct results_description *description, const struct record *record)
{
    const struct cell *rank = &record->numbers[FIELD_RANK];
    for (size_t i = 0; i < description->process_count; i++) {
        const struct process *process = &description->processes[i];
        if ((uint64_t)process->pid == record->numbers[FIELD_PID].count &&
            (rank->kind == CELL_EMPTY || process->rank == NOT_GIVEN || (uint64_t)process->rank == rank->count) &&
            (!*record->host || !*process->host || strcmp(record->host, process->host) == 0) &&
            (!*record->run || !*process->run_id || strcmp(record->run, process->run_id) == 0))
            return process;
    }
    return NULL;
}

static const char *keep_text(struct text *copy, const char *text)
{
    copy->length = 0;
    text_append(copy, text);
    return text_string(copy);
}

void written_process_begin(struct written_process *process, const struct results_description *description,
                           const struct record *record)
{
    process->count++;
    process->first_ns = process->last_ns = 0;
    process->described = find_process(description, record);
    process->common = (struct record){.process_index = record->process_index};
    for (enum field field = NUMBER_FIELD_COUNT; field < RECORD_FIELD_COUNT; field++)
        record_set_text(&process->common, field, "");
    process->common.numbers[FIELD_PID] = record->numbers[FIELD_PID];
    process->common.numbers[FIELD_RANK] = record->numbers[FIELD_RANK];
    process->common.host = keep_text(&process->host, record->host);
    process->common.run = keep_text(&process->run, record->run);
}

void written_process_destroy(struct written_process *process)
{
    text_destroy(&process->host);
    text_destroy(&process->run);
}

const char *written_process_host(const struct written_process *process)
{
    return *process->common.host || !process->described ? process->common.host : process->described->host;
}

/* SQLite's integers have a sign. */
static uint64_t fitting(struct cell cell)
{
    return cell.kind == CELL_COUNT && cell.count <= INT64_MAX ? cell.count : 0;
}

uint64_t own_state(struct record *stated, const struct record *record, enum field field)
{
    uint64_t number = fitting(record->numbers[field]);
    stated->numbers[field] = field == FIELD_CORRELATION_ID && number == 0 ? (struct cell){0} : count_cell(number);
    return number;
}

void own_state_times(struct record *stated, const struct record *record, struct written_process *process)
{
    uint64_t start = own_state(stated, record, FIELD_START_NS), end = own_state(stated, record, FIELD_END_NS);
    if (!record->has_duration || end < start) {
        start = start > 0 ? start : fitting(record->numbers[FIELD_DISPATCH_NS]);
        start = end = start > 0 ? start : process->last_ns;
        stated->numbers[FIELD_START_NS] = stated->numbers[FIELD_END_NS] = count_cell(start);
    }
    if (process->last_ns == 0 || start < process->first_ns)
        process->first_ns = start;
    if (end > process->last_ns)
        process->last_ns = end;
}

uint64_t own_state_extent(struct record *stated, const struct record *record, enum field field)
{
    uint64_t extent = fitting(record_extent(record, field));
    struct cell *product = &stated->numbers[field < FIELD_WORKGROUP_X ? FIELD_GRID_SIZE : FIELD_WORKGROUP_SIZE];
    *product = count_cell(product->kind == CELL_EMPTY ? extent : product->count * extent);
    stated->numbers[field] = count_cell(extent);
    return extent;
}

/* One beyond Jansson's integers is a string. */
static void put_number(struct json_writer *json, const char *key, struct cell cell)
{
    char digits[DECIMAL_DIGITS_MAX + 1];
    if (cell.kind == CELL_EMPTY || cell.count <= INT64_MAX) {
        json_put_optional(json, key, cell.kind == CELL_EMPTY ? NOT_GIVEN : (int64_t)cell.count);
    } else {
        *format_decimal(digits, cell.count) = '\0';
        json_put_string(json, key, digits);
    }
}

/* A reader empties a kernel's numbers that the result does not have, and works out a copy's GPU_ID. */
static bool differs(const struct results_description *description, const struct record *record,
                    const struct record *stated, enum field field)
{
    if (field >= NUMBER_FIELD_COUNT)
        return field != FIELD_KERNEL && strcmp(record_text(record, field), record_text(stated, field)) != 0;
    if (record->kind == RECORD_COPY && field == FIELD_GPU_ID)
        return false;
    bool is_emptied = record->kind == RECORD_KERNEL && !description->has_field[field];
    return !are_same_cells(record->numbers[field], is_emptied ? (struct cell){0} : stated->numbers[field]);
}

void own_put_record(struct json_writer *json, const struct results_description *description,
                    const struct record *record, const struct record *stated)
{
    enum field field = 0;
    while (field < RECORD_FIELD_COUNT && !differs(description, record, stated, field))
        field++;
    if (field == RECORD_FIELD_COUNT && !record->is_later_pass)
        return;
    json_put_object(json, OWN_MEMBER);
    for (; field < RECORD_FIELD_COUNT; field++) {
        if (!differs(description, record, stated, field))
            continue;
        if (field < NUMBER_FIELD_COUNT)
            put_number(json, field_name(field), record->numbers[field]);
        else
            json_put_string(json, field_name(field), record_text(record, field));
    }
    if (record->is_later_pass)
        json_put_bool(json, LATER_PASS_KEY, true);
    json_put_end(json);
}

void own_put_process(struct json_writer *json, const struct results_description *description,
                     const struct written_process *process)
{
    json_put_object(json, OWN_MEMBER);
    json_put_optional(json, PLACE_KEY, process->described ? process->described - description->processes : NOT_GIVEN);
    put_number(json, field_name(FIELD_PID), process->common.numbers[FIELD_PID]);
    put_number(json, field_name(FIELD_RANK), process->common.numbers[FIELD_RANK]);
    json_put_string(json, field_name(FIELD_HOST), process->common.host);
    json_put_string(json, field_name(FIELD_RUN), process->common.run);
    json_put_end(json);
}

static const char *stored_text(const json_t *value, struct string_map *store)
{
    return store_string(store, json_is_string(value) ? json_string_value(value) : "");
}

struct own_process own_read_process(const json_t *member, struct string_map *store)
{
    struct cell place = count_of_json(json_object_get(member, PLACE_KEY));
    return (struct own_process){.place = place.kind == CELL_EMPTY ? RESULTS_NONE : place.count,
                                .pid = count_of_json(json_object_get(member, field_name(FIELD_PID))),
                                .rank = count_of_json(json_object_get(member, field_name(FIELD_RANK))),
                                .host = stored_text(json_object_get(member, field_name(FIELD_HOST)), store),
                                .run = stored_text(json_object_get(member, field_name(FIELD_RUN)), store)};
}

void own_put_result(struct json_writer *json, const char *key, const struct results_description *description)
{
    SCOPED(string_list) columns = {0}, blank_columns = {0}, fields = {0}, kinds = {0};
    for (size_t i = 0; i < description->column_count; i++) {
        string_list_add(&columns, description->columns[i]);
        string_list_add(&blank_columns, description->is_blank[i] ? description->columns[i] : NULL);
    }
    for (enum field field = 0; field < RECORD_FIELD_COUNT; field++)
        string_list_add(&fields, description->has_field[field] ? field_name(field) : NULL);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        string_list_add(&kinds, description->kinds & KIND_BIT(kind) ? kind_specs[kind].key : NULL);
    struct own_result result = {.is_own = description->is_own,
                                .command = description->command,
                                .rocm_version = description->rocm_version,
                                .columns = columns,
                                .blank_columns = blank_columns,
                                .fields = fields,
                                .kinds = kinds,
                                .processes = (struct process *)description->processes,
                                .process_count = description->process_count};
    json_put_object(json, key);
    json_put_struct(json, "result", result_members, &result);
    SCOPED(gaps) missing = {0};
    gaps_add_all(&missing, &description->missing);
    gaps_add_all(&missing, &description->lost_ranges);
    json_put_struct(json, "missing", gaps_members, &missing);
    json_put_end(json);
}

static void read_part(const json_t *part, const struct member *members, void *base, struct string_map *store)
{
    OWNED char *text = json_dumps(part, JSON_COMPACT);
    struct_from_json(text ? text : "", text ? strlen(text) : 0, members, base, store);
}

void own_read_result(const char *json, struct own_result *result, struct string_map *store)
{
    json_auto_t *root = json_loads(json, 0, NULL);
    read_part(json_object_get(root, "result"), result_members, result, store);
    read_part(json_object_get(root, "missing"), gaps_members, &result->missing, store);
}

struct process own_blank_process(struct string_map *store)
{
    struct process process = {0};
    struct_from_json("", 0, found_members, &process, store);
    return process;
}

json_t *own_member_of(const char *json)
{
    json_auto_t *object = strstr(json, OWN_MEMBER) ? json_loads(json, 0, NULL) : NULL;
    json_t *member = json_object_get(object, OWN_MEMBER);
    return json_is_object(member) ? json_incref(member) : NULL;
}

bool own_read_record(json_t *member, struct record_buffer *buffer, struct string_map *fields)
{
    for (enum field field = fields->count; field < RECORD_FIELD_COUNT; field++)
        string_map_insert(fields, field_name(field), strlen(field_name(field)), NULL)->number = field;
    const char *key;
    json_t *value;
    json_object_foreach (member, key, value) {
        const struct string_map_entry *field = string_map_find(fields, key, strlen(key));
        if (!field)
            buffer->record.is_later_pass |= strcmp(key, LATER_PASS_KEY) == 0;
        else if (field->number < NUMBER_FIELD_COUNT)
            buffer->record.numbers[field->number] = count_of_json(value);
        else if (json_is_string(value) &&
                 !record_buffer_set_text(buffer, field->number, slice_of(json_string_value(value))))
            return false;
    }
    return true;
}
