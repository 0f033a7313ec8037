/* An SQLite database that may come from anywhere. The user's file is never written or locked. */
#pragma once

#include "cli/formats/csv/window.h"
#include "common/string_map.h"
#include "record/cell.h"

#include <sqlite3.h>

struct database {
    sqlite3 *handle;
    char *path; /* for messages */
    struct problems *problems;
    bool has_failed;     /* a problem has been added; all calls below then do nothing */
    bool was_unfinished; /* its writer had left a journal, and what is read is the state before that */
    uint64_t steps, step_limit;
    struct string_map tables; /* and views; the number is whether it is a table */
};

bool is_database(const struct window *window);

/* The caller closes the database whatever these return, and does not move it. The first takes a window on the start. */
bool database_open(struct database *database, struct window *window, struct problems *problems);
/* An empty one in a temporary file, for what is read from `path`. */
bool database_open_scratch(struct database *database, const char *path, struct problems *problems);
/* Frees its statements too. */
void database_close(struct database *database);

/* Adds a mistake, which starts with the path and a blank, and returns false. */
bool database_refuse(struct database *database, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool database_list_tables(struct database *database);
bool database_has_column(struct database *database, const char *table, const char *column);

/* Where the tables of a query are: `{agent a}` in it stands for the table called prefix, agent, suffix, with the alias
 * a. A column of it that is not there is NULL, and a table that is not there has no rows. */
struct table_names {
    const char *prefix, *suffix;
    bool takes_views;
};

/* NULL after a problem. `names` is NULL for SQL that is to be taken as it is. */
sqlite3_stmt *database_prepare(struct database *database, const struct table_names *names, const char *sql);
/* Whether there is a further row. `statement` may be NULL. */
bool database_step(struct database *database, sqlite3_stmt *statement);
bool database_run(struct database *database, const struct table_names *names, const char *sql);

/* A count beyond SQLite's integers is kept as its digits. */
struct cell database_cell(sqlite3_value *value);
void database_bind_cell(sqlite3_stmt *statement, int parameter, struct cell cell);
/* "" for NULL. */
const char *database_text(sqlite3_stmt *statement, int column);
