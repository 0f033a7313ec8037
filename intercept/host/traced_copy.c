#include "intercept/host/traced_copy.h"

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/callbacks.h"
#include "intercept/host/delivery.h"
#include "intercept/host/trace.h"
#include "record/selection.h"

struct traced_copy {
    struct traced_row row;
    struct traced_copy *next;
    _Atomic uint32_t references;
    bool is_cancelled, is_expected;
    struct copy_place to, from;
    uint64_t returned_ns;

    /* What the pieces tell. */
    atomic_bool is_shared, has_pieces, lacks_times;
    atomic_uint awaited, flags;
    const struct numbered_gpu *_Atomic gpu;
    _Atomic uint64_t start_ns, end_ns;
};

static const struct copy_runtime *_Atomic source;
static struct traced_copy *_Atomic finished;
static _Atomic uint64_t expected, settled;
static atomic_bool any_entered;

static _Thread_local struct {
    bool has_entered;
    struct traced_copy *copy;
} mine;

void traced_copies_use(const struct copy_runtime *runtime)
{
    source = runtime;
}

struct copy_place traced_copies_locate(const void *memory, bool is_presumed_on_gpu)
{
    const struct copy_runtime *runtime = source;
    struct copy_place place;
    bool is_known = memory && runtime && runtime->locate(memory, &place);
    return is_known ? place : (struct copy_place){is_presumed_on_gpu, NULL};
}

struct traced_copy *traced_copy_begin(struct range_state around)
{
    struct traced_row row;
    if (!trace_begin(&row, RECORD_COPY, "", around))
        return NULL;
    if (memory_is_short()) {
        trace_abandon(&row);
        return NULL;
    }
    struct traced_copy *copy = allocate(1, sizeof *copy);
    *copy = (struct traced_copy){.row = row, .references = 1, .start_ns = UINT64_MAX};
    return copy;
}

struct traced_row *traced_copy_row(struct traced_copy *copy)
{
    return &copy->row;
}

static const struct numbered_gpu *gpu_of(const struct traced_copy *copy, struct copy_place place)
{
    return place.is_gpu && !place.gpu ? copy->gpu : place.gpu;
}

static bool is_selected(const struct numbered_gpu *gpu)
{
    const struct launch_options *options = intercept_callbacks.gpu_used();
    return gpu && options && number_set_contains(&options->selection->gpus, (uint64_t)gpu->index);
}

static void put(struct traced_copy *copy)
{
    struct traced_row *row = &copy->row;
    const struct numbered_gpu *from = gpu_of(copy, copy->from), *to = gpu_of(copy, copy->to);
    if (copy->is_cancelled || ((from || to) && !is_selected(from) && !is_selected(to))) {
        trace_cancel(row);
        return;
    }
    row->name = copy_direction(copy->from.is_gpu, copy->to.is_gpu);
    row->source_gpu = from ? (uint64_t)from->id : TRACE_UNKNOWN;
    row->destination_gpu = to ? (uint64_t)to->id : TRACE_UNKNOWN;
    row->flags = (uint16_t)copy->flags;
    if (copy->has_pieces) {
        row->start_ns = copy->lacks_times ? TRACE_UNKNOWN : copy->start_ns;
        row->end_ns = copy->lacks_times ? TRACE_UNKNOWN : copy->end_ns;
    } else {
        row->end_ns = copy->returned_ns;
        row->flags |= FLAG_HOST_TIMED;
    }
    trace_put(row);
}

static void finish(struct traced_copy *copy)
{
    if (copy->awaited > 0 && !copy->is_cancelled)
        trace_abandon(&copy->row);
    else
        put(copy);
    settled += copy->is_expected;
    free(copy);
}

static void let_go(struct traced_copy *copy)
{
    const struct copy_runtime *runtime = source;
    copy->is_expected = runtime && copy->references > 1;
    if (copy->is_expected) {
        expected++;
        runtime->expect_row();
    }
    if (--copy->references == 0)
        finish(copy);
}

void traced_copy_end(struct traced_copy *copy, struct copy_place to, struct copy_place from, uint64_t bytes)
{
    copy->returned_ns = clock_now();
    copy->to = to;
    copy->from = from;
    copy->row.bytes = bytes;
    let_go(copy);
}

void traced_copy_cancel(struct traced_copy *copy)
{
    copy->is_cancelled = true;
    let_go(copy);
}

void traced_copies_enter(struct traced_copy *copy)
{
    if (!any_entered)
        any_entered = true;
    mine.has_entered = true;
    mine.copy = copy;
}

void traced_copies_leave(void)
{
    mine.has_entered = false;
    mine.copy = NULL;
}

bool traced_copies_are_entered(void)
{
    return mine.has_entered;
}

struct traced_copy *traced_copy_join(void)
{
    /* Every launch comes by, and a thread-local variable costs a library a call. */
    return atomic_load_explicit(&any_entered, memory_order_relaxed) ? traced_copy_retain(mine.copy) : NULL;
}

struct traced_copy *traced_copy_retain(struct traced_copy *copy)
{
    if (copy) {
        copy->references++;
        copy->is_shared = true;
    }
    return copy;
}

void traced_copy_release(struct traced_copy *copy)
{
    if (!copy || --copy->references > 0)
        return;
    copy->next = finished;
    while (!atomic_compare_exchange_weak(&finished, &copy->next, copy))
        continue;
}

void traced_copy_await_piece(struct traced_copy *copy)
{
    copy->awaited++;
}

void traced_copy_withdraw_piece(struct traced_copy *copy)
{
    copy->awaited--;
}

bool traced_copy_is_shared(const struct traced_copy *copy)
{
    return copy->is_shared;
}

void traced_copy_add_piece(struct traced_copy *copy, const struct numbered_gpu *gpu, uint64_t start_ns, uint64_t end_ns,
                           unsigned flags)
{
    copy->awaited--;
    copy->has_pieces = true;
    copy->gpu = gpu;
    copy->flags |= flags;
    if (end_ns == 0)
        copy->lacks_times = true;
    uint64_t first = copy->start_ns, last = copy->end_ns;
    while (start_ns < first && !atomic_compare_exchange_weak(&copy->start_ns, &first, start_ns))
        continue;
    while (end_ns > last && !atomic_compare_exchange_weak(&copy->end_ns, &last, end_ns))
        continue;
}

static int compare_beginnings(const void *one, const void *other)
{
    const uint64_t first = (*(struct traced_copy *const *)one)->row.start_ns;
    const uint64_t second = (*(struct traced_copy *const *)other)->row.start_ns;
    return (first > second) - (first < second);
}

void traced_copies_flush(void)
{
    if (!finished)
        return;
    OWNED struct traced_copy **copies = NULL;
    size_t count = 0;
    for (struct traced_copy *copy = atomic_exchange(&finished, NULL); copy; copy = copy->next)
        *APPEND(copies, count) = copy;
    if (count > 1)
        qsort(copies, count, sizeof *copies, compare_beginnings);
    deliveries.is_in_recorder = true;
    for (size_t i = 0; i < count; i++)
        finish(copies[i]);
    deliveries.is_in_recorder = false;
}

uint64_t traced_copies_settled(void)
{
    return settled;
}

bool traced_copies_are_expected(void)
{
    return settled != expected;
}

void traced_copies_after_fork(void)
{
    source = NULL;
    finished = NULL;
    expected = settled;
}
