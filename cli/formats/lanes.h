/* Shares slices out among lanes, as they come and in whatever order, so that within a lane any two are apart or one
 * holds the other. A viewer drops a slice that is neither. Start from {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice_lanes {
    struct slice_lane *items;
    size_t count;
};

/* The lane that takes this slice, from 0. Unless it `may_nest`, it is apart from all others there. */
size_t lanes_place(struct slice_lanes *lanes, uint64_t start, uint64_t end, bool may_nest);
void lanes_destroy(struct slice_lanes *lanes);
