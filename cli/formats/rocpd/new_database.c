#include "cli/formats/rocpd/new_database.h"

#include "cli/files/scratch.h"
#include "cli/formats/rocpd/schema.h"
#include "cli/formats/rocpd/spool.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

/* clang-format off */
static const char *const row_types[ROW_TYPE_COUNT][2] = {
    [ADD_METADATA] = {"metadata", "tag, value"},
    [ADD_STRING] = {"string", "string"},
    [ADD_NODE] = {"info_node", "hash, machine_id, hostname, system_name"},
    [ADD_PROCESS] = {"info_process", "id, nid, pid, init, fini, start, end, command, environment, extdata"},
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

struct new_database {
    struct record_sink *sink;
    sqlite3 *handle;
    int file;
    char *failure;
    char *suffix;
    struct {
        sqlite3_stmt *insert;
        int given;
    } rows[ROW_TYPE_COUNT];
};

static void check(struct new_database *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !database->failure)
        database->failure = copy_string(sqlite3_errmsg(database->handle));
}

void row_give_number(struct new_database *database, enum row_type type, uint64_t number)
{
    sqlite3_bind_int64(database->rows[type].insert, ++database->rows[type].given, (int64_t)number);
}

void row_give_real(struct new_database *database, enum row_type type, double number)
{
    sqlite3_bind_double(database->rows[type].insert, ++database->rows[type].given, number);
}

/* Python's sqlite3, which AMD's tools use, fails on a text that is no UTF-8. */
void row_give_text(struct new_database *database, enum row_type type, const char *text)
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
    sqlite3_bind_text(database->rows[type].insert, ++database->rows[type].given, text, -1, SQLITE_TRANSIENT);
}

uint64_t row_add(struct new_database *database, enum row_type type)
{
    database->rows[type].given = 0;
    if (database->failure)
        return 0;
    check(database, sqlite3_step(database->rows[type].insert));
    sqlite3_reset(database->rows[type].insert);
    return sqlite3_last_insert_rowid(database->handle);
}

static void prepare_insert(struct new_database *database, enum row_type type)
{
    SCOPED(text) sql = {0};
    text_format(&sql, "INSERT INTO rocpd_%s%s (%s) VALUES (?", row_types[type][0], database->suffix,
                row_types[type][1]);
    for (const char *comma = row_types[type][1]; (comma = strchr(comma, ',')); comma++)
        text_append(&sql, ", ?");
    text_append(&sql, ")");
    check(database, sqlite3_prepare_v2(database->handle, text_string(&sql), -1, &database->rows[type].insert, NULL));
}

static void create_tables(struct new_database *database)
{
    char one[RUN_ID_SIZE], other[RUN_ID_SIZE];
    fresh_run_id(one);
    fresh_run_id(other);
    OWNED char *guid = format_string("%.8s-%.4s-%.4s-%.4s-%s", one, one + 8, one + 12, other, other + 4);
    database->suffix = format_string("_%s", guid);
    for (char *dash; (dash = strchr(database->suffix, '-'));)
        *dash = '_';
    SCOPED(text) sql = {0};
    text_append(&sql, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN;");
    rocpd_append_schema(&sql, guid, database->suffix);
    check(database, sqlite3_exec(database->handle, text_string(&sql), NULL, NULL, NULL));
    for (enum row_type type = 0; type < ROW_TYPE_COUNT; type++)
        prepare_insert(database, type);
}

/* SQLite needs a file that it can seek in. It loses its name at once, so that no kill leaves it behind. */
struct new_database *new_database_begin(struct record_sink *sink)
{
    OWNED char *folder = scratch_folder_create(scratch_place(), "pmctap-rocpd");
    if (!folder) {
        sink_refuse_for_room(sink, strerror(errno));
        return NULL;
    }
    OWNED char *path = path_join(folder, "export.db");
    struct new_database *database = allocate(1, sizeof *database);
    database->sink = sink;
    check(database, sqlite3_open_v2(path, &database->handle,
                                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none"));
    database->file = open(path, O_RDONLY | O_CLOEXEC);
    create_tables(database);
    scratch_folder_remove(folder);
    if (!database->failure)
        return database;
    new_database_end(database, false);
    return NULL;
}

bool new_database_end(struct new_database *database, bool has_all)
{
    if (has_all)
        check(database, sqlite3_exec(database->handle, "COMMIT", NULL, NULL, NULL));
    if (has_all && !database->failure && !sink_append_file(database->sink, database->file))
        database->failure = copy_string(strerror(errno));
    OWNED char *failure = database->failure;
    if (failure)
        sink_refuse_for_room(database->sink, failure);
    for (enum row_type type = 0; type < ROW_TYPE_COUNT; type++)
        sqlite3_finalize(database->rows[type].insert);
    sqlite3_close(database->handle);
    if (database->file >= 0)
        close(database->file);
    free(database->suffix);
    free(database);
    return has_all && !failure;
}
