#include "cli/formats/rocpd/layouts.h"

#include "cli/formats/rocpd/own_members.h"
#include "common/memory.h"

#define TABLE_PREFIX "rocpd_"

/* Every join is a left one, so that a record whose symbol or thread is missing is not lost with it. */
#define JOIN(table, alias, key)                                                                                        \
    " LEFT JOIN {" table " " alias "} ON " alias ".id = " key " AND " alias ".guid IS r.guid"
#define KERNEL_NAME(display, mangled)                                                                                  \
    "coalesce(nullif(" display ", ''), nullif(" mangled ", ''), 'kernel ' || r.kernel_id)"
#define SHAPE(grid, workgroup)                                                                                         \
    grid "x Grid_Size_X, " grid "y Grid_Size_Y, " grid "z Grid_Size_Z, " workgroup "x Workgroup_Size_X, " workgroup    \
         "y Workgroup_Size_Y, " workgroup "z Workgroup_Size_Z"
#define COPY_ENDS(source, destination) source " Source_GPU_ID, " destination " Destination_GPU_ID"
/* The arguments of hipMemcpy, hipMalloc and their like that are a number of bytes. */
#define IS_SIZE "name IN ('sizeBytes', 'size', 'ByteCount')"
#define SIZE_IF_MEMORY(name, size)                                                                                     \
    "CASE WHEN " name " GLOB 'hipMemcpy*' OR " name " GLOB 'hip*[aA]lloc*' THEN " size " END Bytes"

/* The tables. Schema 4 has moved a record's place to rocpd_track, its category to rocpd_info_category, and in 4.0 its
 * times to rocpd_timestamp. */
#define OWNER "owner(r.guid, coalesce(r.pid, t.pid)) owner"
#define CATEGORY "coalesce(k.name, c.string) category"
#define ORIGIN "coalesce(h.tid, r.tid, t.tid) tid, nullif(e.stack_id, 0) Correlation_Id"
#define TIMES "coalesce(r.start, t0.value) Start_Timestamp, coalesce(r.end, t1.value) End_Timestamp"
#define STREAM "coalesce(r.stream_id, t.stream_id) Stream_Id"
#define KEYS "e.extdata, r.extdata, r.guid, r.event_id"
#define NUMBER_OF(agent) "coalesce(" agent ".logical_index, " agent ".absolute_index, " agent ".id)"
#define IF_GPU(agent) "CASE " agent ".type WHEN 'GPU' THEN " NUMBER_OF(agent) " END"
/* clang-format off */
#define SURROUNDINGS \
    JOIN("track", "t", "r.track_id") JOIN("event", "e", "r.event_id") \
    JOIN("info_thread", "h", "coalesce(r.tid, t.tid)") \
    JOIN("timestamp", "t0", "coalesce(r.start_id, r.timestamp_id)") JOIN("timestamp", "t1", "r.end_id")
#define CATEGORIES JOIN("info_category", "k", "e.category_id") JOIN("string", "c", "e.category_id")
#define GPUS(table) \
    "SELECT owner(a.guid, a.pid), " NUMBER_OF("a") ", a.type_index, a.name, a.product_name, a.extdata" \
    " FROM {" table " a} WHERE a.type = 'GPU'"

static const struct database_layout tables_layout = {
    .result = "SELECT m.value FROM {metadata m} WHERE m.tag = '" OWN_MEMBER "'",
    .processes =
        "SELECT owner(r.guid, r.id), r.pid, r.command, n.hostname, r.environment, r.extdata FROM {info_process r}"
        JOIN("info_node", "n", "r.nid") " ORDER BY r.start",
    .gpus = GPUS("info_agent"),
    .records[QUERY_KERNELS] =
        "SELECT " OWNER ", '' category, " KERNEL_NAME("s.display_name", "s.kernel_name") ", '', r.extdata, r.guid,"
        " r.event_id, " ORIGIN ", " TIMES ", " STREAM ", r.dispatch_id Dispatch_ID,"
        " coalesce(" NUMBER_OF("a") ", r.agent_id) GPU_ID, coalesce(r.queue_id, t.queue_id) Queue_Id, "
        SHAPE("r.grid_size_", "r.workgroup_size_") ", coalesce(r.group_segment_size, s.group_segment_size) lds,"
        " coalesce(r.private_segment_size, s.private_segment_size) scr, s.arch_vgpr_count Arch_VGPR,"
        " s.accum_vgpr_count Accum_VGPR, s.sgpr_count SGPR FROM {kernel_dispatch r}" SURROUNDINGS
        JOIN("info_kernel_symbol", "s", "r.kernel_id") JOIN("info_agent", "a", "coalesce(r.agent_id, t.agent_id)"),
    .records[QUERY_COPIES] =
        "SELECT " OWNER ", '' category, n.string, " KEYS ", " ORIGIN ", " TIMES ", " STREAM ", r.size Bytes, "
        COPY_ENDS(IF_GPU("a"), IF_GPU("b")) " FROM {memory_copy r}" SURROUNDINGS JOIN("string", "n", "r.name_id")
        JOIN("info_agent", "a", "r.src_agent_id") JOIN("info_agent", "b", "r.dst_agent_id"),
    /* A mark is a sample. So is a call that took no time, but that has lost its name. */
    .records[QUERY_SPANS] =
        "SELECT " OWNER ", " CATEGORY ", n.string, " KEYS ", " ORIGIN ", " TIMES ", "
        SIZE_IF_MEMORY("n.string", "z.value") " FROM {region r}" SURROUNDINGS CATEGORIES
        JOIN("string", "n", "r.name_id")
        " LEFT JOIN (SELECT g.guid, g.event_id, g.value FROM {arg g} WHERE g." IS_SIZE " GROUP BY g.event_id, g.guid) z"
        " ON z.event_id = r.event_id AND z.guid IS r.guid"
        " UNION ALL SELECT " OWNER ", " CATEGORY ", n.string, " KEYS ", " ORIGIN ", coalesce(r.timestamp, t0.value),"
        " coalesce(r.timestamp, t0.value), NULL FROM {sample r}" SURROUNDINGS CATEGORIES
        JOIN("string", "n", "coalesce(r.name_id, t.name_id)") " WHERE coalesce(k.name, c.string) LIKE '%MARKER%'",
    /* What has a sample was read by the clock, and not around a dispatch. */
    .counts =
        "SELECT r.guid scope, r.event_id item, coalesce(p.name, 'counter_' || r.pmc_id) name, r.value value,"
        " r.extdata extdata FROM {pmc_event r}" JOIN("info_pmc", "p", "r.pmc_id") " WHERE r.sample_id IS NULL AND"
        " r.event_id IN (SELECT d.event_id FROM {kernel_dispatch d} UNION ALL SELECT g.event_id FROM {region g})",
};

/* What is left of a database of which only some views were saved as tables, or one whose tables are of a later schema.
 * The names of these columns have changed over the releases. */
#define VIEW_ROW(category, name, event, item) \
    "SELECT owner(r.guid, r.pid) owner, " category " category, " name ", " event ", '', owner(r.guid, r.pid), " item \
    ", r.tid tid, nullif(r.stack_id, 0) Correlation_Id, r.start Start_Timestamp, r.end End_Timestamp"
#define VIEW_AGENT(of) \
    "coalesce(r." of "agent_log_index, r." of "agent_logical_index, r." of "agent_abs_index, r." of "agent_id)"
#define VIEW_IF_GPU(of) "CASE r." of "agent_type WHEN 'GPU' THEN " VIEW_AGENT(of) " END"
#define VIEW_KERNEL(name, grid, workgroup) \
    VIEW_ROW("''", name, "''", "r.dispatch_id") ", r.dispatch_id Dispatch_ID, " VIEW_AGENT("") " GPU_ID," \
    " r.queue_id Queue_Id, r.stream_id Stream_Id, " SHAPE(grid, workgroup) "," \
    " coalesce(r.lds_size, r.lds_block_size) lds, r.scratch_size scr," \
    " coalesce(r.vgpr_count, r.arch_vgpr_count) Arch_VGPR, r.accum_vgpr_count Accum_VGPR, r.sgpr_count SGPR"

static const struct database_layout views_layout = {
    .result = "SELECT '' WHERE 0",
    .processes = "SELECT owner(r.guid, r.pid), r.pid, r.command, r.hostname, '', '' FROM {processes r}",
    .gpus = GPUS("rocpd_info_agent"),
    .records[QUERY_KERNELS] =
        VIEW_KERNEL("r.name", "r.grid_", "r.workgroup_") " FROM {kernels r} UNION ALL "
        VIEW_KERNEL("r.kernel_name", "r.grid_size_", "r.workgroup_size_") " FROM {counters_collection r}"
        " WHERE NOT EXISTS (SELECT 1 FROM {kernels k}) GROUP BY r.guid, r.pid, r.dispatch_id",
    .records[QUERY_COPIES] =
        VIEW_ROW("''", "r.name", "''", "NULL") ", r.stream_id Stream_Id, r.size Bytes, "
        COPY_ENDS(VIEW_IF_GPU("src_"), VIEW_IF_GPU("dst_")) " FROM {memory_copies r}",
    .records[QUERY_SPANS] = VIEW_ROW("r.category", "r.name", "r.extdata", "NULL") " FROM {regions r}",
    .counts =
        "SELECT owner(r.guid, r.pid) scope, r.dispatch_id item, r.counter_name name, r.value value, '' extdata"
        " FROM {counters_collection r}",
};

/* In these, `guid` counts the processes, and `parent` is the `serial` of the item around. */
#define JSON_ROW(category, name, event, item) \
    "SELECT owner(r.guid, NULL) owner, " category " category, " name ", " event ", " OWN_OBJECT("r.own") ", r.guid, " \
    item ", r.tid tid, nullif(r.correlation, 0) Correlation_Id, r.start Start_Timestamp, r.end End_Timestamp"
#define OWN_OBJECT(member) "char(123) || '\"" OWN_MEMBER "\":' || " member " || char(125)"
#define JSON_NUMBER_OF(agent) "coalesce(" agent ".logical_node, " agent ".node)"
#define JSON_IF_GPU(agent) "CASE " agent ".type WHEN 2 THEN " JSON_NUMBER_OF(agent) " END"
#define JSON_KERNEL(table) \
    JSON_ROW("''", KERNEL_NAME("s.display", "s.mangled"), "''", "r.dispatch_id") ", r.dispatch_id Dispatch_ID, " \
    JSON_NUMBER_OF("a") " GPU_ID, r.queue Queue_Id, r.stream Stream_Id, " SHAPE("r.grid_", "r.workgroup_") "," \
    " coalesce(r.lds, s.lds) lds, r.scratch scr, coalesce(s.vgpr, r.vgpr) Arch_VGPR, s.accum_vgpr Accum_VGPR," \
    " coalesce(s.sgpr, r.sgpr) SGPR FROM {" table " r}" JOIN("symbols", "s", "r.kernel_id") \
    JOIN("agents", "a", "r.agent")
#define OPERATIONS \
    " LEFT JOIN {kinds k} ON k.place = r.kind AND k.guid = r.guid" \
    " LEFT JOIN {operations o} ON o.parent = k.serial AND o.place = r.operation"

const struct database_layout json_layout = {
    .result = "SELECT r.result FROM {processes r} WHERE r.result IS NOT NULL",
    .processes =
        "SELECT owner(r.guid, NULL), r.pid,"
        " (SELECT group_concat(w.word, ' ') FROM {words w} WHERE w.parent = r.serial), r.host, '', "
        OWN_OBJECT("r.own") " FROM {processes r}",
    .gpus =
        "SELECT owner(a.guid, NULL), " JSON_NUMBER_OF("a") ", coalesce(a.type_index, a.gpu_index), a.name, a.product,"
        " a.whole FROM {agents a} WHERE a.type = 2",
    /* With counters and a trace, a dispatch is there twice. */
    .records[QUERY_KERNELS] =
        JSON_KERNEL("traced") " UNION ALL " JSON_KERNEL("counted") " WHERE NOT EXISTS"
        " (SELECT 1 FROM {traced t} WHERE t.dispatch_id = r.dispatch_id AND t.guid = r.guid)",
    .records[QUERY_COPIES] =
        JSON_ROW("''", "coalesce(o.name, 'copy ' || r.operation)", "''", "NULL") ", r.stream Stream_Id, r.bytes Bytes, "
        COPY_ENDS(JSON_IF_GPU("a"), JSON_IF_GPU("b")) " FROM {copies r}" OPERATIONS JOIN("agents", "a", "r.source")
        JOIN("agents", "b", "r.destination"),
    .records[QUERY_SPANS] =
        JSON_ROW("coalesce(k.name, r.origin)", "coalesce(m.message, o.name, r.origin || ' ' || r.operation)", "''",
                 "NULL") ", "
        SIZE_IF_MEMORY("o.name", "(SELECT g.value FROM {arguments g} WHERE g.parent = r.serial AND g." IS_SIZE ")")
        " FROM {spans r}" OPERATIONS JOIN("messages", "m", "r.correlation") " AND r.origin = 'marker_api'",
    .counts =
        "SELECT r.guid scope, d.dispatch_id item, coalesce(c.name, 'counter_' || r.counter) name, r.value value,"
        " '' extdata FROM {samples r} LEFT JOIN {counted d} ON d.serial = r.parent" JOIN("counters", "c", "r.counter"),
};
/* clang-format on */

static bool is_table(const struct database *database, const char *name)
{
    const struct string_map_entry *entry = string_map_find(&database->tables, name, strlen(name));
    return entry && entry->number;
}

static bool has_known_dispatches(struct database *database, const char *suffix)
{
    OWNED char *table = format_string(TABLE_PREFIX "kernel_dispatch%s", suffix);
    return !is_table(database, table) ||
           (database_has_column(database, table, "kernel_id") &&
            (database_has_column(database, table, "start") || database_has_column(database, table, "start_id")));
}

/* What follows the names of its tables of records, such as a recording's UUID. */
static void find_suffixes(const struct database *database, struct string_map *suffixes)
{
    static const char *const stems[] = {TABLE_PREFIX "kernel_dispatch", TABLE_PREFIX "memory_copy",
                                        TABLE_PREFIX "region"};
    for (size_t i = 0; i < database->tables.count; i++) {
        const struct string_map_entry *table = &database->tables.entries[i];
        for (size_t j = 0; j < COUNT_OF(stems) && table->number; j++) {
            size_t length = strlen(stems[j]);
            if (strncmp(table->key, stems[j], length) == 0)
                string_map_insert(suffixes, table->key + length, table->length - length, NULL)->pointer =
                    table->key + length;
        }
    }
}

static bool has_known_views(struct database *database)
{
    return database_has_column(database, "kernels", "name") ||
           database_has_column(database, "counters_collection", "kernel_name") ||
           database_has_column(database, "memory_copies", "start") ||
           database_has_column(database, "regions", "category");
}

static bool refuse_unknown(struct database *database)
{
    enum { NAMES_SHOWN = 5 };
    static const struct table_names names = {TABLE_PREFIX, "", .takes_views = true};
    if (is_table(database, "rocpd_op"))
        return database_refuse(database, "is an SQLite database of rocmProfileData (rpd), whose tables are not "
                                         "those of rocprofv3's rocpd; record the program with rocprofv3 or pmctap");
    if (is_table(database, "KERN") || is_table(database, "A"))
        return database_refuse(database, "is the SQLite database of the first rocprof; name the CSV file beside it");
    sqlite3_stmt *version =
        database_prepare(database, &names, "SELECT m.value FROM {metadata m} WHERE m.tag = 'schema_version'");
    if (database_step(database, version))
        return database_refuse(database,
                               "is a rocpd database of schema %.20s, but has no table or view of kernels as schemas 3 "
                               "and 4 have them; `rocpd convert --output-format csv` gives files that are read",
                               database_text(version, 0));
    struct short_list list = {.limit = NAMES_SHOWN};
    for (size_t i = 0; i < database->tables.count; i++)
        short_list_add(&list, database->tables.entries[i].key);
    OWNED char *tables = short_list_release(&list);
    return database_refuse(database, "is an SQLite database, but not rocprofv3's rocpd: it has %s%.200s",
                           *tables ? "the tables " : "no tables", tables);
}

bool database_find_parts(struct database *database, struct database_part **parts, size_t *count)
{
    SCOPED(string_map) suffixes = {0};
    find_suffixes(database, &suffixes);
    bool are_known = suffixes.count > 0;
    for (size_t i = 0; i < suffixes.count; i++)
        are_known &= has_known_dispatches(database, suffixes.entries[i].key);
    for (size_t i = 0; are_known && i < suffixes.count; i++)
        *APPEND(*parts, *count) =
            (struct database_part){&tables_layout, {.prefix = TABLE_PREFIX, .suffix = suffixes.entries[i].pointer}};
    if (!are_known && has_known_views(database))
        *APPEND(*parts, *count) = (struct database_part){&views_layout, {"", "", .takes_views = true}};
    return *count > 0 ? !database->has_failed : refuse_unknown(database);
}
