/* rocprofv3's JSON or database, with all its kinds, written again in both formats. A text that starts with CREATE is
 * the SQL that makes the database, since a mutation of a database's bytes seldom gets past SQLite. */
#include "cli/formats/format_table.h"
#include "tests/unit/results_in_memory.h"

#include <sqlite3.h>

enum { SQL_STEP_LIMIT = 100000, SQL_VALUE_LIMIT = 1 << 16 };

static int stop(void *state)
{
    (void)state;
    return true;
}

static int forbid_files(void *state, int action, const char *first, const char *second, const char *schema,
                        const char *view)
{
    (void)state, (void)first, (void)second, (void)schema, (void)view;
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA ? SQLITE_DENY : SQLITE_OK;
}

static struct results *results_of_sql(const uint8_t *data, size_t size)
{
    OWNED char *sql = copy_bytes((const char *)data, size);
    sqlite3 *database;
    sqlite3_open(":memory:", &database);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, SQL_VALUE_LIMIT);
    sqlite3_progress_handler(database, SQL_STEP_LIMIT, stop, NULL);
    sqlite3_set_authorizer(database, forbid_files, NULL);
    sqlite3_exec(database, sql, NULL, NULL, NULL);
    sqlite3_set_authorizer(database, NULL, NULL);
    sqlite3_int64 length;
    unsigned char *bytes = sqlite3_serialize(database, "main", &length, 0);
    struct results *results = bytes ? results_in_memory(bytes, length, NULL) : NULL;
    sqlite3_free(bytes);
    sqlite3_close(database);
    return results;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_sql = size > strlen("CREATE") && memcmp(data, "CREATE", strlen("CREATE")) == 0;
    struct results *results = is_sql ? results_of_sql(data, size) : results_in_memory(data, size, NULL);
    if (!results)
        return 0;
    SCOPED(text) out = {0};
    struct record_sink sink = {.description = results_describe(results), .out = &out};
    const struct format *format = size % 2 ? &rocpd_format : &rocprofv3_json_format;
    results_want(results, ALL_KINDS);
    void *writer = format->begin(&sink);
    for (const struct record *record; writer && results_next(results, &record) == RESULTS_RECORD;)
        format->put(writer, record);
    if (writer)
        format->end(writer, true);
    results_close(results);
    return 0;
}
