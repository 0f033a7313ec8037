/* The columns of the joined table: all that any process file has. Column n is field n, and the counters follow. */
#pragma once

#include "cli/formats/csv/table.h"
#include "cli/results/runs/folder.h"
#include "record/fields.h"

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
/* TABLE_NO_COLUMN if there is none. */
size_t join_columns_find(const struct join_columns *columns, const char *name);

/* For each column of `table`, the joined one, which is added if need be. The caller frees the result. */
size_t *join_columns_map(struct join_columns *columns, const struct table *table, const struct process_file *file);

/* How many SQ_ACCUM_PREV_HIRES columns have values, and which is the last. */
size_t join_columns_count_accumulators(const struct join_columns *columns, size_t *last);
