#include "cli/formats/rocpd/database.h"

#include "cli/files/scratch.h"
#include "cli/formats/csv/slice.h"
#include "common/ascii.h"
#include "common/files.h"
#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "SQLite format 3"

enum { PAGE_SIZE_AT = 16, CHANGE_COUNT_AT = 24, PAGE_COUNT_AT = 28, VALID_FOR_AT = 92, HEADER_BYTES = 100 };
enum { LARGEST_PAGE = 1 << 16, VALUE_BYTE_LIMIT = 64 << 20 };
/* A query of ours takes a few of SQLite's steps for each byte of the file. Only a view can take more. */
enum { STEPS_PER_CALL = 10000, STEPS_PER_BYTE = 200, STEPS_OF_ANY_FILE = 20000000 };

static const char *const journals[] = {"-journal", "-wal"};

bool is_database(const struct window *window)
{
    return window->length >= sizeof MAGIC && memcmp(window->bytes, MAGIC, sizeof MAGIC) == 0;
}

bool database_refuse(struct database *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    OWNED char *fault = format_printable(format, arguments);
    va_end(arguments);
    if (!database->has_failed)
        problems_add(database->problems, PROBLEM_MISTAKE, NULL, "%s %s", database->path, fault);
    database->has_failed = true;
    return false;
}

static bool refuse_for_room(struct database *database, const char *cause)
{
    return database_refuse(database, "cannot be read without a temporary file: %s; set TMPDIR to a folder with room",
                           cause);
}

static bool check(struct database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return !database->has_failed;
    const char *cause = sqlite3_errmsg(database->handle);
    switch (status) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return database_refuse(database, "is a damaged SQLite database: %s; copy it again, or try .recover in sqlite3",
                               cause);
    case SQLITE_AUTH:
    case SQLITE_INTERRUPT:
        return database_refuse(database, "has a view that may never end, as none of rocpd's does");
    case SQLITE_FULL:
    case SQLITE_CANTOPEN:
        return refuse_for_room(database, cause);
    default:
        return database_refuse(database, "cannot be read: SQLite says: %s", cause);
    }
}

static uint64_t big_endian(const struct window *window, size_t at, size_t length)
{
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++)
        number = number << CHAR_BIT | (unsigned char)window->bytes[at + i];
    return number;
}

/* The least that the file must have. */
static uint64_t stated_size(const struct window *window)
{
    if (window->length < HEADER_BYTES || big_endian(window, CHANGE_COUNT_AT, 4) != big_endian(window, VALID_FOR_AT, 4))
        return HEADER_BYTES;
    uint64_t page = big_endian(window, PAGE_SIZE_AT, 2);
    return (page == 1 ? LARGEST_PAGE : page) * big_endian(window, PAGE_COUNT_AT, 4);
}

/* One that has done its work is empty, or starts with zeros. */
static bool is_live_journal(const char *path)
{
    char first = 0;
    int file = is_regular_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_live = file >= 0 && read(file, &first, 1) == 1 && first != 0;
    if (file >= 0)
        close(file);
    return is_live;
}

static bool has_live_journal(const char *path)
{
    bool has_one = false;
    for (size_t i = 0; i < COUNT_OF(journals); i++) {
        OWNED char *journal = format_string("%s%s", path, journals[i]);
        has_one |= is_live_journal(journal);
    }
    return has_one;
}

static bool copy_out(struct database *database, struct window *window, const char *target)
{
    int file = create_file(target);
    while (!database->has_failed) {
        if (file < 0 || write_all(file, window->bytes, window->length) < window->length)
            refuse_for_room(database, strerror(errno));
        if (window->ended)
            break;
        window->at = window->length;
        database->has_failed |= !window_read_more(window, database->problems);
    }
    if (file >= 0)
        close(file);
    return !database->has_failed;
}

/* SQLite undoes or completes an unfinished transaction by writing, so it gets copies to do that to. */
static bool recover(struct database *database, const char *original, const char *copy)
{
    for (size_t i = 0; i < COUNT_OF(journals); i++) {
        OWNED char *from = format_string("%s%s", original, journals[i]);
        OWNED char *to = format_string("%s%s", copy, journals[i]);
        if (!is_live_journal(from))
            continue;
        struct window window;
        database->has_failed |= !window_open(&window, from, database->problems) || !copy_out(database, &window, to);
        window_close(&window);
    }
    if (!database->has_failed && check(database, sqlite3_open_v2(copy, &database->handle, SQLITE_OPEN_READWRITE, NULL)))
        database_run(database, NULL, "PRAGMA journal_mode = DELETE");
    sqlite3_close(database->handle);
    database->handle = NULL;
    return !database->has_failed;
}

static int count_steps(void *state)
{
    struct database *database = state;
    return (database->steps += STEPS_PER_CALL) > database->step_limit;
}

static int forbid_recursion(void *state, int action, const char *first, const char *second, const char *schema,
                            const char *view)
{
    (void)state, (void)first, (void)second, (void)schema, (void)view;
    return action == SQLITE_RECURSIVE ? SQLITE_DENY : SQLITE_OK;
}

static bool connect_to(struct database *database, const char *uri, int flags)
{
    if (!check(database, sqlite3_open_v2(uri, &database->handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL)))
        return false;
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, VALUE_BYTE_LIMIT);
    sqlite3_set_authorizer(database->handle, forbid_recursion, NULL);
    sqlite3_progress_handler(database->handle, STEPS_PER_CALL, count_steps, database);
    return check(database, sqlite3_exec(database->handle,
                                        "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON;"
                                        "PRAGMA temp_store = FILE",
                                        NULL, NULL, NULL));
}

static bool open_file(struct database *database, const char *path, uint64_t least_size)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return database_refuse(database, "cannot be read: %s", strerror(errno));
    if ((uint64_t)status.st_size < least_size)
        return database_refuse(database,
                               "is an SQLite database that was cut short: it has %" PRIu64 " of %" PRIu64
                               " bytes; copy it again, or see whether the disk was full",
                               (uint64_t)status.st_size, least_size);
    database->step_limit = STEPS_OF_ANY_FILE + (uint64_t)status.st_size * STEPS_PER_BYTE;
    SCOPED(text) uri = {0};
    text_append(&uri, "file:");
    percent_encode(&uri, path, "/");
    text_append(&uri, "?immutable=1");
    return connect_to(database, text_string(&uri), SQLITE_OPEN_READONLY) && database_list_tables(database);
}

bool database_open(struct database *database, struct window *window, struct problems *problems)
{
    *database = (struct database){.path = copy_string(window->path), .problems = problems, .step_limit = UINT64_MAX};
    OWNED char *path = realpath(window->path, NULL);
    bool is_plain = path && is_regular_file(path) && gzdirect(window->file);
    database->was_unfinished = is_plain && has_live_journal(path);
    uint64_t least_size = database->was_unfinished ? 0 : stated_size(window);
    if (is_plain && !database->was_unfinished)
        return open_file(database, path, least_size);

    OWNED char *folder = scratch_folder_create(scratch_place(), "pmctap-rocpd");
    if (!folder)
        return refuse_for_room(database, strerror(errno));
    OWNED char *copy = path_join(folder, "copy.db");
    bool is_open = copy_out(database, window, copy) && (!database->was_unfinished || recover(database, path, copy)) &&
                   open_file(database, copy, least_size);
    scratch_folder_remove(folder);
    return is_open;
}

bool database_open_scratch(struct database *database, const char *path, struct problems *problems)
{
    *database = (struct database){.path = copy_string(path), .problems = problems, .step_limit = UINT64_MAX};
    return connect_to(database, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) &&
           database_run(database, NULL, "PRAGMA journal_mode = OFF");
}

void database_close(struct database *database)
{
    for (sqlite3_stmt *left; database->handle && (left = sqlite3_next_stmt(database->handle, NULL));)
        sqlite3_finalize(left);
    sqlite3_close(database->handle);
    string_map_destroy(&database->tables);
    free(database->path);
}

bool database_list_tables(struct database *database)
{
    sqlite3_stmt *list = database_prepare(
        database, NULL,
        "SELECT name, type = 'table' FROM sqlite_master WHERE type = 'view' OR type = 'table' AND rootpage > 0");
    while (database_step(database, list)) {
        const char *name = database_text(list, 0);
        string_map_insert(&database->tables, name, strlen(name), NULL)->number = sqlite3_column_int(list, 1);
    }
    sqlite3_finalize(list);
    return !database->has_failed;
}

static void append_name(struct text *sql, const char *name)
{
    text_append_char(sql, '"');
    for (; *name; name++)
        text_append_bytes(sql, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
    text_append_char(sql, '"');
}

static sqlite3_stmt *select_all(struct database *database, const char *table)
{
    SCOPED(text) sql = {0};
    text_append(&sql, "SELECT * FROM main.");
    append_name(&sql, table);
    return database_prepare(database, NULL, text_string(&sql));
}

static bool gives_column(sqlite3_stmt *statement, const char *column)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        if (ascii_compare(sqlite3_column_name(statement, i), column) == 0)
            return true;
    return false;
}

bool database_has_column(struct database *database, const char *table, const char *column)
{
    sqlite3_stmt *all = string_map_find(&database->tables, table, strlen(table)) ? select_all(database, table) : NULL;
    bool has_it = gives_column(all, column);
    sqlite3_finalize(all);
    return has_it;
}

/* The X of every alias.X in `sql`. */
static void find_columns(const char *sql, const char *alias, struct string_list *columns)
{
    for (size_t length; *sql; sql += length + (length == 0)) {
        length = kernel_name_word_length(sql);
        if (length == strlen(alias) && strncmp(sql, alias, length) == 0 && sql[length] == '.') {
            OWNED char *column = copy_bytes(sql + length + 1, kernel_name_word_length(sql + length + 1));
            string_list_add_once(columns, column);
        }
    }
}

static void append_table(struct database *database, const struct table_names *names, const char *sql,
                         const char *reference, struct text *out)
{
    size_t length = strcspn(reference, " ");
    OWNED char *table = format_string("%s%.*s%s", names->prefix, (int)length, reference, names->suffix);
    OWNED char *alias = copy_bytes(reference + length + 1, strcspn(reference + length + 1, "}"));
    const struct string_map_entry *found = string_map_find(&database->tables, table, strlen(table));
    sqlite3_stmt *all = found && (found->number || names->takes_views) ? select_all(database, table) : NULL;
    SCOPED(string_list) columns = {0};
    find_columns(sql, alias, &columns);
    text_append(out, "(SELECT 1");
    for (size_t i = 0; i < columns.count; i++)
        text_format(out, ", %s\"%s\"", gives_column(all, columns.items[i]) ? "" : "NULL AS ", columns.items[i]);
    text_append(out, all ? " FROM main." : " WHERE 0");
    if (all)
        append_name(out, table);
    text_format(out, ") %s", alias);
    sqlite3_finalize(all);
}

sqlite3_stmt *database_prepare(struct database *database, const struct table_names *names, const char *sql)
{
    SCOPED(text) whole = {0};
    for (const char *at = sql; *at; at++) {
        if (names && *at == '{') {
            append_table(database, names, sql, at + 1, &whole);
            at = strchr(at, '}');
        } else {
            text_append_char(&whole, *at);
        }
    }
    sqlite3_stmt *statement = NULL;
    if (!database->has_failed)
        check(database, sqlite3_prepare_v2(database->handle, text_string(&whole), -1, &statement, NULL));
    return statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
    if (!statement || database->has_failed)
        return false;
    int status = sqlite3_step(statement);
    return check(database, status) && status == SQLITE_ROW;
}

bool database_run(struct database *database, const struct table_names *names, const char *sql)
{
    sqlite3_stmt *statement = database_prepare(database, names, sql);
    database_step(database, statement);
    sqlite3_finalize(statement);
    return !database->has_failed;
}

struct cell database_cell(sqlite3_value *value)
{
    struct cell cell = {CELL_EMPTY};
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return exact_cell((long double)sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return isfinite(sqlite3_value_double(value)) ? exact_cell(sqlite3_value_double(value)) : cell;
    case SQLITE_TEXT:
        return slice_number(slice_of((const char *)sqlite3_value_text(value)), DECIMAL_POINT, &cell) ? (struct cell){0}
                                                                                                     : cell;
    default:
        return cell;
    }
}

void database_bind_cell(sqlite3_stmt *statement, int parameter, struct cell cell)
{
    char digits[DECIMAL_DIGITS_MAX];
    if (cell.kind == CELL_EMPTY)
        sqlite3_bind_null(statement, parameter);
    else if (cell.kind == CELL_REAL)
        sqlite3_bind_double(statement, parameter, cell.real);
    else if (cell.count <= INT64_MAX)
        sqlite3_bind_int64(statement, parameter, (int64_t)cell.count);
    else
        sqlite3_bind_text(statement, parameter, digits, (int)(format_decimal(digits, cell.count) - digits),
                          SQLITE_TRANSIENT);
}

const char *database_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}
