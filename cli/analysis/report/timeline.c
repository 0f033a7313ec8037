#include "cli/analysis/report/timeline.h"

#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>

enum { FIRST_SLICE_NS = 1024, FEWEST_SLICES = 256, SPAN_CAPACITY = 2 * TIMELINE_SPAN_LIMIT, LAST_HALVING = 31 };

/* A launch costs some microseconds. After a longer gap, the host was busy with something else. */
enum { SHORT_KERNEL_NS = 20000, LONGEST_GAP_NS = 1000000, FEWEST_DISPATCHES = 100 };

static char *name_lane(const struct record *dispatch)
{
    const struct cell *rank = &dispatch->numbers[FIELD_RANK], *pid = &dispatch->numbers[FIELD_PID],
                      *gpu = &dispatch->numbers[FIELD_GPU_ID];
    struct text name = {0};
    if (rank->kind != CELL_EMPTY)
        text_format(&name, "rank %" PRIu64 ", ", rank->count);
    else if (pid->kind != CELL_EMPTY)
        text_format(&name, "pid %" PRIu64 ", ", pid->count);
    text_append(&name, "GPU");
    if (gpu->kind != CELL_EMPTY)
        text_format(&name, " %" PRIu64, gpu->count);
    return text_release(&name);
}

static struct lane *find_lane(struct timeline *timeline, const struct record *dispatch)
{
    uint64_t key[] = {hash_bytes(dispatch->host, strlen(dispatch->host)), dispatch->numbers[FIELD_RANK].count,
                      dispatch->numbers[FIELD_PID].count, dispatch->numbers[FIELD_GPU_ID].count};
    const struct string_map_entry *entry = string_map_find(&timeline->lanes_by_key, key, sizeof key);
    if (entry)
        return &timeline->lanes[entry - timeline->lanes_by_key.entries];
    if (timeline->lane_count == TIMELINE_LANE_LIMIT)
        return NULL;
    string_map_insert(&timeline->lanes_by_key, key, sizeof key, NULL);
    bool is_new;
    struct string_map_entry *origin =
        string_map_insert(&timeline->origins, dispatch->host, strlen(dispatch->host), &is_new);
    origin->number = is_new ? UINT64_MAX : origin->number;
    struct lane *lane = APPEND(timeline->lanes, timeline->lane_count);
    *lane = (struct lane){name_lane(dispatch), origin - timeline->origins.entries};
    return lane;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    if (a->slice != b->slice)
        return a->slice < b->slice ? -1 : 1;
    return (a->kernel > b->kernel) - (a->kernel < b->kernel);
}

static void merge_slices(struct timeline *timeline)
{
    size_t kept = 0, kernels_kept = timeline->kernel_count >> timeline->kernel_halvings;
    for (struct span *span = timeline->spans; span < timeline->spans + timeline->span_count; span++) {
        span->slice = span->start_ns / timeline->slice_ns;
        span->kernel = span->kernel < kernels_kept ? span->kernel : TIMELINE_ANY_KERNEL;
    }
    qsort(timeline->spans, timeline->span_count, sizeof *timeline->spans, compare_spans);
    for (const struct span *span = timeline->spans; span < timeline->spans + timeline->span_count; span++) {
        if (kept == 0 || compare_spans(&timeline->spans[kept - 1], span) != 0) {
            timeline->spans[kept++] = *span;
            continue;
        }
        struct span *into = &timeline->spans[kept - 1];
        into->start_ns = span->start_ns < into->start_ns ? span->start_ns : into->start_ns;
        into->end_ns = span->end_ns > into->end_ns ? span->end_ns : into->end_ns;
        into->busy_ns += span->busy_ns;
        into->count += span->count;
    }
    timeline->span_count = kept;
}

/* Time gives way first. Before it gets too coarse to draw, the kernels that appeared last lose their names. */
static void shrink(struct timeline *timeline)
{
    timeline->slice_ns = timeline->slice_ns ? timeline->slice_ns : FIRST_SLICE_NS;
    for (merge_slices(timeline); timeline->span_count > TIMELINE_SPAN_LIMIT; merge_slices(timeline)) {
        if (timeline->longest_ns / timeline->slice_ns < FEWEST_SLICES &&
            timeline->kernel_count >> timeline->kernel_halvings > 0 && timeline->kernel_halvings < LAST_HALVING)
            timeline->kernel_halvings++;
        else
            timeline->slice_ns *= 2;
    }
}

void timeline_add(struct timeline *timeline, const struct record *dispatch)
{
    if (!record_is_placed(dispatch))
        return;
    const struct lane *lane = find_lane(timeline, dispatch);
    if (!lane) {
        timeline->left_out++;
        return;
    }
    while (timeline->kernel_count <= dispatch->kernel_index)
        *APPEND(timeline->kernels, timeline->kernel_count) = NULL;
    timeline->kernels[dispatch->kernel_index] = dispatch->kernel;

    uint64_t start = dispatch->numbers[FIELD_START_NS].count, end = dispatch->numbers[FIELD_END_NS].count;
    uint64_t *origin = &timeline->origins.entries[lane->clock].number;
    end = end > start ? end : start;
    *origin = start < *origin ? start : *origin;
    timeline->longest_ns = end - *origin > timeline->longest_ns ? end - *origin : timeline->longest_ns;
    if (!timeline->spans)
        timeline->spans = allocate(SPAN_CAPACITY, sizeof *timeline->spans);
    timeline->spans[timeline->span_count++] = (struct span){start,
                                                            end,
                                                            end - start,
                                                            1,
                                                            lane - timeline->lanes,
                                                            .kernel = dispatch->kernel_index,
                                                            .id = dispatch->numbers[FIELD_DISPATCH_ID]};
    if (timeline->span_count == SPAN_CAPACITY)
        shrink(timeline);
}

void timeline_finish(struct timeline *timeline)
{
    if (timeline->slice_ns > 0 || timeline->span_count > TIMELINE_SPAN_LIMIT)
        shrink(timeline);
}

void timeline_destroy(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->lane_count; i++)
        free(timeline->lanes[i].name);
    free(timeline->lanes);
    free(timeline->spans);
    free(timeline->kernels);
    string_map_destroy(&timeline->origins);
    string_map_destroy(&timeline->lanes_by_key);
}

void stretches_finish(struct stretches *stretches)
{
    const struct stretch *stretch = &stretches->current;
    double idle_ns = (double)(stretch->end_ns - stretch->start_ns) - stretch->busy_ns;
    if (stretch->count >= FEWEST_DISPATCHES && idle_ns > stretch->busy_ns) {
        stretches->dispatches += stretch->count;
        stretches->idle_ns += idle_ns;
        if (stretch->count > stretches->longest.count)
            stretches->longest = *stretch;
    }
    stretches->current = (struct stretch){0};
}

void stretches_add(struct stretches *stretches, const struct record *dispatch)
{
    const struct cell *numbers = dispatch->numbers;
    struct stretch *stretch = &stretches->current;
    if (!record_is_placed(dispatch) || dispatch->duration_ns > SHORT_KERNEL_NS) {
        stretches_finish(stretches);
        return;
    }
    uint64_t id = numbers[FIELD_DISPATCH_ID].count, start = numbers[FIELD_START_NS].count;
    uint64_t end = start + (uint64_t)dispatch->duration_ns;
    if (stretch->count == 0 || id != stretch->first_id + stretch->count || start < stretch->start_ns ||
        start > stretch->end_ns + LONGEST_GAP_NS || numbers[FIELD_PID].count != stretch->pid.count ||
        numbers[FIELD_RANK].count != stretch->rank.count) {
        stretches_finish(stretches);
        *stretch =
            (struct stretch){.first_id = id, .start_ns = start, .pid = numbers[FIELD_PID], .rank = numbers[FIELD_RANK]};
    }
    stretch->count++;
    stretch->busy_ns += dispatch->duration_ns;
    stretch->end_ns = end > stretch->end_ns ? end : stretch->end_ns;
}
