/* Finds loops and their periods in the stream of executed instructions. Start from {0}. */
#pragma once

#include "cli/extras/instructions/pc_profile.h"

struct loop_finder {
    struct loop_thread *threads;
    size_t thread_count;
    struct loop_head *heads; /* one for each address */
    size_t head_count;
    size_t visit_count;
};

/* `address_index` counts the distinct addresses from 0. False past the limit on addresses times threads. */
bool loop_finder_add(struct loop_finder *finder, const struct trace_span *execution, size_t address_index,
                     struct problems *problems);

/* Hands the loops to the profile, and frees the rest. */
void loop_finder_finish(struct loop_finder *finder, struct pc_profile *profile);
