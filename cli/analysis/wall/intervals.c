#include "cli/analysis/wall/intervals.h"

#include "common/memory.h"

#include <unistd.h>

enum { BATCH_SIZE = 16384, BLOCK_SIZE = 64 };

struct interval_batch {
    struct interval *items; /* all of it, or a block from the file */
    size_t next, count;
    uint64_t offset, unread;
};

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return (a->name < b->name) - (a->name > b->name);
}

static void close_batch(struct intervals *intervals, size_t role)
{
    struct interval_batch batch = {intervals->fresh[role], .count = intervals->fresh_count[role]};
    size_t sorted = 1;
    while (sorted < batch.count && compare_intervals(&batch.items[sorted - 1], &batch.items[sorted]) <= 0)
        sorted++;
    if (sorted < batch.count)
        qsort(batch.items, batch.count, sizeof *batch.items, compare_intervals);
    uint64_t offset = intervals->store.file_size;
    if (batch.count == BATCH_SIZE &&
        value_store_write(&intervals->store, &(struct iovec){batch.items, BATCH_SIZE * sizeof *batch.items}, 1))
        batch = (struct interval_batch){.offset = offset, .unread = BATCH_SIZE};
    else
        intervals->fresh[role] = NULL;
    intervals->fresh_count[role] = 0;
    *APPEND(intervals->batches, intervals->batch_count) = batch;
}

void intervals_add(struct intervals *intervals, struct interval interval)
{
    size_t role = interval.role;
    if (!intervals->fresh[role])
        intervals->fresh[role] = reallocate(NULL, BATCH_SIZE, sizeof interval);
    intervals->fresh[role][intervals->fresh_count[role]++] = interval;
    if (intervals->fresh_count[role] == BATCH_SIZE)
        close_batch(intervals, role);
}

/* Returns whether it has a next one. */
static bool refill(struct intervals *intervals, struct interval_batch *batch)
{
    if (batch->next < batch->count || batch->unread == 0)
        return batch->next < batch->count;
    size_t size = BLOCK_SIZE * sizeof *batch->items;
    batch->items = batch->items ? batch->items : allocate(1, size);
    intervals->is_unreadable |= pread(intervals->store.file, batch->items, size, (off_t)batch->offset) != (ssize_t)size;
    *batch = (struct interval_batch){batch->items, 0, BLOCK_SIZE, batch->offset + size, batch->unread - BLOCK_SIZE};
    return true;
}

static bool comes_before(const struct interval_batch *one, const struct interval_batch *other)
{
    return compare_intervals(&one->items[one->next], &other->items[other->next]) < 0;
}

static void sift_down(struct interval_batch *heap, size_t count, size_t place)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[place]))
            break;
        struct interval_batch parent = heap[place];
        heap[place] = heap[child];
        heap[child] = parent;
    }
}

static void make_heap(struct intervals *intervals)
{
    for (size_t role = 0; role < ROLE_COUNT; role++)
        if (intervals->fresh_count[role] > 0)
            close_batch(intervals, role);
    for (size_t i = intervals->batch_count; i-- > 0;) {
        refill(intervals, &intervals->batches[i]);
        sift_down(intervals->batches, intervals->batch_count, i);
    }
    intervals->is_taken_from = true;
}

bool intervals_take(struct intervals *intervals, struct interval *interval)
{
    if (!intervals->is_taken_from)
        make_heap(intervals);
    if (intervals->batch_count == 0 || intervals->is_unreadable)
        return false;
    struct interval_batch *first = intervals->batches;
    *interval = first->items[first->next++];
    if (!refill(intervals, first)) {
        free(first->items);
        *first = intervals->batches[--intervals->batch_count];
    }
    sift_down(intervals->batches, intervals->batch_count, 0);
    return true;
}

void intervals_destroy(struct intervals *intervals)
{
    for (size_t role = 0; role < ROLE_COUNT; role++)
        free(intervals->fresh[role]);
    for (size_t i = 0; i < intervals->batch_count; i++)
        free(intervals->batches[i].items);
    free(intervals->batches);
    value_store_destroy(&intervals->store);
    *intervals = (struct intervals){0};
}
