#include "intercept/host/hip_call.h"

#include <errno.h>
#include <pthread.h>

#include <hip/hip_runtime_api.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/next_symbol.h"
#include "common/string_map.h"
#include "intercept/host/traced_copy.h"

#define STREAM_LEGACY ((void *)1)

static _Thread_local struct {
    bool is_in_call;
    uint64_t own_stream_id;
    /* The last stream that it looked up, which holds until another is numbered. */
    const void *stream;
    uint64_t stream_id, streams_then;
} mine;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct string_map stream_ids;
static _Atomic uint64_t streams;

bool hip_calls_are_traced(void)
{
    enum { UNKNOWN, OFF, ON };
    static atomic_int answer;
    if (atomic_load_explicit(&answer, memory_order_relaxed) == UNKNOWN)
        answer = trace_is_on(RECORD_HOST_CALL) || trace_is_on(RECORD_COPY) ? ON : OFF;
    return atomic_load_explicit(&answer, memory_order_relaxed) == ON;
}

/* A new stream may have the address of one that is gone. */
static uint64_t look_up_stream(const void *stream, bool is_new)
{
    if (memory_is_short())
        return TRACE_UNKNOWN;
    pthread_mutex_lock(&lock);
    struct string_map_entry *entry = string_map_insert(&stream_ids, &stream, sizeof stream, NULL);
    if (is_new || entry->number == 0)
        entry->number = ++streams;
    mine.stream = stream;
    mine.stream_id = entry->number;
    mine.streams_then = streams;
    pthread_mutex_unlock(&lock);
    return mine.stream_id;
}

static uint64_t stream_id_of(const void *stream)
{
    if (!stream || stream == STREAM_LEGACY)
        return 0;
    if (stream == NO_STREAM)
        return TRACE_UNKNOWN;
    if (stream == STREAM_PER_THREAD)
        return mine.own_stream_id = mine.own_stream_id ? mine.own_stream_id : ++streams;
    return mine.stream == stream && mine.streams_then == streams ? mine.stream_id : look_up_stream(stream, false);
}

void hip_call_created(struct hip_call *call, void *stream)
{
    call->row.stream_id = look_up_stream(stream, true);
}

void hip_call_copied(struct hip_call *call, const void *to, const void *from, uint64_t bytes, int kind)
{
    const bool is_within = kind != hipMemcpyHostToHost && kind != hipMemcpyHostToDevice &&
                           kind != hipMemcpyDeviceToHost && kind != hipMemcpyDefault;
    call->bytes = bytes;
    call->to = to;
    call->from = from;
    call->is_to_gpu = !to || is_within || kind == hipMemcpyHostToDevice;
    call->is_from_gpu = !from || is_within || kind == hipMemcpyDeviceToHost;
}

void *hip_call_sibling(const struct hip_call *call, const struct binding *_Atomic *bindings, const char *name)
{
    return next_symbol_of(bindings, name, call->real);
}

/* Where a thread of HIP's does the work, nothing ties it to the call, and each piece has to count as a copy. */
static bool claims_copies(enum hip_job job)
{
    return job != JOB_COPY_SEVERAL && job != JOB_LAUNCH_SEVERAL && trace_is_on(RECORD_COPY) && !launch_is_deferred();
}

static void begin_rows(struct hip_call *call, const char *name)
{
    const struct range_state around = ranges_current();
    call->has_row = trace_begin(&call->row, RECORD_HOST_CALL, name, around);
    call->row.stream_id = stream_id_of(call->stream);
    call->bytes = TRACE_UNKNOWN;
    call->copy = NULL;
    if (!claims_copies(call->job))
        return;
    call->copy = call->job == JOB_COPY ? traced_copy_begin(around) : NULL;
    if (call->copy)
        traced_copy_row(call->copy)->stream_id = call->row.stream_id;
    traced_copies_enter(call->copy);
}

static bool takes_counts(const struct hip_call *call)
{
    return call->job == JOB_LAUNCH_SEVERAL && call->has_row;
}

void hip_call_begin(struct hip_call *call, const char *name, enum hip_job job, const void *real, const void *kernel,
                    void *stream)
{
    call->job = job;
    call->real = real;
    call->stream = stream;
    call->has_row = false;
    call->is_outermost = !mine.is_in_call;
    if (call->is_outermost) {
        int saved_errno = errno;
        mine.is_in_call = true;
        begin_rows(call, name);
        errno = saved_errno;
    }
    if (takes_counts(call))
        launch_begin_several();
    else if (hip_job_launches(job))
        launch_begin(kernel);
    /* Finding the site was our work, and not the call's. */
    if (call->has_row && hip_job_launches(job) && (call->row.call_site = launch_call_site()))
        call->row.start_ns = clock_now();
}

/* Such a call only adds a node to a graph. */
static bool was_captured(const struct hip_call *call)
{
    static const struct binding *_Atomic bindings;
    if (!call->stream || call->stream == STREAM_LEGACY || traced_copy_is_shared(call->copy))
        return false;
    hipError_t (*ask)(void *, int *) = hip_call_sibling(call, &bindings, "hipStreamIsCapturing");
    int status = hipStreamCaptureStatusNone;
    return ask && ask(call->stream, &status) == hipSuccess && status != hipStreamCaptureStatusNone;
}

static void end_copy(const struct hip_call *call, bool succeeded)
{
    if (!succeeded || call->bytes == 0 || was_captured(call))
        traced_copy_cancel(call->copy);
    else
        traced_copy_end(call->copy, traced_copies_locate(call->to, call->is_to_gpu),
                        traced_copies_locate(call->from, call->is_from_gpu), call->bytes);
}

void hip_call_end(struct hip_call *call, bool succeeded)
{
    if (takes_counts(call))
        call->row.cpu = launch_end_several(succeeded);
    else if (hip_job_launches(call->job))
        launch_end(succeeded);
    if (!call->is_outermost)
        return;
    int saved_errno = errno;
    if (call->has_row) {
        call->row.bytes = call->bytes;
        trace_end(&call->row);
    }
    if (claims_copies(call->job))
        traced_copies_leave();
    if (call->copy)
        end_copy(call, succeeded);
    mine.is_in_call = false;
    errno = saved_errno;
}

void hip_calls_after_fork(void)
{
    /* Another thread may have been changing the map. */
    pthread_mutex_init(&lock, NULL);
    stream_ids = (struct string_map){0};
}
