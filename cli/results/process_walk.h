/* One source and the tables beside it as a single stream, process by process. */
#pragma once

#include "cli/results/side_tables.h"

/* All of it must outlive the walk. */
struct walk_plan {
    struct record_source *source;               /* NULL if there are side tables alone */
    enum results_status (*next)(void *context); /* NULL, or what to call in place of the source's */
    void *context;
    const char *path; /* of the source, if it can be read again; else NULL */
    const struct side_tables *sides;
    struct record_buffer *buffer;
    size_t column_count;   /* that the buffer has room for */
    size_t *process_count; /* of the whole result so far, which the walk raises */
    const char *continued; /* NULL, or the key of the last of those, which the first record may still be of */
    struct gaps *missing;
    struct problems *problems;
};

struct process_walk;

/* NULL after a problem. */
struct process_walk *walk_open(const struct walk_plan *plan);
void walk_close(struct process_walk *walk);

/* Puts the next record of the buffer's wanted kinds there, with its process_index, the Region that another tool's
 * ranges give it, and a `process` if the source has several that need a name. */
enum results_status walk_next(struct process_walk *walk);
