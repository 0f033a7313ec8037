/* The SQ_<name>.csv files beside a pmc_perf.csv, which add their SQ_ACCUM_PREV_HIRES to its rows by position. */
#pragma once

#include "cli/formats/formats.h"

/* Start from {0}. */
struct level_files {
    struct level_file *items;
    size_t count;
    struct problems faults; /* none of which fails the result */
};

/* Opens those beside `table`, unless there is just one and the table has its column. */
void level_files_open(struct level_files *files, const char *table, struct record_buffer *buffer,
                      struct problems *problems);
void level_files_close(struct level_files *files);

/* Reads the next row of each. A file whose row is of another dispatch gets a warning, and is left from there on. */
void level_files_read(struct level_files *files, const struct record *dispatch, struct cell *columns,
                      struct problems *problems);
