#include "cli/formats/rocpd/schema.h"

#include "common/memory.h"
#include "common/string_list.h"

/* AMD's newer commands compare each column's type, default and constraints with their own, and the keys' order too. */
struct schema_table {
    const char *name;
    const char *columns;    /* after id and guid, parted by semicolons */
    const char *references; /* column:table */
};

/* clang-format off */
#define NUMBER " INTEGER;"
#define NEEDED_NUMBER " INTEGER NOT NULL;"
#define WORDS " TEXT;"
#define NEEDED_WORDS " TEXT NOT NULL;"
#define BIG " BIGINT;"
#define OBJECT " JSONB DEFAULT \"{}\" NOT NULL;"
#define ONE_OF(column, values) column " TEXT CHECK (\"" column "\" IN (" values "));"
#define OF_PROCESS "nid" NEEDED_NUMBER "pid" NEEDED_NUMBER
#define INTERVAL "start BIGINT NOT NULL;end BIGINT NOT NULL;"
#define LAST "extdata" OBJECT
#define TO_PROCESS "nid:info_node pid:info_process "
#define TO_THREAD TO_PROCESS "tid:info_thread "

static const struct schema_table tables[] = {
    {"metadata", "tag" NEEDED_WORDS "value" NEEDED_WORDS, ""},
    {"string", "string TEXT NOT NULL UNIQUE ON CONFLICT ABORT", ""},
    {"info_node",
     "hash BIGINT NOT NULL UNIQUE;machine_id TEXT NOT NULL UNIQUE;system_name" WORDS "hostname" WORDS "release" WORDS
     "version" WORDS "hardware_name" WORDS "domain_name" WORDS, ""},
    {"info_process",
     "nid" NEEDED_NUMBER "ppid" NUMBER "pid" NEEDED_NUMBER "init" BIG "fini" BIG "start" BIG "end" BIG "command" WORDS
     "environment" OBJECT LAST, "nid:info_node"},
    {"info_thread",
     "nid" NEEDED_NUMBER "ppid" NUMBER "pid" NEEDED_NUMBER "tid" NEEDED_NUMBER "name" WORDS "start" BIG "end" BIG LAST,
     TO_PROCESS},
    {"info_agent",
     OF_PROCESS ONE_OF("type", "'CPU', 'GPU'") "absolute_index" NUMBER "logical_index" NUMBER "type_index" NUMBER
     "uuid" NUMBER "name" WORDS "model_name" WORDS "vendor_name" WORDS "product_name" WORDS "user_name" WORDS LAST,
     TO_PROCESS},
    {"info_queue", OF_PROCESS "name" WORDS LAST, TO_PROCESS},
    {"info_stream", OF_PROCESS "name" WORDS LAST, TO_PROCESS},
    {"info_pmc",
     OF_PROCESS "agent_id" NUMBER ONE_OF("target_arch", "'CPU', 'GPU'") "event_code INT;instance_id" NUMBER
     "name" NEEDED_WORDS "symbol" NEEDED_WORDS "description" WORDS "long_description TEXT DEFAULT \"\";component" WORDS
     "units TEXT DEFAULT \"\";" ONE_OF("value_type", "'ABS', 'ACCUM', 'RELATIVE'") "block" WORDS "expression" WORDS
     "is_constant" NUMBER "is_derived" NUMBER LAST, TO_PROCESS "agent_id:info_agent"},
    {"info_code_object",
     OF_PROCESS "agent_id" NUMBER "uri" WORDS "load_base" BIG "load_size" BIG "load_delta" BIG
     ONE_OF("storage_type", "'FILE', 'MEMORY'") LAST, TO_PROCESS "agent_id:info_agent"},
    {"info_kernel_symbol",
     OF_PROCESS "code_object_id" NEEDED_NUMBER "kernel_name" WORDS "display_name" WORDS "kernel_object" NUMBER
     "kernarg_segment_size" NUMBER "kernarg_segment_alignment" NUMBER "group_segment_size" NUMBER
     "private_segment_size" NUMBER "sgpr_count" NUMBER "arch_vgpr_count" NUMBER "accum_vgpr_count" NUMBER LAST,
     TO_PROCESS "code_object_id:info_code_object"},
    {"track", "nid" NEEDED_NUMBER "pid" NUMBER "tid" NUMBER "name_id" NUMBER LAST, TO_THREAD "name_id:string"},
    {"event",
     "category_id" NUMBER "stack_id" NUMBER "parent_stack_id" NUMBER "correlation_id" NUMBER "call_stack" OBJECT
     "line_info" OBJECT LAST, "category_id:string"},
    {"arg", "event_id" NEEDED_NUMBER "position" NEEDED_NUMBER "type" NEEDED_WORDS "name" NEEDED_WORDS "value" WORDS LAST,
     "event_id:event"},
    {"pmc_event", "event_id" NUMBER "pmc_id" NEEDED_NUMBER "value REAL DEFAULT 0.0;extdata JSONB DEFAULT \"{}\"",
     "pmc_id:info_pmc event_id:event"},
    {"region", OF_PROCESS "tid" NEEDED_NUMBER INTERVAL "name_id" NEEDED_NUMBER "event_id" NUMBER LAST,
     TO_THREAD "name_id:string event_id:event"},
    {"sample", "track_id" NEEDED_NUMBER "timestamp BIGINT NOT NULL;event_id" NUMBER LAST,
     "track_id:track event_id:event"},
    {"kernel_dispatch",
     OF_PROCESS "tid" NUMBER "agent_id" NEEDED_NUMBER "kernel_id" NEEDED_NUMBER "dispatch_id" NEEDED_NUMBER
     "queue_id" NEEDED_NUMBER "stream_id" NEEDED_NUMBER INTERVAL "private_segment_size" NUMBER
     "group_segment_size" NUMBER "workgroup_size_x" NEEDED_NUMBER "workgroup_size_y" NEEDED_NUMBER
     "workgroup_size_z" NEEDED_NUMBER "grid_size_x" NEEDED_NUMBER "grid_size_y" NEEDED_NUMBER
     "grid_size_z" NEEDED_NUMBER "region_name_id" NUMBER "event_id" NUMBER LAST,
     TO_THREAD "agent_id:info_agent kernel_id:info_kernel_symbol queue_id:info_queue stream_id:info_stream"
     " region_name_id:string event_id:event"},
    {"memory_copy",
     OF_PROCESS "tid" NUMBER INTERVAL "name_id" NEEDED_NUMBER "dst_agent_id" NUMBER "dst_address" NUMBER
     "src_agent_id" NUMBER "src_address" NUMBER "size" NEEDED_NUMBER "queue_id" NUMBER "stream_id" NUMBER
     "region_name_id" NUMBER "event_id" NUMBER LAST,
     TO_THREAD "name_id:string dst_agent_id:info_agent src_agent_id:info_agent stream_id:info_stream"
     " queue_id:info_queue region_name_id:string event_id:event"},
    {"memory_allocate",
     OF_PROCESS "tid" NUMBER "agent_id" NUMBER ONE_OF("type", "'ALLOC', 'FREE', 'REALLOC', 'RECLAIM'")
     ONE_OF("level", "'REAL', 'VIRTUAL', 'SCRATCH'") INTERVAL "address" NUMBER "size" NEEDED_NUMBER "queue_id" NUMBER
     "stream_id" NUMBER "event_id" NUMBER LAST,
     TO_THREAD "agent_id:info_agent stream_id:info_stream queue_id:info_queue event_id:event"},
};

/* In each view, r is the table that it has a row for. Ids are a recording's own, and `rocpd merge` joins several. */
#define WITH(table, alias, key) " LEFT JOIN rocpd_" table " " alias " ON " alias ".id = " key " AND " alias ".guid = r.guid"
#define PROCESS WITH("info_process", "p", "r.pid")
#define EVENT WITH("event", "e", "r.event_id") WITH("string", "c", "e.category_id")
#define RECORD PROCESS WITH("info_thread", "t", "r.tid") EVENT
#define QUEUES WITH("info_queue", "q", "r.queue_id") WITH("info_stream", "m", "r.stream_id")
#define IDENTITY "r.id, r.guid, r.nid, p.pid"
#define TIMING "r.start, r.end, r.end - r.start duration"
#define CAUSE "e.stack_id, e.parent_stack_id, e.correlation_id corr_id"
#define EVENT_DETAILS "r.event_id, " CAUSE ", e.extdata, e.call_stack, e.line_info"
#define AGENT(a, of) a ".absolute_index " of "agent_abs_index, " a ".logical_index " of "agent_log_index, " \
    a ".type_index " of "agent_type_index, " a ".type " of "agent_type"
#define MACHINE "n.id nid, n.machine_id, n.system_name, n.hostname, n.release system_release, n.version system_version"
#define COUNTS " FROM rocpd_pmc_event r JOIN kernels k ON k.event_id = r.event_id AND k.guid = r.guid" \
    WITH("info_pmc", "i", "r.pmc_id")
#define RANKING(rows) \
    "name, count(*) total_calls, sum(duration) / 1e3 total_duration, sum(duration) / count(*) / 1e3 average," \
    " 100.0 * sum(duration) / (SELECT sum(duration) FROM " rows ") percentage FROM " rows " GROUP BY 1 ORDER BY 3 DESC"
#define GPU_WORK "(SELECT guid, agent_id, start, end FROM rocpd_kernel_dispatch UNION ALL" \
    " SELECT guid, dst_agent_id, start, end FROM rocpd_memory_copy)"

static const char *const views[][2] = {
    {"processes", MACHINE ", r.guid, r.ppid, r.pid, r.init, r.start, r.end, r.fini, r.command"
     " FROM rocpd_info_process r" WITH("info_node", "n", "r.nid")},
    {"threads", MACHINE ", r.guid, p.ppid, p.pid, r.tid, r.start, r.end, r.name"
     " FROM rocpd_info_thread r" PROCESS WITH("info_node", "n", "r.nid")},
    {"code_objects", IDENTITY ", a.absolute_index agent_abs_index, r.uri, r.load_base, r.load_size, r.load_delta,"
     " r.storage_type storage_type_str, NULL code_object_size, NULL storage_type, NULL memory_base, NULL memory_size"
     " FROM rocpd_info_code_object r" PROCESS WITH("info_agent", "a", "r.agent_id")},
    {"kernel_symbols", IDENTITY ", r.code_object_id, r.kernel_name, r.display_name, r.kernel_object,"
     " r.kernarg_segment_size, r.kernarg_segment_alignment, r.group_segment_size, r.private_segment_size, r.sgpr_count,"
     " r.arch_vgpr_count, r.accum_vgpr_count, NULL kernel_symbol_size, r.id kernel_id,"
     " NULL kernel_code_entry_byte_offset, r.display_name formatted_kernel_name, r.display_name demangled_kernel_name,"
     " json_extract(r.extdata, '$.truncated_kernel_name') truncated_kernel_name, NULL kernel_address"
     " FROM rocpd_info_kernel_symbol r" PROCESS},
    {"regions", "r.id, r.guid, c.string category, s.string name, r.nid, p.pid, t.tid, " TIMING ", " EVENT_DETAILS
     " FROM rocpd_region r" RECORD WITH("string", "s", "r.name_id")},
    {"region_args", IDENTITY ", a.type, a.name, a.value FROM rocpd_region r"
     " JOIN rocpd_arg a ON a.event_id = r.event_id AND a.guid = r.guid" PROCESS},
    {"events_args", "r.event_id, c.string category, e.stack_id, e.parent_stack_id, e.correlation_id,"
     " r.position arg_position, r.type arg_type, r.name arg_name, r.value arg_value, e.call_stack, e.line_info,"
     " r.extdata FROM rocpd_arg r" EVENT},
    {"stream_args", "r.id argument_id, r.event_id, r.position arg_position, r.type arg_type, r.value arg_value,"
     " m.id stream_id, m.nid, p.pid, m.name stream_name, m.extdata FROM rocpd_arg r"
     WITH("info_stream", "m", "json_extract(r.extdata, '$.stream_id')") WITH("info_process", "p", "m.pid")
     " WHERE r.name = 'stream'"},
    {"samples", "r.id, r.guid, c.string category, s.string name, k.nid, p.pid, t.tid, r.timestamp, " EVENT_DETAILS
     " FROM rocpd_sample r" WITH("track", "k", "r.track_id") WITH("info_process", "p", "k.pid")
     WITH("info_thread", "t", "k.tid") WITH("string", "s", "k.name_id") EVENT},
    {"sample_regions", "id, guid, category, name, nid, pid, tid, timestamp start, timestamp \"end\", 0 duration,"
     " event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info FROM samples"},
    {"regions_and_samples", "* FROM regions UNION ALL SELECT * FROM sample_regions"},
    {"kernels", IDENTITY ", t.tid, c.string category, g.string region, s.display_name name, " AGENT("a", "") ","
     " s.code_object_id, r.kernel_id, r.dispatch_id, r.stream_id, r.queue_id, q.name queue, m.name stream, " TIMING ","
     " r.grid_size_x grid_x, r.grid_size_y grid_y, r.grid_size_z grid_z, r.workgroup_size_x workgroup_x,"
     " r.workgroup_size_y workgroup_y, r.workgroup_size_z workgroup_z, r.group_segment_size lds_size,"
     " r.private_segment_size scratch_size, s.arch_vgpr_count vgpr_count, s.accum_vgpr_count, s.sgpr_count,"
     " s.group_segment_size static_lds_size, s.private_segment_size static_scratch_size, " CAUSE ", r.agent_id,"
     " r.event_id FROM rocpd_kernel_dispatch r" RECORD QUEUES WITH("info_agent", "a", "r.agent_id")
     WITH("info_kernel_symbol", "s", "r.kernel_id") WITH("string", "g", "r.region_name_id")},
    {"pmc_info", IDENTITY ", a.absolute_index agent_abs_index, r.is_constant, r.is_derived, r.name, r.description,"
     " r.block, r.expression FROM rocpd_info_pmc r" PROCESS WITH("info_agent", "a", "r.agent_id")},
    {"pmc_events", "r.id, r.guid, r.pmc_id, r.event_id, k.category, k.name, k.nid, k.pid, k.dispatch_id, k.start,"
     " k.end, k.duration, i.name counter_name, r.value counter_value" COUNTS},
    {"counters_collection", "min(r.id) id, r.guid, k.dispatch_id, k.kernel_id, r.event_id, k.corr_id correlation_id,"
     " k.stack_id, k.parent_stack_id, k.pid, k.tid, k.agent_id, k.agent_abs_index, k.agent_log_index,"
     " k.agent_type_index, k.agent_type, k.queue_id, k.grid_x grid_size_x, k.grid_y grid_size_y, k.grid_z grid_size_z,"
     " k.grid_x * k.grid_y * k.grid_z grid_size, k.name kernel_name, k.region kernel_region,"
     " k.workgroup_x workgroup_size_x, k.workgroup_y workgroup_size_y, k.workgroup_z workgroup_size_z,"
     " k.workgroup_x * k.workgroup_y * k.workgroup_z workgroup_size, k.lds_size lds_block_size, k.scratch_size,"
     " k.vgpr_count, k.accum_vgpr_count, k.sgpr_count, i.name counter_name, i.symbol counter_symbol, i.component,"
     " i.description, i.block, i.expression, i.value_type, i.id counter_id, sum(r.value) value, k.start, k.end,"
     " i.is_constant, i.is_derived, k.duration, k.category, k.nid, '{}' extdata, k.code_object_id" COUNTS
     " GROUP BY r.guid, r.event_id, i.name"},
    {"memory_copies", IDENTITY ", t.tid, c.string category, " TIMING ", s.string name, g.string region_name,"
     " r.stream_id, r.queue_id, m.name stream_name, q.name queue_name, r.size, b.name dst_device, " AGENT("b", "dst_") ","
     " r.dst_address, a.name src_device, " AGENT("a", "src_") ", r.src_address, " CAUSE " FROM rocpd_memory_copy r"
     RECORD QUEUES WITH("string", "s", "r.name_id") WITH("string", "g", "r.region_name_id")
     WITH("info_agent", "a", "r.src_agent_id") WITH("info_agent", "b", "r.dst_agent_id")},
    {"memory_allocations", IDENTITY ", t.tid, c.string category, " TIMING ", r.type, r.level, a.name agent_name, "
     AGENT("a", "") ", r.address, r.size, r.queue_id, q.name queue_name, r.stream_id, m.name stream_name, " CAUSE
     " FROM rocpd_memory_allocate r" RECORD QUEUES WITH("info_agent", "a", "r.agent_id")},
    {"scratch_memory", "*, type operation, NULL alloc_flags, corr_id correlation_id, '{}' event_extdata"
     " FROM memory_allocations WHERE level = 'SCRATCH'"},
    {"top_kernels", RANKING("kernels")},
    {"top", RANKING("(SELECT name, duration FROM kernels UNION ALL SELECT name, duration FROM memory_copies"
     " UNION ALL SELECT name, duration FROM regions)")},
    {"busy", "r.agent_id, a.type, sum(r.end - r.start) GpuTime, WallTime, 1.0 * sum(r.end - r.start) / WallTime Busy"
     " FROM (SELECT max(end) - min(start) WallTime FROM " GPU_WORK "), " GPU_WORK " r"
     WITH("info_agent", "a", "r.agent_id") " GROUP BY r.guid, r.agent_id"},
};
/* clang-format on */

static void append_table(struct text *sql, const struct schema_table *table, const char *guid, const char *suffix)
{
    SCOPED(string_list) columns = {0}, references = {0};
    string_list_split(&columns, table->columns, ";");
    string_list_split(&references, table->references, " :");
    text_format(sql, "CREATE TABLE rocpd_%s%s (id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT", table->name, suffix);
    if (table != tables)
        text_format(sql, ", guid TEXT DEFAULT \"%s\" NOT NULL", guid);
    for (size_t i = 0; i < columns.count; i++)
        text_format(sql, ", %s", columns.items[i]);
    for (size_t i = 0; i < references.count; i += 2)
        text_format(sql, ", FOREIGN KEY (%s) REFERENCES rocpd_%s%s (id) ON UPDATE CASCADE", references.items[i],
                    references.items[i + 1], suffix);
    text_format(sql, ");\nCREATE VIEW rocpd_%s AS SELECT * FROM rocpd_%s%s;\n", table->name, table->name, suffix);
}

void rocpd_append_schema(struct text *sql, const char *guid, const char *suffix)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        append_table(sql, &tables[i], guid, suffix);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        text_format(sql, "CREATE VIEW %s AS SELECT %s;\n", views[i][0], views[i][1]);
    text_format(sql,
                "INSERT INTO rocpd_metadata%s (tag, value) VALUES ('schema_version', '" ROCPD_SCHEMA_VERSION "'),"
                " ('uuid', '%s'), ('guid', '%s'), ('schema_version_major', '3'), ('schema_version_minor', '0'),"
                " ('schema_version_patch', '0');\n",
                suffix, suffix, guid);
}
