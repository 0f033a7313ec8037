#include "intercept/host/trace.h"

#include <errno.h>

#include "common/clock.h"
#include "intercept/callbacks.h"
#include "record/selection.h"

static const struct launch_options *_Atomic known_options;
static _Atomic uint64_t last_correlation_id;
static uint16_t generation; /* How many forks lie behind this process. */

static const struct launch_options *options(void)
{
    const struct launch_options *known = atomic_load_explicit(&known_options, memory_order_acquire);
    if (!known) {
        int saved_errno = errno;
        known_options = known = intercept_callbacks.options();
        errno = saved_errno;
    }
    return known;
}

bool trace_is_on(enum record_kind kind)
{
    return options()->traced_kinds & KIND_BIT(kind);
}

static bool is_selected(struct range_state around)
{
    return !around.is_paused && (around.region ? around.region->is_selected : !options()->selection->regions);
}

bool trace_begin(struct traced_row *row, enum record_kind kind, const char *name, struct range_state around)
{
    if (!trace_is_on(kind) || !is_selected(around) || !intercept_callbacks.owe_row(kind))
        return false;
    if (kind == RECORD_HOST_CALL)
        launch_set_correlation(atomic_fetch_add_explicit(&last_correlation_id, 1, memory_order_relaxed) + 1);
    *row = (struct traced_row){
        .name = name,
        .region = region_retain(around.region),
        .correlation_id = kind == RECORD_HOST_CALL || kind == RECORD_COPY ? launch_correlation() : 0,
        .tid = current_tid(),
        .generation = generation,
        .kind = (uint8_t)kind,
        .end_ns = TRACE_UNKNOWN,
        .bytes = TRACE_UNKNOWN,
        .bytes_received = TRACE_UNKNOWN,
        .peer = TRACE_UNKNOWN,
        .stream_id = TRACE_UNKNOWN,
        .source_gpu = TRACE_UNKNOWN,
        .destination_gpu = TRACE_UNKNOWN,
    };
    row->start_ns = clock_now();
    return true;
}

static void settle(struct traced_row *row, enum row_fate fate)
{
    if (row->kind == RECORD_HOST_CALL)
        launch_set_correlation(0);
    if (row->generation != generation || !intercept_callbacks.settle_row(row, fate))
        traced_row_release(row);
}

void trace_end(struct traced_row *row)
{
    row->end_ns = clock_now();
    settle(row, ROW_ENDED);
}

void trace_put(struct traced_row *row)
{
    settle(row, ROW_ENDED);
}

void trace_cancel(struct traced_row *row)
{
    settle(row, ROW_CANCELLED);
}

void trace_abandon(struct traced_row *row)
{
    settle(row, ROW_ABANDONED);
}

void trace_after_fork(void)
{
    generation++;
    last_correlation_id = 0;
}
