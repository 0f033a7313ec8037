#include "cli/analysis/report/timeline.h"

#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>

enum { FIRST_SLICE_NS = 1024, FEWEST_SLICES = 256, DEEPEST_RANGE_LANE = 5, LAST_HALVING = 31 };
enum { LANE_KEY_BYTES = 5 * sizeof(uint64_t) };

/* A launch costs some microseconds. After a longer gap, the host was busy with something else. */
enum { SHORT_KERNEL_NS = 20000, LONGEST_GAP_NS = 1000000, FEWEST_DISPATCHES = 100 };

static char *name_owner(const struct record *record)
{
    const struct cell *rank = &record->numbers[FIELD_RANK], *pid = &record->numbers[FIELD_PID];
    return rank->kind != CELL_EMPTY  ? format_string("rank %" PRIu64, rank->count)
           : pid->kind != CELL_EMPTY ? format_string("pid %" PRIu64, pid->count)
                                     : copy_string(record->process ? record->process : "");
}

/* What sets a process's lanes of one kind apart. */
static uint64_t lane_number(const struct record *record)
{
    if (record->kind != RECORD_RANGE)
        return record->kind == RECORD_KERNEL ? record->numbers[FIELD_GPU_ID].count : 0;
    uint64_t depth = 0;
    for (size_t i = strlen(record->region), own = strlen(record->kernel); i > own && depth < DEEPEST_RANGE_LANE; i--)
        depth += record->region[i - own - 1] == '/';
    return depth;
}

static char *name_lane(const struct record *record, uint64_t number)
{
    if (record->kind == RECORD_KERNEL)
        return record->numbers[FIELD_GPU_ID].kind == CELL_EMPTY ? copy_string("GPU")
                                                                : format_string("GPU %" PRIu64, number);
    return number > 0 ? format_string("%s %" PRIu64, kind_specs[record->kind].plural, number + 1)
                      : copy_string(kind_specs[record->kind].plural);
}

static size_t limit_for(enum record_kind kind, size_t limit)
{
    return kind == RECORD_KERNEL ? limit : limit / 2;
}

bool timeline_is_full(const struct timeline *timeline, enum record_kind kind)
{
    return timeline->lane_count == limit_for(kind, TIMELINE_LANE_LIMIT);
}

/* A new one has no names yet. NULL if there is no room. */
static struct lane *lane_of(struct timeline *timeline, enum record_kind kind, const void *key, const char *host)
{
    const struct string_map_entry *entry = string_map_find(&timeline->lanes_by_key, key, LANE_KEY_BYTES);
    if (entry)
        return &timeline->lanes[entry - timeline->lanes_by_key.entries];
    if (timeline_is_full(timeline, kind))
        return NULL;
    string_map_insert(&timeline->lanes_by_key, key, LANE_KEY_BYTES, NULL);
    bool is_new;
    struct string_map_entry *origin = string_map_insert(&timeline->origins, host, strlen(host), &is_new);
    origin->number = is_new ? UINT64_MAX : origin->number;
    struct lane *lane = APPEND(timeline->lanes, timeline->lane_count);
    lane->clock = origin - timeline->origins.entries;
    return lane;
}

static struct lane *find_lane(struct timeline *timeline, const struct record *record)
{
    uint64_t number = lane_number(record);
    uint64_t key[LANE_KEY_BYTES / sizeof(uint64_t)] = {
        hash_bytes(record->host, strlen(record->host)), record->numbers[FIELD_RANK].count,
        record->numbers[FIELD_PID].count, (uintptr_t)record->process, number};
    struct lane *lane = lane_of(timeline, record->kind, key, record->host);
    if (lane && !lane->name)
        *lane = (struct lane){name_owner(record), name_lane(record, number), lane->clock};
    return lane;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    if (a->slice != b->slice)
        return a->slice < b->slice ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

static void merge_slices(struct timeline *timeline)
{
    size_t kept = 0, names_kept = timeline->name_count >> timeline->name_halvings;
    for (struct span *span = timeline->spans; span < timeline->spans + timeline->span_count; span++) {
        span->slice = span->start_ns / timeline->slice_ns;
        span->name = span->name < names_kept ? span->name : TIMELINE_ANY_NAME;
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
        into->detail.count += span->detail.count;
        into->detail.kind = span->detail.kind == CELL_EMPTY ? CELL_EMPTY : into->detail.kind;
    }
    timeline->span_count = kept;
}

/* Time gives way first. Before it gets too coarse to draw, the names that appeared last are dropped. */
static void shrink(struct timeline *timeline)
{
    timeline->slice_ns = timeline->slice_ns ? timeline->slice_ns : FIRST_SLICE_NS;
    for (merge_slices(timeline); timeline->span_count > timeline->span_limit; merge_slices(timeline)) {
        if (timeline->longest_ns / timeline->slice_ns < FEWEST_SLICES &&
            timeline->name_count >> timeline->name_halvings > 0 && timeline->name_halvings < LAST_HALVING)
            timeline->name_halvings++;
        else
            timeline->slice_ns *= 2;
    }
}

static void add_span(struct timeline *timeline, enum record_kind kind, struct span span, const char *name)
{
    while (name && timeline->name_count <= span.name)
        *APPEND(timeline->names, timeline->name_count) = NULL;
    if (name)
        timeline->names[span.name] = name;
    uint64_t *origin = &timeline->origins.entries[timeline->lanes[span.lane].clock].number;
    *origin = span.start_ns < *origin ? span.start_ns : *origin;
    timeline->longest_ns = span.end_ns - *origin > timeline->longest_ns ? span.end_ns - *origin : timeline->longest_ns;
    timeline->span_limit = limit_for(kind, TIMELINE_SPAN_LIMIT);
    if (!timeline->spans)
        timeline->spans = allocate(2 * timeline->span_limit, sizeof *timeline->spans);
    timeline->spans[timeline->span_count++] = span;
    if (timeline->span_count == 2 * timeline->span_limit)
        shrink(timeline);
}

void timeline_add(struct timeline *timeline, const struct record *record)
{
    if (!record_is_placed(record))
        return;
    const struct lane *lane = find_lane(timeline, record);
    if (!lane) {
        timeline->left_out++;
        return;
    }
    uint64_t start = record->numbers[FIELD_START_NS].count, end = record->numbers[FIELD_END_NS].count;
    end = end > start ? end : start;
    struct cell detail = record->numbers[record->kind == RECORD_KERNEL ? FIELD_DISPATCH_ID : FIELD_BYTES];
    add_span(timeline, record->kind,
             (struct span){start, end, end - start, 1, lane - timeline->lanes, record->kernel_index, .detail = detail},
             record->kernel);
}

void timeline_send(struct timeline *timeline, struct wire *wire)
{
    wire_number(wire, timeline->left_out);
    wire_number(wire, timeline->slice_ns);
    for (size_t i = 0, count = wire_number(wire, timeline->lane_count); i < count; i++) {
        wire_bytes(wire, timeline->lanes_by_key.entries[i].key, LANE_KEY_BYTES);
        wire_text(wire, timeline->origins.entries[timeline->lanes[i].clock].key);
        wire_text(wire, timeline->lanes[i].owner);
        wire_text(wire, timeline->lanes[i].name);
    }
    wire_bytes(wire, timeline->spans, wire_number(wire, timeline->span_count) * sizeof *timeline->spans);
}

void timeline_take(struct timeline *timeline, enum record_kind kind, struct wire *wire, const struct wired_names *names)
{
    bool was_full = timeline_is_full(timeline, kind);
    timeline->left_out += wire_number(wire, 0);
    uint64_t slice_ns = wire_number(wire, 0);
    timeline->slice_ns = slice_ns > timeline->slice_ns && !was_full ? slice_ns : timeline->slice_ns;
    uint32_t places[TIMELINE_LANE_LIMIT] = {0};
    for (size_t i = 0, count = wire_number(wire, 0); i < count; i++) {
        const char *key = wire_skip(wire, LANE_KEY_BYTES), *host = wire_text(wire, NULL);
        const char *owner = wire_text(wire, NULL), *name = wire_text(wire, NULL);
        struct lane *lane = was_full ? NULL : lane_of(timeline, kind, key, host);
        if (lane && !lane->name)
            *lane = (struct lane){copy_string(owner), copy_string(name), lane->clock};
        places[i] = lane ? lane - timeline->lanes : UINT32_MAX;
    }
    for (size_t left = wire_number(wire, 0); left > 0; left--) {
        struct span span;
        WIRE(wire, span);
        struct wired_name name =
            span.name == TIMELINE_ANY_NAME ? (struct wired_name){NULL, span.name} : names->items[kind][span.name];
        span.name = name.kernel_index;
        span.lane = places[span.lane];
        if (span.lane == UINT32_MAX)
            timeline->left_out += span.count;
        else
            add_span(timeline, kind, span, name.kernel);
    }
}

void timeline_finish(struct timeline *timeline)
{
    if (timeline->slice_ns > 0 || timeline->span_count > timeline->span_limit)
        shrink(timeline);
}

void timeline_destroy(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->lane_count; i++) {
        free(timeline->lanes[i].owner);
        free(timeline->lanes[i].name);
    }
    free(timeline->lanes);
    free(timeline->spans);
    free(timeline->names);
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

void stretches_add_all(struct stretches *stretches, const struct stretches *more)
{
    stretches->dispatches += more->dispatches;
    stretches->idle_ns += more->idle_ns;
    if (more->longest.count > stretches->longest.count)
        stretches->longest = more->longest;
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
