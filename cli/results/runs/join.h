/* The rows of the joined table, one at a time: by run, rank and process, and then by Dispatch_ID. Only one process's
 * files are open at once. */
#pragma once

#include "cli/formats/formats.h"
#include "cli/results/runs/process_rows.h"

/* Valid until the next one. */
struct joined_row {
    /* For each joined column, as the files have them but with call sites named. The text is NULL where no pass counted
     * soundly. */
    const struct slice *cells;
    const struct process_table *first;        /* the row that gave the ids and times */
    const struct process *passes;             /* the process, or its replay passes */
    const struct process_table *const *parts; /* the row of each of those, or NULL */
    size_t pass_count;
};

struct join;

/* The folder must have been surveyed, which gives `columns`. Without `name_call_sites` they stay raw. */
struct join *join_create(const struct output_folder *folder, struct join_columns *columns, bool name_call_sites,
                         struct problems *problems);
void join_destroy(struct join *join);
/* Not to be called again after TABLE_FAILED. */
enum table_status join_next(struct join *join, const struct joined_row **row);

/* The join as a source of records, and the only one of that buffer. */
struct record_source *join_open_source(const struct output_folder *folder, struct join_columns *columns,
                                       struct record_buffer *buffer, struct problems *problems);
