#include "cli/formats/rocpd/json_tables.h"

#include "cli/formats/csv/slice.h"
#include "cli/formats/rocpd/own_members.h"
#include "cli/formats/rocpd/sdk_terms.h"
#include "common/ascii.h"
#include "common/memory.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"
#define PROCESS_PATH "." SDK_JSON_ROOT "[]"

enum { DEPTH_LIMIT = 64, KEY_LIMIT = 64, TOKEN_MIB_LIMIT = 4, KEPT_MIB_LIMIT = 48 };
enum { AT_SERIAL = 1, AT_GUID, AT_PARENT, AT_PLACE, AT_ORIGIN, AT_FIRST_COLUMN };

struct json_table {
    const char *name;
    const char *arrays;  /* the paths of its items in a process */
    const char *columns; /* each as name=path in the item; with * for =, an object as it is written */
    const char *unique, *indexed, *condition;
};

/* clang-format off */
#define SPAN(of) "tid=.thread_id own*.pmctap correlation=" of ".correlation_id.internal" \
    " start=" of ".start_timestamp end=" of ".end_timestamp"
#define DISPATCH(info) " stream=.stream_id.handle vgpr=.arch_vgpr_count sgpr=.sgpr_count" \
    " agent=" info ".agent_id.handle queue=" info ".queue_id.handle kernel_id=" info ".kernel_id" \
    " dispatch_id=" info ".dispatch_id scratch=" info ".private_segment_size lds=" info ".group_segment_size" \
    " grid_x=" info ".grid_size.x grid_y=" info ".grid_size.y grid_z=" info ".grid_size.z" \
    " workgroup_x=" info ".workgroup_size.x workgroup_y=" info ".workgroup_size.y" \
    " workgroup_z=" info ".workgroup_size.z"

static const struct json_table tables[] = {
    {"processes", "", .columns = "pid=.metadata.pid host=.metadata.node.hostname own*.metadata.pmctap result*.pmctap"},
    {"words", ".metadata.command[]", "word=", .indexed = "parent"},
    {"agents", ".agents[]",
     "whole* id=.id.handle type=.type node=.node_id logical_node=.logical_node_id type_index=.logical_node_type_id"
     " gpu_index=.gpu_index name=.name product=.product_name", .unique = "id, guid"},
    {"counters", ".counters[]", "id=.id.handle name=.name", .unique = "id, guid"},
    {"kinds", ".strings.buffer_records[]", "name=.kind", .unique = "place, guid"},
    {"operations", ".strings.buffer_records[].operations[]", "name=", .unique = "parent, place"},
    {"messages", ".strings.marker_api[]", "id=.key message=.value", .unique = "id, guid"},
    {"symbols", ".kernel_symbols[]",
     "id=.kernel_id mangled=.kernel_name display=.formatted_kernel_name lds=.group_segment_size vgpr=.arch_vgpr_count"
     " accum_vgpr=.accum_vgpr_count sgpr=.sgpr_count", .unique = "id, guid"},
    {"traced", ".buffer_records.kernel_dispatch[]", SPAN("") DISPATCH(".dispatch_info"),
     .indexed = "dispatch_id, guid"},
    {"counted", ".callback_records.counter_collection[]",
     .columns = SPAN(".dispatch_data") DISPATCH(".dispatch_data.dispatch_info")},
    {"samples", ".callback_records.counter_collection[].records[]",
     .columns = "counter=.counter_id.handle value=.value"},
    {"copies", ".buffer_records.memory_copy[]",
     .columns = SPAN("") " kind=.kind operation=.operation stream=.stream_id.handle bytes=.bytes"
     " source=.src_agent_id.handle destination=.dst_agent_id.handle"},
    {"spans", ".buffer_records.hip_api[] .buffer_records.hsa_api[] .buffer_records.rccl_api[]"
     " .buffer_records.marker_api[] .buffer_records.mpi_api[] .buffer_records.rocdecode_api[]"
     " .buffer_records.rocjpeg_api[]", .columns = SPAN("") " kind=.kind operation=.operation"},
    {"arguments", ".buffer_records.hip_api[].args[]", "name=.name value=.value", .indexed = "parent",
     .condition = "?6 LIKE 'size%' OR ?6 LIKE 'Byte%'"},
};
/* clang-format on */

/* What a value at some path is. */
struct json_target {
    sqlite3_stmt *insert;
    const char *origin; /* if it is an item: the name of its array */
    int column;         /* if it is a cell: the parameter */
    bool is_kept_whole;
};

struct json_level {
    size_t path_length;
    uint64_t count, serial; /* of its values so far, and of the item that it is or lies in */
    const struct json_target *target;
};

struct json_loader {
    struct database *database;
    yajl_handle parser;
    struct string_map by_path; /* to a place in `targets` */
    struct json_target *targets;
    size_t target_count;
    struct string_list origins;

    struct text path;
    struct json_level levels[DEPTH_LIMIT];
    size_t depth;
    uint64_t serial, processes;
    bool has_root, has_value;

    const char *chunk;
    struct text kept; /* the object that is kept whole, up to `kept_from` in the chunk */
    size_t kept_from, kept_depth;

    enum { IN_STRUCTURE, IN_STRING, IN_ESCAPE, IN_WORD_START, IN_WORD } lexing;
};

static const char *first_token(const struct window *window)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    return window->bytes + (window->length >= mark && memcmp(window->bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
}

static const char *after_blanks(const struct window *window, const char *at)
{
    while (at < window->bytes + window->length && *at && strchr(BLANKS, *at))
        at++;
    return at;
}

bool is_json(const struct window *window)
{
    const char *first = after_blanks(window, first_token(window));
    if (*first != '{' && *first != '[')
        return false;
    const char *second = after_blanks(window, first + 1);
    return *second && strchr(*first == '{' ? "\"}" : "{]", *second);
}

static bool starts_with_member(const struct window *window, const char *name)
{
    OWNED char *quoted = format_string("\"%s\"", name);
    return memmem(window->bytes, window->length, quoted, strlen(quoted)) != NULL;
}

bool is_rocprofv3_json(const struct window *window)
{
    return is_json(window) && starts_with_member(window, SDK_JSON_ROOT);
}

/* NULL if that is not known. */
static const char *other_identity(const struct window *window)
{
    static const char *const identities[][2] = {
        {"traceEvents", "a Chrome trace, which is for ui.perfetto.dev; name the result that it was made of"},
        {"ph", "a Chrome trace, which is for ui.perfetto.dev; name the result that it was made of"},
        {"selected_ranks", "pmctap's description of a process, without its rows; name its folder"},
        {"format_version", "a report, baseline or model of pmctap's; name the result that it was made of"},
        {"jobs", "an input file of rocprofv3's; name the result that it gave"},
    };
    for (size_t i = 0; i < COUNT_OF(identities) && !is_rocprofv3_json(window); i++)
        if (starts_with_member(window, identities[i][0]))
            return identities[i][1];
    return NULL;
}

static struct json_target *add_target(struct json_loader *loader, const char *array, const char *member)
{
    bool is_new;
    OWNED char *path = format_string(PROCESS_PATH "%s%s", array, member);
    struct string_map_entry *entry = string_map_insert(&loader->by_path, path, strlen(path), &is_new);
    if (is_new) {
        entry->number = loader->target_count;
        *APPEND(loader->targets, loader->target_count) = (struct json_target){0};
    }
    return &loader->targets[entry->number];
}

static sqlite3_stmt *create_table(struct database *database, const struct json_table *table,
                                  const struct string_list *columns)
{
    SCOPED(text) create = {0}, insert = {0};
    text_format(&create, "CREATE TABLE %s (serial INTEGER PRIMARY KEY, guid, parent, place, origin", table->name);
    text_format(&insert, "INSERT OR IGNORE INTO %s %s?, ?, ?, ?, ?", table->name,
                table->condition ? "SELECT " : "VALUES (");
    for (size_t i = 0; i < columns->count; i++) {
        text_format(&create, ", \"%.*s\"", (int)strcspn(columns->items[i], "=*"), columns->items[i]);
        text_append(&insert, ", ?");
    }
    if (table->unique)
        text_format(&create, ", UNIQUE (%s)", table->unique);
    text_append(&create, ")");
    text_format(&insert, "%s%s", table->condition ? " WHERE " : ")", table->condition ? table->condition : "");
    database_run(database, NULL, text_string(&create));
    if (table->indexed) {
        OWNED char *index = format_string("CREATE INDEX %s_index ON %s (%s)", table->name, table->name, table->indexed);
        database_run(database, NULL, index);
    }
    return database_prepare(database, NULL, text_string(&insert));
}

static void add_table(struct json_loader *loader, const struct json_table *table)
{
    SCOPED(string_list) arrays = {0}, columns = {0};
    string_list_split(&arrays, table->arrays, " ");
    string_list_add(&arrays, arrays.count == 0 ? "" : NULL);
    string_list_split(&columns, table->columns, " ");
    sqlite3_stmt *insert = create_table(loader->database, table, &columns);
    for (size_t i = 0; i < arrays.count; i++) {
        const char *array = arrays.items[i], *name = *array ? strrchr(array, '.') + 1 : "";
        *add_target(loader, array, "") = (struct json_target){
            .insert = insert, .origin = string_list_take(&loader->origins, copy_bytes(name, strcspn(name, "[")))};
        for (size_t j = 0; j < columns.count; j++) {
            const char *sign = strpbrk(columns.items[j], "=*");
            struct json_target *target = add_target(loader, array, sign + 1);
            target->insert = insert;
            target->column = AT_FIRST_COLUMN + (int)j;
            target->is_kept_whole = *sign == '*';
        }
    }
}

/* Moves on to the next value, and fills in the level above the open ones for it. */
static const struct json_target *begin_value(struct json_loader *loader)
{
    struct json_level *around = &loader->levels[loader->depth], *level = around + 1;
    const struct string_map_entry *entry = string_map_find(&loader->by_path, loader->path.bytes, loader->path.length);
    const struct json_target *target = entry ? &loader->targets[entry->number] : NULL;
    *level = (struct json_level){.path_length = loader->path.length, .serial = around->serial, .target = target};
    if (target && target->origin) {
        level->serial = ++loader->serial;
        loader->processes += !*target->origin;
        sqlite3_bind_int64(target->insert, AT_SERIAL, (int64_t)level->serial);
        sqlite3_bind_int64(target->insert, AT_GUID, (int64_t)loader->processes);
        sqlite3_bind_int64(target->insert, AT_PARENT, (int64_t)around->serial);
        sqlite3_bind_int64(target->insert, AT_PLACE, (int64_t)around->count);
        sqlite3_bind_text(target->insert, AT_ORIGIN, target->origin, -1, SQLITE_STATIC);
    }
    around->count++;
    loader->has_value = true;
    return target;
}

static int end_value(struct json_loader *loader, const struct json_target *target)
{
    if (target && target->origin) {
        database_step(loader->database, target->insert);
        sqlite3_reset(target->insert);
        sqlite3_clear_bindings(target->insert);
    }
    return !loader->database->has_failed;
}

static int on_null(void *loader)
{
    return end_value(loader, begin_value(loader));
}

static int on_boolean(void *loader, int value)
{
    (void)value;
    return on_null(loader);
}

static int on_number(void *loader, const char *text, size_t length)
{
    const struct json_target *target = begin_value(loader);
    struct cell cell;
    if (target && target->column && !slice_number((struct slice){text, length}, DECIMAL_POINT, &cell))
        database_bind_cell(target->insert, target->column, cell);
    return end_value(loader, target);
}

/* Some tools put whole numbers in quotes. A name of such digits comes back from SQLite as it went in. */
static int on_string(void *loader, const unsigned char *text, size_t length)
{
    if (slice_is_digits((struct slice){(const char *)text, length}) && length < DECIMAL_DIGITS_MAX &&
        (*text != '0' || length == 1))
        return on_number(loader, (const char *)text, length);
    const struct json_target *target = begin_value(loader);
    if (target && target->column)
        sqlite3_bind_text(target->insert, target->column, (const char *)text, (int)length, SQLITE_TRANSIENT);
    return end_value(loader, target);
}

static int on_key(void *state, const unsigned char *text, size_t length)
{
    struct json_loader *loader = state;
    loader->path.length = loader->levels[loader->depth].path_length;
    text_append_char(&loader->path, '.');
    text_append_bytes(&loader->path, (const char *)text, length < KEY_LIMIT ? length : KEY_LIMIT);
    loader->has_root |= loader->depth == 1 && slice_equals((struct slice){(const char *)text, length}, SDK_JSON_ROOT);
    return true;
}

static int on_object(void *state)
{
    struct json_loader *loader = state;
    if (loader->depth + 2 >= DEPTH_LIMIT)
        return database_refuse(loader->database, "is JSON that is nested more deeply than rocprofv3's ever is");
    const struct json_target *target = begin_value(loader);
    loader->depth++;
    if (target && target->is_kept_whole && loader->kept_depth == 0) {
        loader->kept_depth = loader->depth;
        loader->kept_from = yajl_get_bytes_consumed(loader->parser) - 1;
        loader->kept.length = 0;
    }
    return true;
}

static int on_array(void *state)
{
    struct json_loader *loader = state;
    if (!on_object(loader))
        return false;
    text_append(&loader->path, "[]");
    return true;
}

static void keep_up_to(struct json_loader *loader, size_t end)
{
    text_append_bytes(&loader->kept, loader->chunk + loader->kept_from, end - loader->kept_from);
    loader->kept_from = 0;
}

static int on_end(void *state)
{
    struct json_loader *loader = state;
    const struct json_level *level = &loader->levels[loader->depth];
    if (loader->depth-- == loader->kept_depth) {
        keep_up_to(loader, yajl_get_bytes_consumed(loader->parser));
        sqlite3_bind_text(level->target->insert, level->target->column, loader->kept.bytes, (int)loader->kept.length,
                          SQLITE_TRANSIENT);
        loader->kept_depth = 0;
    }
    loader->path.length = level->path_length;
    return end_value(loader, level->target);
}

/* A derived counter may be written as NaN, Infinity or -Infinity, which JSON does not have. Each becomes an empty
 * array of the same length, and so no value. */
static void blank_non_numbers(struct json_loader *loader, char *bytes, size_t length)
{
    for (char *at = bytes, *end = bytes + length; at < end; at++) {
        if (loader->lexing == IN_STRING) {
            loader->lexing = *at == '"' ? IN_STRUCTURE : *at == '\\' ? IN_ESCAPE : IN_STRING;
        } else if (loader->lexing == IN_ESCAPE || *at == '"') {
            loader->lexing = IN_STRING;
        } else if (loader->lexing != IN_STRUCTURE && ascii_starts_name(*at)) {
            *at = loader->lexing == IN_WORD_START ? ']' : ' ';
            loader->lexing = IN_WORD;
        } else if (*at == 'N' || *at == 'I' || (*at == '-' && at[1] == 'I')) {
            *at = '[';
            loader->lexing = IN_WORD_START;
        } else {
            loader->lexing = IN_STRUCTURE;
        }
    }
}

static bool refuse_syntax(struct json_loader *loader, uint64_t offset)
{
    unsigned char *error = yajl_get_error(loader->parser, false, NULL, 0);
    database_refuse(loader->database, "is not valid JSON at byte %" PRIu64 ": %.*s", offset,
                    (int)strcspn((char *)error, ".\n"), (char *)error);
    yajl_free_error(loader->parser, error);
    return false;
}

static bool parse(struct json_loader *loader, struct window *window)
{
    struct database *database = loader->database;
    window->at = first_token(window) - window->bytes;
    for (size_t since_value = 0;; database->has_failed |= !window_read_more(window, database->problems)) {
        /* What a last minus means shows only in the next byte. */
        size_t length = window->length - window->at - (!window->ended && window->bytes[window->length - 1] == '-');
        loader->chunk = window->bytes + window->at;
        loader->has_value = false;
        blank_non_numbers(loader, window->bytes + window->at, length);
        if (database->has_failed || yajl_parse(loader->parser, (const unsigned char *)loader->chunk, length))
            return !database->has_failed &&
                   refuse_syntax(loader, window->offset + window->at + yajl_get_bytes_consumed(loader->parser));
        if (loader->kept_depth > 0)
            keep_up_to(loader, length);
        since_value = loader->has_value ? 0 : since_value + length;
        if (since_value >> 20 >= TOKEN_MIB_LIMIT || loader->kept.length >> 20 >= KEPT_MIB_LIMIT)
            return database_refuse(database, "has a value of more than %d MiB, as no JSON of rocprofv3's has",
                                   TOKEN_MIB_LIMIT);
        window->at += length;
        if (window->ended)
            break;
    }
    if (loader->depth > 0 || window->cut_short)
        return database_refuse(database,
                               "is JSON that was cut short after %" PRIu64
                               " bytes; rocprofv3 writes it as the program ends, so let that finish, or copy it again",
                               window->offset + window->length);
    return loader->has_root ||
           database_refuse(database, "is JSON, but not rocprofv3's: it has no member \"" SDK_JSON_ROOT
                                     "\"; name a result of pmctap or of a profiler of AMD's");
}

bool json_tables_load(struct database *database, struct window *window)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    if (other_identity(window))
        return database_refuse(database, "is JSON, but not rocprofv3's: it is %s", other_identity(window));
    struct json_loader loader = {.database = database};
    text_reserve(&loader.path, 1);
    database_run(database, NULL, "BEGIN");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        add_table(&loader, &tables[i]);
    loader.parser = yajl_alloc(&callbacks, NULL, &loader);
    /* A range's text is the program's, in any encoding; and the files of several processes may be put end to end. */
    yajl_config(loader.parser, yajl_dont_validate_strings, 1);
    yajl_config(loader.parser, yajl_allow_multiple_values, 1);
    bool is_loaded = parse(&loader, window) && database_run(database, NULL, "COMMIT") && database_list_tables(database);
    yajl_free(loader.parser);
    string_map_destroy(&loader.by_path);
    string_list_destroy(&loader.origins);
    text_destroy(&loader.path);
    text_destroy(&loader.kept);
    free(loader.targets);
    return is_loaded;
}
