/* The selection options, applied to records. */
#pragma once

#include "common/string_map.h"
#include "record/result.h"
#include "record/selection.h"

/* Start from {0}, which takes everything. */
struct record_filter {
    struct selection selection;
    struct kernel_choice *kernels; /* by kernel_index */
    size_t kernel_count;
    char *last_region;
    bool takes_last_region;
    struct string_map runs; /* of each kernel in each process */
};

/* False for a bad option, or one that asks for what the results do not record. */
bool filter_init(struct record_filter *filter, const struct settings *settings,
                 const struct results_description *description, struct problems *problems);
void filter_release(struct record_filter *filter);

/* For a record that is no kernel, and but for --gpus. */
bool filter_takes_other(struct record_filter *filter, const struct record *record);
/* Must see every dispatch, in order. `source` tells apart files whose processes may have the same id. */
bool filter_takes(struct record_filter *filter, const struct record *dispatch, uint64_t gpu_index, size_t source);
