/* The selection options, applied to recorded dispatches. */
#pragma once

#include "cli/results/results.h"
#include "common/string_map.h"
#include "record/selection.h"

/* Start from {0}, which takes everything. */
struct filter {
    struct selection selection;
    struct number_set ranks;
    bool is_active;
    bool *takes_kernel; /* by kernel_index */
    size_t kernel_count;
    char *last_region;
    bool takes_last_region;
    struct string_map runs; /* of each kernel in each process */
};

/* False for a bad option, or one that asks for what the results do not record. */
bool filter_init(struct filter *filter, const struct settings *settings, const struct results_description *description,
                 struct problems *problems);
void filter_release(struct filter *filter);

/* Must see every dispatch, in order. `source` tells apart files whose processes may have the same id. */
bool filter_takes(struct filter *filter, const struct record *dispatch, uint64_t gpu_index, size_t source);
