/* Reads rocprofv3's pc_sampling_host_trap.csv and pc_sampling_stochastic.csv, a sample at a time. */
#pragma once

#include "cli/formats/csv/table.h"

/* Valid until the next sample. */
struct pc_sample {
    struct slice instruction; /* empty where rocprofv3 did not know the code object */
    struct slice source;      /* file:line, or empty without debugging information */
    struct cell dispatch;
    /* These two are for stochastic samples. The reason lacks rocprofv3's prefix, and is empty if it was issued. */
    bool is_issued;
    struct slice stall_reason;
};

struct pc_samples {
    struct table *table;
    bool is_stochastic;
    size_t instruction, source, dispatch, issued, reason; /* columns */
};

/* What to open the table with. */
extern const struct table_options pc_sample_table_options;

/* The caller keeps the table open, and closes it. */
struct pc_samples pc_samples_in(struct table *table);

enum table_status pc_samples_next(struct pc_samples *samples, struct pc_sample *sample);
