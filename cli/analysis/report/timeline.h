/* When each GPU was busy, with what, and where it waited for launches, in bounded memory. */
#pragma once

#include "common/string_map.h"
#include "record/record.h"

enum { TIMELINE_SPAN_LIMIT = 40000, TIMELINE_LANE_LIMIT = 256, TIMELINE_ANY_KERNEL = INT32_MAX };

/* One GPU of one process. */
struct lane {
    char *name;
    size_t clock; /* into `origins`: each host has its own */
};

/* A dispatch or, once there are too many, a kernel's dispatches that started in one slice of time. */
struct span {
    uint64_t start_ns, end_ns, busy_ns;
    uint32_t count, lane;
    uint32_t kernel; /* a dispatch's kernel_index, or TIMELINE_ANY_KERNEL */
    uint64_t slice;
    struct cell id; /* the Dispatch_ID, of a span that is one dispatch */
};

/* Start from {0}. */
struct timeline {
    struct lane *lanes;
    size_t lane_count;
    struct span *spans;
    size_t span_count;
    const char **kernels; /* by kernel_index; NULL for one that has no span */
    size_t kernel_count;
    struct string_map origins; /* host -> its first start */
    uint64_t slice_ns;         /* 0 while each span is one dispatch */
    uint64_t left_out;         /* dispatches of the lanes past the limit */

    struct string_map lanes_by_key;
    unsigned kernel_halvings;
    uint64_t longest_ns;
};

void timeline_add(struct timeline *timeline, const struct record *dispatch);
/* Leaves at most TIMELINE_SPAN_LIMIT spans. */
void timeline_finish(struct timeline *timeline);
void timeline_destroy(struct timeline *timeline);

/* A launch-bound one: many short kernels in close succession, with the GPU idle for most of the time. */
struct stretch {
    uint64_t count, first_id;
    uint64_t start_ns, end_ns;
    double busy_ns;
    struct cell pid, rank;
};

/* Start from {0}. */
struct stretches {
    uint64_t dispatches; /* in all of them */
    double idle_ns;
    struct stretch longest;
    struct stretch current;
};

/* Takes dispatches process by process. One that the selection left out ends a stretch: it may have filled the gap. */
void stretches_add(struct stretches *stretches, const struct record *dispatch);
void stretches_finish(struct stretches *stretches);
