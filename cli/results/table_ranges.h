/* A large table with a row for each record, cut into ranges of bytes. A line end may also lie within quotes, so a range
 * is known to start at a row only once the one before it has ended there. */
#pragma once

#include "cli/formats/pmc_perf_reader.h"

/* The command's place in one. */
struct table_cutter {
    struct record_buffer buffer;
    struct pmc_perf_reader *probe;
    uint64_t next, size;
    uint64_t range_bytes; /* these two are the caller's to set */
    bool keeps_processes_whole;
};

/* For a source that has given no record yet. False if it is small, or cannot be cut. Destroy the cutter either way. */
bool table_cutter_init(struct table_cutter *cutter, struct record_source *source, bool is_own);
void table_cutter_destroy(struct table_cutter *cutter);
/* Gives the start and the end of the next range, or false. */
bool table_cutter_next(struct table_cutter *cutter, uint64_t range[2]);

/* The source goes on with the row at that place. */
bool table_source_seek(struct record_source *source, struct table_place place);
/* As its format's next(), but it ends before the first row from `end` on. */
enum results_status table_source_next(struct record_source *source, uint64_t end);
/* Where that row is, or else the one that the source has moved to. */
struct table_place table_source_place(const struct record_source *source);
/* After RESULTS_END: whether its rows have ended just there, or with the file and without a tear. */
bool table_source_ends_at(const struct record_source *source, uint64_t end);
