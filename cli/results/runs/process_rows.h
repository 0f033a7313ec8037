/* The rows of one process in Dispatch_ID order, from all its files. The library writes rows as they finish, so a file
 * is only nearly sorted: the places of the rows that came late are kept, and no others. */
#pragma once

#include "cli/formats/csv/table.h"
#include "cli/results/runs/folder.h"
#include "record/fields.h"

/* The columns of the joined table: all that any process file has. Column n is field n, and the counters follow. */

struct join_column {
    const char *name;
    const char *level_counter; /* set for SQ_ACCUM_PREV_HIRES, which is another column beside each LEVEL counter */
    size_t *companions;        /* for such a column, the counters of its pass, with itself */
    size_t companion_count;
    bool was_counted; /* a file with rows has it */
    bool is_filled;   /* some row has a value in it */
};

struct join_columns {
    struct join_column *items;
    size_t count;
    struct string_map by_key;
};

void join_columns_init(struct join_columns *columns, const struct output_folder *folder);
void join_columns_destroy(struct join_columns *columns);

/* Finds or adds a column. */
size_t join_columns_add(struct join_columns *columns, const char *name);
size_t join_columns_add_accumulator(struct join_columns *columns, const char *level_counter);
void join_column_add_companion(struct join_column *accumulator, size_t column);
/* TABLE_NO_COLUMN if there is none. */
size_t join_columns_find(const struct join_columns *columns, const char *name);

/* How many SQ_ACCUM_PREV_HIRES columns have values, and which is the last. */
size_t join_columns_count_accumulators(const struct join_columns *columns, size_t *last);

/* One file, open at one row. */
struct process_table {
    const struct process *process;
    const struct process_file *file;
    struct table *table;
    size_t *map;                       /* from its columns to the joined ones */
    size_t places[RECORD_FIELD_COUNT]; /* or TABLE_NO_COLUMN */
    uint64_t dispatch_id;
    uint64_t rows_without_id;
};

/* For a process's files of any kind. */
extern const struct table_options own_table_options;
/* Opens one of those, or what an earlier merge wrote, and finds each field's column. NULL, without a word, if that
 * fails. */
struct table *joined_table_open(const char *path, size_t places[RECORD_FIELD_COUNT]);

/* The caller closes it either way. */
bool process_table_open(struct process_table *table, const struct process *process, const struct process_file *file,
                        struct join_columns *columns, struct problems *problems);
void process_table_destroy(struct process_table *table);
/* Passes over damaged rows. */
enum table_status process_table_next(struct process_table *table);
struct slice process_table_field(const struct process_table *table, enum field field);
/* 0 for a cell that is no count. */
uint64_t process_table_count(const struct process_table *table, enum field field);

/* As flags_parse(). */
unsigned process_table_flags(const struct process_table *table);
/* Whether a flag says that the library may have withheld single counts, which it could not believe. */
bool process_table_is_doubted(const struct process_table *table);
/* Whether a GPU counter's cell in this row can be empty for no cause but its formula. */
bool process_table_was_counted(const struct process_table *table);

/* A row of a large file, from which it can be read. */
struct file_mark {
    struct table_place place;
    uint64_t rows_before, greatest_id_before;
    uint64_t least_id; /* from it on; in a worker's reply, up to the next */
};

struct row_place {
    uint64_t dispatch_id;
    size_t file;
    struct table_place place;
};

struct row_place process_table_place(const struct process_table *table);
void row_places_sort(struct row_place *places, size_t count);

struct process_rows;

/* The files must have been read once, for their `rows` and `is_sorted`. NULL on failure. */
struct process_rows *process_rows_open(const struct process *process, struct join_columns *columns,
                                       struct problems *problems);
void process_rows_close(struct process_rows *rows);

/* The row is valid until the next call of either function. */
enum table_status process_rows_next(struct process_rows *rows, const struct process_table **row);
/* Goes back to a row given before, without disturbing the order. */
enum table_status process_rows_revisit(struct process_rows *rows, struct row_place place,
                                       const struct process_table **row);
