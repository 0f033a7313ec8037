/* Records from the parts of a database. */
#pragma once

#include "cli/formats/rocpd/layouts.h"
#include "cli/formats/rocpd/own_members.h"

/* The rows of one query, one ahead of the reader. */
struct row_cursor {
    sqlite3_stmt *rows; /* NULL after the last */
    enum field fields[FIELD_COUNT];
};

struct surveyed_query {
    unsigned kinds;
    bool is_unordered; /* its rows do not come process by process */
};

struct database_source {
    struct record_source source;
    struct record_buffer *buffer;
    struct database database;
    struct database_part *parts;
    size_t part_count, part;

    /* What database_survey() finds. */
    struct surveyed_query (*queries)[QUERY_COUNT]; /* for each part */
    bool has_counts, is_export;
    struct string_map owner_keys; /* by part, guid and pid, in the order of `owners` */
    struct own_process *owners;   /* whose `place` is among the source's processes */
    size_t owner_count;
    struct string_map categories; /* the number is the kind */
    struct text key;
    size_t asked_part; /* whose query runs just now, for this reader or its twin */

    struct database_source *original; /* itself, or of a twin, that which owns the connection and the survey */
    struct row_cursor cursors[QUERY_COUNT];
    bool is_in_part;
    sqlite3_stmt *counts;
    struct string_map demangled, own_fields;
};

/* Fills in the record_source, and names the columns to the buffer. */
bool database_survey(struct database_source *reader);

/* Of the current row. RECORD_KIND_COUNT if it has none. */
enum record_kind database_row_kind(struct database_source *reader, size_t query, sqlite3_stmt *rows);

/* The parts of the two formats that read. */
struct record_source *rocpd_open(struct format_input *input);
struct record_source *rocprofv3_json_open(struct format_input *input);
struct record_source *database_source_open_twin(struct record_source *source, struct record_buffer *buffer);
enum results_status database_source_next(struct record_source *source);
void database_source_close(struct record_source *source);
