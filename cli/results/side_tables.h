/* The tables of copies, calls, ranges and causes that go with a source of kernels, read one process at a time. */
#pragma once

#include "cli/formats/formats.h"

struct output_folder;
struct join_columns;

struct side_table {
    char *path;
    unsigned kinds;                /* none for causes */
    uint64_t rows;                 /* that were written, or 0 if that is unknown */
    const struct process *process; /* whose folder has it, or NULL */
};

/* Start from {0}. */
struct side_tables {
    struct side_table *items;
    size_t count;
    unsigned kinds; /* that were traced */
    bool is_own;
    bool has_field[FIELD_COUNT];        /* of those of a merge */
    const struct output_folder *folder; /* these two for the tables of process folders */
    struct join_columns *columns;
};

/* The tables in the folders of the processes, and of replay passes the first. */
void side_tables_of_processes(struct side_tables *tables, const struct output_folder *folder,
                              struct join_columns *columns);
/* Those that a merge wrote in that directory. */
void side_tables_of_merge(struct side_tables *tables, const char *directory);
/* Those that rocprofv3 or rocpd wrote beside that table, or of which it is one. One that cannot be read gets a warning,
 * and is left out. */
void side_tables_of_tool(struct side_tables *tables, const char *path, struct problems *problems);
/* Names their measured columns to the buffer, and sets `has_field`. */
void side_tables_name_columns(struct side_tables *tables, struct record_buffer *buffer);
void side_tables_destroy(struct side_tables *tables);

struct side_reader;

/* For the buffer's wanted kinds, whose shared tables it reads through once. It adds what they lack to `missing`, which
 * may be NULL. Returns NULL after a problem. */
struct side_reader *side_reader_open(const struct side_tables *tables, struct record_buffer *buffer,
                                     struct gaps *missing, struct problems *problems);
void side_reader_close(struct side_reader *reader);

/* Turns to the process that a source has as `process_key`. Its records are given only once. */
void side_reader_enter(struct side_reader *reader, const char *key);
/* The key of a process that has not been entered, or NULL. It lives as long as the reader. */
const char *side_reader_find_rest(struct side_reader *reader);
/* The process's id, if any of its rows has that. */
struct cell side_reader_pid(const struct side_reader *reader);
/* Its next record. */
enum results_status side_reader_next(struct side_reader *reader);
/* After its last record: the Correlation_Id of one of its dispatches, if host calls are wanted. */
struct cell side_reader_cause(const struct side_reader *reader, uint64_t dispatch_id);
