/* What AMD's formats have no place for, or no way to leave unknown. An export keeps it in members called "pmctap",
 * which AMD's tools pass over, so that it reads back as the result that it was made of. */
#pragma once

#include "cli/formats/formats.h"
#include "writers/json.h"

#include <jansson.h>

#define OWN_MEMBER "pmctap"
/* In that of a count that a double would round. */
#define EXACT_COUNT_KEY "count"

/* The process whose records are being written. Start from {0}. */
struct written_process {
    size_t count;                    /* so far, with this one */
    const struct process *described; /* or NULL */
    struct record common;            /* what a reader gives all its records: pid, rank, host and run */
    struct text host, run;
    uint64_t first_ns, last_ns; /* of its records so far; 0 until one has a time */
};

bool written_process_has(const struct written_process *process, const struct results_description *description,
                         const struct record *record);
/* Makes it the record's. */
void written_process_begin(struct written_process *process, const struct results_description *description,
                           const struct record *record);
void written_process_destroy(struct written_process *process);
const char *written_process_host(const struct written_process *process);

/* A writer starts `stated` as a copy of its process's `common`, and notes there what a reader will make of AMD's
 * members. This does so for one field, and returns the number to write: 0 if it is unknown. */
uint64_t own_state(struct record *stated, const struct record *record, enum field field);
/* The same for the start and the end. A record without them takes no time, and lies among the others and not at the
 * start of the clock, where it would stretch every timeline. */
void own_state_times(struct record *stated, const struct record *record, struct written_process *process);
/* The same for one of the SHAPE_FIELDS, and so for their product. */
uint64_t own_state_extent(struct record *stated, const struct record *record, enum field field);

/* These add OWN_MEMBER to the open object. The first adds none if the record is as stated. */
void own_put_record(struct json_writer *json, const struct results_description *description,
                    const struct record *record, const struct record *stated);
void own_put_process(struct json_writer *json, const struct results_description *description,
                     const struct written_process *process);
/* Once all records are read. */
void own_put_result(struct json_writer *json, const char *key, const struct results_description *description);

struct own_result {
    bool is_own;
    const char *command, *rocm_version;
    struct string_list columns, blank_columns, fields, kinds;
    struct gaps missing;
    struct process *processes;
    size_t process_count;
};

/* All of it belongs to `store`. */
void own_read_result(const char *json, struct own_result *result, struct string_map *store);
/* A process of which nothing is known. */
struct process own_blank_process(struct string_map *store);

/* The OWN_MEMBER of an object's text, or NULL. The caller drops the reference. */
json_t *own_member_of(const char *json);

/* Lays a record's member over the buffer's record. `fields` is a cache, which starts from {0}. False as for
 * record_buffer_set_text(). */
bool own_read_record(json_t *member, struct record_buffer *buffer, struct string_map *fields);

/* Of a process's member: its place among the result's processes, and what its records have in common. */
struct own_process {
    size_t place; /* or RESULTS_NONE */
    struct cell pid, rank;
    const char *host, *run;
};

struct own_process own_read_process(const json_t *member, struct string_map *store);
