/* The formats of results. Each is one file, which turns a file into records or records into a file, and has a row in
 * the table of format_table.h. */
#pragma once

#include "cli/formats/csv/table.h"
#include "record/result.h"

#include "common/string_map.h"
#include "common/text.h"
#include "record/record.h"

enum { RECORD_NAMES_MIB_LIMIT = 64 };

/* A record with what it points to, while it waits outside its buffer. Start from {0}. */
struct held_record {
    struct record record;
    struct cell *columns; /* for the owner to allocate */
    struct text texts[RECORD_FIELD_COUNT - NUMBER_FIELD_COUNT];
};

void held_record_destroy(struct held_record *held);

/* What the sources of one result read into, whatever their format. Start from {0}. */
struct record_buffer {
    struct record record;
    struct string_map column_names; /* in order; the number is whether that column is blank */
    struct cell *columns;           /* for the owner to allocate, once all sources have named theirs */
    const char *accumulator;        /* NULL, or what the open source's SQ_ACCUM_PREV_HIRES is to be called */

    /* Those that anybody will look at. It is set after open() and before next(), which may pass over the others. */
    unsigned wanted_kinds;

    struct text texts[RECORD_FIELD_COUNT - NUMBER_FIELD_COUNT];
    struct string_map names[RECORD_KIND_COUNT];
    struct string_map long_texts; /* the hashes of the distinct ones */
    size_t name_bytes;
    struct string_map store; /* for what a source wants to outlive it */
};

void record_buffer_destroy(struct record_buffer *buffer);
/* Exchanges the two records, so that a second source can be read between two records of the first. */
void record_buffer_swap(struct record_buffer *buffer, struct held_record *held);

/* The result's name for a column of the open source. */
struct slice record_buffer_column_name(const struct record_buffer *buffer, struct slice name);
/* Finds or adds such a column. */
size_t record_buffer_column(struct record_buffer *buffer, struct slice name);

/* Starts a record of that kind, of one call and with every field and column empty. */
void record_buffer_begin(struct record_buffer *buffer, enum record_kind kind);
/* Gives the record its start, its end, and the duration that follows from them. */
void record_buffer_set_times(struct record_buffer *buffer, struct cell start, struct cell end);

/* Gives the record, whose kind must be set, a copy. Any tool's word for a copy's direction becomes ours.
 * False once the distinct texts pass their limit. */
bool record_buffer_set_text(struct record_buffer *buffer, enum field field, struct slice text);

/* Without ".kd" in any of its spellings. */
struct slice bare_kernel_name(struct slice name);

/* A file that is about to be read. It is opened only once, since it may be a pipe. */
struct format_input {
    const struct format *format; /* that recognised it */
    struct window window;        /* on its first bytes, until a reader or input_table() takes it over */
    struct table *table;
    bool is_own; /* pmctap wrote it, as the files beside it show */
    struct record_buffer *buffer;
    struct problems *problems;
};

/* What each reader's state starts with. */
struct record_source {
    const struct format *format;
    unsigned kinds; /* those that were traced, even if they have no record */
    /* Of its kernels. Without FIELD_REGION, the results work out every record's from the ranges and the calls. */
    bool has_field[FIELD_COUNT];

    /* For a file that describes its own processes: open() sets them, in the buffer's store. The results take their
     * `command`, `rocm_version` and `gpus`, whose `id` is what the records have as GPU_ID. */
    struct process *processes;
    size_t process_count;
    const char *process_key; /* NULL, or what the tables beside this one know the current record's process by */
    size_t process;          /* which of them the current record is of; one's records all come before the next one's */
    bool is_own; /* exported from pmctap's own result, so that `processes` are whole and become the description's */
    struct gaps missing; /* that the file itself tells of; close() frees them */

    uint64_t torn_line; /* after the last record: where the file was cut short, or 0 */
};

/* A file that is being written. */
struct record_sink {
    const struct results_description *description;
    const void *style; /* a format's own options, or NULL */
    struct text *out;
    struct problems *problems;
    bool (*flush)(struct record_sink *sink); /* NULL, or empties `out`, for an end() that has much to write */
    bool wants_preview;                      /* for begin() to set */
};

struct format {
    const char *title;      /* for people; NULL if it is not read */
    bool is_summary;        /* it has a record for each kernel, not for each dispatch */
    unsigned written_kinds; /* those that put() takes besides kernels */

    bool (*recognise)(struct format_input *input);
    /* Names all its columns to the buffer, or returns NULL after a problem. */
    struct record_source *(*open)(struct format_input *input);
    /* NULL, or gives a second source on what an unread one has loaded, without counts. That one must outlive it. */
    struct record_source *(*open_twin)(struct record_source *source, struct record_buffer *buffer);
    /* Sets the buffer's record but for its device and counters, and those columns that this source has. */
    enum results_status (*next)(struct record_source *source);
    void (*close)(struct record_source *source);

    /* Returns the writer, or NULL after a problem. The sink outlives it. */
    void *(*begin)(struct record_sink *sink);
    /* If the sink wants it and the result can be read twice, this sees every record before put() sees any. */
    void (*preview)(void *writer, const struct record *record);
    void (*put)(void *writer, const struct record *record);
    /* Frees the writer. Returns whether the file is worth keeping, as it never is unless all records were put. */
    bool (*end)(void *writer, bool has_all);
};

/* NULL after a problem. */
struct record_source *source_open(const char *path, bool is_own, struct record_buffer *buffer,
                                  struct problems *problems);
void source_close(struct record_source *source);
void refuse_as_no_kernels(const char *path, struct problems *problems);

/* Whether its header is that of a table of copies, calls or ranges. */
bool is_trace_table(const char *path);
/* Whether it is a database or a document with results. That takes opening it unless `trusts_start`. */
bool is_self_describing_result(const char *path, bool trusts_start);
/* Whether the file's header is that of a tool whose results can have any name. */
bool is_freely_named_result(const char *path);

/* For the formats that are CSV. NULL, after a problem, if the file is no table of results. */
struct table *input_table(struct format_input *input);
bool input_has_column(struct format_input *input, const char *name);
bool input_has_field(struct format_input *input, enum field field);
extern const struct table_options result_table_options;
