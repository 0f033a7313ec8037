/* A CPU may use the host's memory at any time, so that is never restored. The later runs get a copy of it instead,
 * wherever every pointer to it can be changed. */
#pragma once

#include "intercept/hsa/replay/reach.h"

enum way_in { BY_KNOWN_POINTER = 1, BY_ANY_WORD = 2 };

struct stored_pointer {
    size_t holder; /* Among the areas. */
    size_t offset;
    const struct memory_extent *target;
};

/* How a kernel reaches its memory. */
struct ways_in {
    unsigned char *of_extents;       /* For each of the survey's. */
    const uint64_t *arguments;       /* With 0 for those that are no pointers. */
    struct stored_pointer *pointers; /* The known ones to the host's memory, apart from the arguments. */
    size_t pointer_count;
};

/* `arguments` is our copy of them, which the later runs get if it has to be changed. */
enum refusal shadows_cast(struct kernel_reach *reach, const struct reach_request *request, struct ways_in *ways,
                          uint64_t *arguments);
