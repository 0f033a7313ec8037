#include "cli/results/nesting.h"

#include "common/memory.h"
#include "common/text.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Ranges nested without end, as when a program forgets to pop, would make paths of quadratic size. */
enum { PATH_BYTE_LIMIT = 64 << 20 };

struct nested_range {
    uint64_t tid, start, end, correlation_id;
    const char *name, *path;
    const struct nested_range *outer;
};

/* A call or range, by which the GPU's work finds its place on the host. */
struct nested_cause {
    uint64_t correlation_id, tid, start;
};

void nesting_add(struct nesting *nesting, const struct record *record)
{
    const struct cell *numbers = record->numbers;
    uint64_t tid = numbers[FIELD_TID].count, start = numbers[FIELD_START_NS].count;
    uint64_t id = numbers[FIELD_CORRELATION_ID].count;
    /* A range of the whole process has no thread, and says nothing sure of any. */
    if (!record_is_placed(record) || tid == 0)
        return;
    if (id > 0)
        *APPEND(nesting->causes, nesting->cause_count) = (struct nested_cause){id, tid, start};
    if (record->kind == RECORD_RANGE)
        *APPEND(nesting->ranges, nesting->range_count) =
            (struct nested_range){tid, start, numbers[FIELD_END_NS].count, id, .name = record->kernel};
}

/* The outer before the inner. */
static int compare_ranges(const void *left, const void *right)
{
    const struct nested_range *a = left, *b = right;
    int order = a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->start, b->start);
    order = order ? order : COMPARE(b->end, a->end);
    return order ? order : COMPARE(a->correlation_id, b->correlation_id);
}

static int compare_causes(const void *left, const void *right)
{
    const struct nested_cause *a = left, *b = right;
    return COMPARE(a->correlation_id, b->correlation_id);
}

/* `range`, or the innermost around it, that lasts until `end`. */
static const struct nested_range *find_lasting(const struct nested_range *range, uint64_t tid, uint64_t end)
{
    while (range && range->tid == tid && range->end < end)
        range = range->outer;
    return range && range->tid == tid ? range : NULL;
}

static const char *keep_path(struct nesting *nesting, const struct nested_range *range, struct text *path)
{
    if (!range->outer || nesting->path_bytes > PATH_BYTE_LIMIT)
        return range->name;
    bool is_new;
    path->length = 0;
    text_format(path, "%s/%s", range->outer->path, range->name);
    const char *kept = string_map_insert(&nesting->paths, path->bytes, path->length, &is_new)->key;
    nesting->path_bytes += is_new ? path->length : 0;
    return kept;
}

void nesting_arrange(struct nesting *nesting)
{
    SCOPED(text) path = {0};
    if (nesting->range_count == 0)
        return;
    qsort(nesting->ranges, nesting->range_count, sizeof *nesting->ranges, compare_ranges);
    if (nesting->cause_count > 0)
        qsort(nesting->causes, nesting->cause_count, sizeof *nesting->causes, compare_causes);
    for (size_t i = 0; i < nesting->range_count; i++) {
        struct nested_range *range = &nesting->ranges[i];
        range->outer = find_lasting(i > 0 ? range - 1 : NULL, range->tid, range->end);
        range->path = keep_path(nesting, range, &path);
    }
}

void nesting_destroy(struct nesting *nesting)
{
    free(nesting->ranges);
    free(nesting->causes);
    string_map_destroy(&nesting->paths);
    *nesting = (struct nesting){0};
}

/* The last that sorts no later than `probe`, or NULL. */
static const struct nested_range *find_last(const struct nesting *nesting, const struct nested_range *probe)
{
    size_t low = 0;
    for (size_t high = nesting->range_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_ranges(&nesting->ranges[middle], probe) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &nesting->ranges[low - 1] : NULL;
}

static const char *region_at(const struct nesting *nesting, uint64_t tid, uint64_t time)
{
    const struct nested_range *range = find_last(nesting, &(struct nested_range){.tid = tid, .start = time});
    range = find_lasting(range, tid, time);
    return range ? range->path : "";
}

const char *nesting_find_region(const struct nesting *nesting, const struct record *record)
{
    const struct cell *numbers = record->numbers;
    struct nested_range own = {numbers[FIELD_TID].count, numbers[FIELD_START_NS].count, numbers[FIELD_END_NS].count,
                               .correlation_id = numbers[FIELD_CORRELATION_ID].count};
    if (record->kind == RECORD_RANGE) {
        const struct nested_range *range = find_last(nesting, &own);
        return range && compare_ranges(range, &own) == 0 ? range->path : record->kernel;
    }
    if (record->kind != RECORD_KERNEL && record->kind != RECORD_COPY)
        return region_at(nesting, own.tid, own.start);
    const struct nested_cause *cause =
        nesting->range_count == 0 || nesting->cause_count == 0
            ? NULL
            : bsearch(&(struct nested_cause){.correlation_id = own.correlation_id}, nesting->causes,
                      nesting->cause_count, sizeof *cause, compare_causes);
    /* A table that an earlier run left under the same name has the same ids, but other threads. */
    return cause && (own.tid == 0 || own.tid == cause->tid) ? region_at(nesting, cause->tid, cause->start) : "";
}
