/* The PC samples in a process folder. */
#pragma once

#include "cli/formats/csv/table.h"
#include "cli/results/runs/folder.h"
#include "record/gap.h"

struct sample_row {
    uint64_t dispatch_id;
    uint64_t code, address; /* both 0 for samples outside any code object */
    struct slice state;     /* empty for host-trap samples; valid until the next row */
    uint64_t samples;
    bool completes;      /* it is the last of its dispatch, and none of those is missing */
    bool follows_damage; /* rows just before it were passed over */
};

/* NULL if it has no header, and without a word if there is no such file. */
struct table *sample_table_open(const char *path, struct problems *problems);

/* False at the end. */
bool sample_table_next(struct table *table, struct sample_row *row);

/* Once the kernels' rows are counted: counts each process's samples, and adds a gap if some dispatches lack theirs. */
void sample_tables_survey(struct output_folder *folder, struct gaps *gaps);

/* Appends the names of the files that sampling has left in the process's folder. */
void list_sample_files(const struct process *process, struct string_list *names);
