/* How a hook gives a row to a copy, a call or a range. Any thread; all of it preserves errno, and as a rule takes no
 * lock, makes no system call and allocates nothing. */
#pragma once

#include "intercept/host/launch.h"
#include "record/fields.h"

/* A number that gives an empty cell. */
#define TRACE_UNKNOWN UINT64_MAX

/* It may be moved, and be ended by another thread. */
struct traced_row {
    /* trace_begin sets these. A hook that knows better may change the name and the time. */
    const char *name;        /* Lives as long as the process, or as long as `region`. */
    struct region *region;   /* A reference of its own, or NULL. */
    uint64_t start_ns;       /* Of clock_now. */
    uint64_t correlation_id; /* A HIP call's is new, and is launch_correlation() until it ends; a copy takes that. */
    uint32_t tid;
    uint16_t generation;
    uint8_t kind;

    /* The hook's, which start as TRACE_UNKNOWN or NULL. A kind's file shows those that it has columns for. */
    uint64_t end_ns;
    uint64_t bytes, bytes_received, peer;
    uint64_t stream_id, source_gpu, destination_gpu;
    uint16_t flags;            /* Of a copy: any of enum dispatch_flag, and at first 0. */
    const char *call_site;     /* Lives as long as the process. */
    struct launch_counts *cpu; /* Of a call that has returned. The row takes this reference over. */
};

static inline void traced_row_release(const struct traced_row *row)
{
    region_release(row->region);
    launch_counts_release(row->cpu);
}

/* Whether this process may have rows of that kind: those that --trace names, and ranges. Starts nothing. */
bool trace_is_on(enum record_kind kind);

/* False if it gets no row: the kind is off, or `around` is paused or not selected. Otherwise the row is owed from now,
 * and counts as lost until it is written. For a range, `around` includes the range itself. A HIP call or a copy is a
 * use of the GPU; a range starts nothing, and waits in memory for the process's first use of a GPU or MPI. */
bool trace_begin(struct traced_row *row, enum record_kind kind, const char *name, struct range_state around);

/* Each row that was begun gets exactly one of these four. The first two wait while the disk is behind, so they are not
 * for a packet handler, nor for the holder of a lock that the collector needs. */
void trace_end(struct traced_row *row);     /* It ends now. */
void trace_put(struct traced_row *row);     /* With the times that it has, which may be TRACE_UNKNOWN. */
void trace_cancel(struct traced_row *row);  /* It did not happen after all. */
void trace_abandon(struct traced_row *row); /* It happened but cannot be measured, and so stays lost. */

/* Rows that the parent has begun remain the parent's. */
void trace_after_fork(void);
