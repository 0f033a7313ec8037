/* When the records of one kind ran, and where the GPU waited for launches, in bounded memory. */
#pragma once

#include "cli/results/record_wire.h"
#include "common/string_map.h"
#include "record/record.h"

/* The limits are those of kernels. Each other kind has half of them. */
enum { TIMELINE_SPAN_LIMIT = 40000, TIMELINE_LANE_LIMIT = 256, TIMELINE_ANY_NAME = INT32_MAX };

/* Of one process: a GPU's kernels, the copies, the calls of a kind, or the ranges at one depth. */
struct lane {
    char *owner;  /* "rank 3", "pid 4711" or "" */
    char *name;   /* "GPU 2", "copies" */
    size_t clock; /* into `origins`: each host has its own */
};

/* A record or, once there are too many, those of one name that started in one slice of time. */
struct span {
    uint64_t start_ns, end_ns, busy_ns;
    uint32_t count, lane;
    uint32_t name; /* its place in `names`, or TIMELINE_ANY_NAME */
    uint64_t slice;
    struct cell detail; /* the Dispatch_ID of a kernel that is alone in it; of other kinds, the bytes */
};

/* Start from {0}, and give it one kind. */
struct timeline {
    struct lane *lanes;
    size_t lane_count;
    struct span *spans;
    size_t span_count, span_limit;
    const char **names; /* by kernel_index; NULL for one that has no span */
    size_t name_count;
    struct string_map origins; /* host -> its first start */
    uint64_t slice_ns;         /* 0 while each span is one record */
    uint64_t left_out;         /* records of the lanes past the limit */

    struct string_map lanes_by_key;
    unsigned name_halvings;
    uint64_t longest_ns;
};

void timeline_add(struct timeline *timeline, const struct record *record);
/* For a worker's, which has other processes than the whole. That has no room for them once it is full, and then the
 * worker need only count what is left out. */
bool timeline_is_full(const struct timeline *timeline, enum record_kind kind);
void timeline_send(struct timeline *timeline, struct wire *wire);
void timeline_take(struct timeline *timeline, enum record_kind kind, struct wire *wire,
                   const struct wired_names *names);
/* Leaves at most `span_limit` spans. */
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
/* Those of other processes, which are finished. */
void stretches_add_all(struct stretches *stretches, const struct stretches *more);
