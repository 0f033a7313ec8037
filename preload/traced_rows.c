#include "preload/traced_rows.h"

#include <errno.h>

#include "common/memory.h"
#include "preload/writer.h"

/* A process that never uses a GPU or MPI must not grow without end. */
enum { EARLY_ROW_LIMIT = 65536 };

struct early_row {
    struct early_row *next;
    struct traced_row row;
};

/* What has happened before there is a recording. Whoever adds to it looks again afterwards whether there is one. */
static struct early_rows {
    _Atomic uint64_t owed[RECORD_KIND_COUNT], cancelled[RECORD_KIND_COUNT], abandoned[RECORD_KIND_COUNT];
    struct early_row *_Atomic newest;
    _Atomic uint64_t ended;
    atomic_bool has_overflowed;
} early;

static struct early_row *take_early_rows(void)
{
    struct early_row *oldest = NULL;
    for (struct early_row *row = atomic_exchange(&early.newest, NULL), *older; row; row = older) {
        older = row->next;
        row->next = oldest;
        oldest = row;
    }
    return oldest;
}

void traced_rows_adopt(struct recording *recording)
{
    if (!recording)
        return;
    int saved_errno = errno;
    struct early_row *rows = take_early_rows();
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        journal_owe(recording->journal, kind, atomic_exchange(&early.owed[kind], 0));
        journal_cancel(recording->journal, kind, atomic_exchange(&early.cancelled[kind], 0));
        recording->abandoned[kind] += atomic_exchange(&early.abandoned[kind], 0);
    }
    while (rows) {
        OWNED struct early_row *first = rows;
        rows = first->next;
        writer_push_traced(recording->writer, &first->row);
    }
    if (atomic_exchange(&early.has_overflowed, false))
        intercept_callbacks.warn("only the first %d ranges before the first use of a GPU or MPI have rows; call "
                                 "hipInit or MPI_Init sooner, or leave those ranges out with --regions",
                                 EARLY_ROW_LIMIT);
    errno = saved_errno;
}

bool traced_rows_owe(enum record_kind kind)
{
    if (kind == RECORD_HOST_CALL || kind == RECORD_COPY) {
        int saved_errno = errno;
        intercept_callbacks.gpu_used();
        errno = saved_errno;
    }
    struct recording *recording = recording_current();
    if (!recording) {
        if (recording_is_refused())
            return false;
        early.owed[kind]++;
        traced_rows_adopt(recording_current());
        return true;
    }
    journal_owe(recording->journal, kind, 1);
    if (!atomic_load_explicit(&recording->takes_no_rows, memory_order_relaxed) && !memory_is_short())
        return true;
    recording->abandoned[kind]++;
    return false;
}

static bool hold(const struct traced_row *row)
{
    if (early.ended++ >= EARLY_ROW_LIMIT)
        early.has_overflowed = true;
    if (early.has_overflowed || memory_is_short())
        return false;
    int saved_errno = errno;
    struct early_row *held = allocate(1, sizeof *held);
    *held = (struct early_row){early.newest, *row};
    while (!atomic_compare_exchange_weak(&early.newest, &held->next, held))
        continue;
    errno = saved_errno;
    return true;
}

static bool settle_early(const struct traced_row *row, enum row_fate fate)
{
    bool is_held = fate == ROW_ENDED && hold(row);
    if (!is_held)
        (fate == ROW_CANCELLED ? early.cancelled : early.abandoned)[row->kind]++;
    traced_rows_adopt(recording_current());
    return is_held;
}

bool traced_rows_settle(const struct traced_row *row, enum row_fate fate)
{
    struct recording *recording = recording_current();
    if (!recording)
        return settle_early(row, fate);
    if (fate == ROW_ENDED)
        writer_push_traced(recording->writer, row);
    else if (fate == ROW_CANCELLED)
        journal_cancel(recording->journal, row->kind, 1);
    else
        recording->abandoned[row->kind]++;
    return fate == ROW_ENDED;
}

void traced_rows_after_fork(void)
{
    early = (struct early_rows){0};
}
