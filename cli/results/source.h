/* One table of results, or the join of an output folder, read a dispatch at a time. */
#pragma once

#include "cli/formats/layout.h"
#include "cli/results/runs/survey.h"

/* What sources read into. Start from {0}. */
struct reading {
    struct string_map column_names; /* the results' columns, in order */
    struct string_map kernels;
    struct string_map long_texts; /* the hashes of the distinct ones */
    size_t name_bytes;
    struct record dispatch;
    struct cell *columns; /* for the owner to allocate, once all sources have named theirs */
    struct text region, call_site, flags, host, run, scratch;
};

void reading_release(struct reading *reading);

struct source;

/* These add their measured columns to `reading`, or return NULL. `is_own_file` marks one that the library wrote, which
 * ends every line. */
struct source *source_open_file(const char *path, bool is_own_file, struct reading *reading, struct problems *problems);
struct source *source_open_bytes(const void *bytes, size_t length, struct reading *reading, struct problems *problems);
struct source *source_open_join(const struct output_folder *folder, struct survey *survey, struct reading *reading,
                                struct problems *problems);
void source_close(struct source *source);

const struct layout *source_layout(const struct source *source);
/* Sets all of the reading's dispatch but its device and counters, and those columns that this source has. */
enum table_status source_next(struct source *source);
/* Where the file was cut short, for the caller to free; else NULL. */
char *source_tear(const struct source *source);
