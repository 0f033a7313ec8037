/* Records as a trace: a process for each rank, in it a track for each GPU and
 * queue, one for each thread's ranges, and one for each GPU and counter. */
#include "cli/formats/perfetto.h"

#include "cli/formats/formats.h"
#include "common/memory.h"
#include "common/string_map.h"

#include <inttypes.h>

#define NS_PER_US 1000.0

/* Only kernels have times, so a range is drawn from its first kernel's start to its last one's end. */
struct drawn_range {
    char *name;
    uint64_t start_ns;
};

struct perfetto_track {
    uint64_t process, number;
    struct drawn_range *ranges; /* those still open, outermost first */
    size_t depth;
    uint64_t end_ns; /* of all on it so far */
};

struct perfetto_writer {
    const struct record_sink *sink;
    struct json_writer json;
    struct string_map origins; /* each host's clock starts at its own boot */
    struct string_map processes, tracks;
    struct text name;
    uint64_t drawn, left_out;
};

void trace_event_begin(struct json_writer *json, const char *phase, const char *name, uint64_t process, uint64_t track)
{
    json_put_object(json, NULL);
    json_put_string(json, "ph", phase);
    json_put_string(json, "name", name);
    json_put_count(json, "pid", process);
    if (track > 0)
        json_put_count(json, "tid", track);
}

void trace_event_put_name(struct json_writer *json, const char *name, uint64_t process, uint64_t track)
{
    trace_event_begin(json, "M", track > 0 ? "thread_name" : "process_name", process, track);
    json_put_object(json, "args");
    json_put_string(json, "name", name);
    json_put_end(json);
    json_put_end(json);
}

static void begin_slice(struct perfetto_writer *trace, const char *category, const char *name,
                        const struct perfetto_track *track, uint64_t start_ns, double duration_ns)
{
    trace_event_begin(&trace->json, "X", name, track->process, track->number);
    json_put_string(&trace->json, "cat", category);
    json_put_real(&trace->json, "ts", start_ns / NS_PER_US);
    json_put_real(&trace->json, "dur", duration_ns / NS_PER_US);
}

static void put_cell(struct perfetto_writer *trace, const char *key, const struct cell *cell)
{
    if (cell->kind == CELL_COUNT)
        json_put_count(&trace->json, key, cell->count);
    else if (cell->kind == CELL_REAL)
        json_put_real(&trace->json, key, cell->real);
}

static uint64_t find_process(struct perfetto_writer *trace, const struct record *dispatch)
{
    const struct cell *rank = &dispatch->numbers[FIELD_RANK], *pid = &dispatch->numbers[FIELD_PID];
    struct text *name = &trace->name;
    name->length = 0;
    if (rank->kind != CELL_EMPTY)
        text_format(name, "rank %" PRIu64, rank->count);
    else
        text_append(name, "process");
    if (*dispatch->host)
        text_format(name, " on %s", dispatch->host);
    if (pid->kind != CELL_EMPTY)
        text_format(name, " (pid %" PRIu64 ")", pid->count);
    bool added;
    struct string_map_entry *entry = string_map_insert(&trace->processes, name->bytes, name->length, &added);
    if (added) {
        entry->number = trace->processes.count;
        trace_event_put_name(&trace->json, text_string(&trace->name), entry->number, 0);
    }
    return entry->number;
}

/* The track of that process that is called trace->name. */
static struct perfetto_track *find_track(struct perfetto_writer *trace, uint64_t process)
{
    size_t length = trace->name.length;
    text_append_bytes(&trace->name, (const char *)&process, sizeof process);
    struct string_map_entry *entry = string_map_insert(&trace->tracks, trace->name.bytes, trace->name.length, NULL);
    trace->name.length = length;
    if (!entry->pointer) {
        /* Above any process's number, since a thread that has its process's is drawn as the main one. */
        const uint64_t first_number = 1 << 24;
        struct perfetto_track *track = entry->pointer = allocate(1, sizeof *track);
        *track = (struct perfetto_track){.process = process, .number = first_number + trace->tracks.count};
        trace_event_put_name(&trace->json, text_string(&trace->name), process, track->number);
    }
    return entry->pointer;
}

static void name_gpu(struct perfetto_writer *trace, const struct record *dispatch)
{
    trace->name.length = 0;
    text_append(&trace->name, "GPU");
    if (dispatch->numbers[FIELD_GPU_ID].kind != CELL_EMPTY)
        text_format(&trace->name, " %" PRIu64, dispatch->numbers[FIELD_GPU_ID].count);
}

/* Slices of one track must nest, so a kernel that overlaps the one before it gets a further track. */
static struct perfetto_track *find_queue_track(struct perfetto_writer *trace, const struct record *dispatch,
                                               uint64_t process, uint64_t start_ns)
{
    enum { LANE_LIMIT = 64 };
    name_gpu(trace, dispatch);
    if (dispatch->numbers[FIELD_QUEUE_ID].kind != CELL_EMPTY)
        text_format(&trace->name, " queue %" PRIu64, dispatch->numbers[FIELD_QUEUE_ID].count);
    size_t length = trace->name.length;
    struct perfetto_track *track = find_track(trace, process);
    for (int lane = 2; track->end_ns > start_ns && lane <= LANE_LIMIT; lane++) {
        trace->name.length = length;
        text_format(&trace->name, " (%d)", lane);
        track = find_track(trace, process);
    }
    return track;
}

static void put_kernel(struct perfetto_writer *trace, const struct record *dispatch, uint64_t process,
                       uint64_t start_ns)
{
    static const enum field shown[] = {FIELD_DISPATCH_ID, FIELD_TID,     FIELD_GRID_SIZE, FIELD_WORKGROUP_SIZE,
                                       FIELD_LDS,         FIELD_SCRATCH, FIELD_ARCH_VGPR, FIELD_ACCUM_VGPR,
                                       FIELD_SGPR,        FIELD_PASS,    FIELD_REGION,    FIELD_CALL_SITE,
                                       FIELD_FLAGS};
    const struct results_description *description = trace->sink->description;
    struct perfetto_track *track = find_queue_track(trace, dispatch, process, start_ns);
    track->end_ns = start_ns + (uint64_t)dispatch->duration_ns;
    begin_slice(trace, "kernel", dispatch->kernel, track, start_ns, dispatch->duration_ns);
    json_put_object(&trace->json, "args");
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (shown[i] < NUMBER_FIELD_COUNT)
            put_cell(trace, field_name(shown[i]), &dispatch->numbers[shown[i]]);
        else if (*record_text(dispatch, shown[i]))
            json_put_string(&trace->json, field_name(shown[i]), record_text(dispatch, shown[i]));
    }
    for (size_t i = 0; i < description->counter_count; i++)
        put_cell(trace, description->counters[i].name, &dispatch->counters[i]);
    json_put_end(&trace->json);
    json_put_end(&trace->json);
}

/* A viewer makes a track of each argument, named after the event and the argument. */
static void put_counters(struct perfetto_writer *trace, const struct record *dispatch, uint64_t process,
                         uint64_t start_ns)
{
    const struct results_description *description = trace->sink->description;
    for (size_t i = 0; i < description->counter_count; i++) {
        if (dispatch->counters[i].kind == CELL_EMPTY)
            continue;
        name_gpu(trace, dispatch);
        text_format(&trace->name, " %s", description->counters[i].name);
        trace_event_begin(&trace->json, "C", text_string(&trace->name), process, 0);
        json_put_real(&trace->json, "ts", start_ns / NS_PER_US);
        json_put_object(&trace->json, "args");
        put_cell(trace, "per dispatch", &dispatch->counters[i]);
        json_put_end(&trace->json);
        json_put_end(&trace->json);
    }
}

static void close_ranges(struct perfetto_writer *trace, struct perfetto_track *track, size_t kept)
{
    for (; track->depth > kept; track->depth--) {
        struct drawn_range *range = &track->ranges[track->depth - 1];
        begin_slice(trace, "range", range->name, track, range->start_ns, (double)(track->end_ns - range->start_ns));
        json_put_end(&trace->json);
        free(range->name);
    }
}

static void follow_ranges(struct perfetto_writer *trace, const struct record *dispatch, uint64_t process,
                          uint64_t start_ns)
{
    trace->name.length = 0;
    text_format(&trace->name, "ranges of thread %" PRIu64, dispatch->numbers[FIELD_TID].count);
    struct perfetto_track *track = find_track(trace, process);
    SCOPED(string_list) names = {0};
    string_list_split(&names, dispatch->region, "/");
    size_t kept = 0;
    while (kept < track->depth && kept < names.count && strcmp(track->ranges[kept].name, names.items[kept]) == 0)
        kept++;
    close_ranges(trace, track, kept);

    uint64_t end_ns = start_ns + (uint64_t)dispatch->duration_ns;
    start_ns = start_ns > track->end_ns ? start_ns : track->end_ns;
    track->ranges = reallocate(track->ranges, names.count + 1, sizeof *track->ranges);
    for (; track->depth < names.count; track->depth++)
        track->ranges[track->depth] = (struct drawn_range){copy_string(names.items[track->depth]), start_ns};
    track->end_ns = end_ns > start_ns ? end_ns : start_ns;
}

static void put_dispatch(void *context, const struct record *dispatch)
{
    struct perfetto_writer *trace = context;
    if (!record_is_placed(dispatch)) {
        trace->left_out++;
        return;
    }
    trace->drawn++;
    uint64_t start_ns = dispatch->numbers[FIELD_START_NS].count, process = find_process(trace, dispatch);
    const struct string_map_entry *origin = string_map_find(&trace->origins, dispatch->host, strlen(dispatch->host));
    if (origin && trace->origins.count > 1)
        start_ns -= origin->number;
    put_kernel(trace, dispatch, process, start_ns);
    put_counters(trace, dispatch, process, start_ns);
    if (trace->sink->description->has_field[FIELD_REGION])
        follow_ranges(trace, dispatch, process, start_ns);
}

static void find_origin(void *context, const struct record *dispatch)
{
    struct perfetto_writer *trace = context;
    if (!record_is_placed(dispatch))
        return;
    bool added;
    struct string_map_entry *entry = string_map_insert(&trace->origins, dispatch->host, strlen(dispatch->host), &added);
    uint64_t start_ns = dispatch->numbers[FIELD_START_NS].count;
    entry->number = added || start_ns < entry->number ? start_ns : entry->number;
    if (added && trace->origins.count > 1)
        problems_add(trace->sink->problems, PROBLEM_NOTE, NULL,
                     "hosts share no clock, so each host's first kernel is drawn at time 0");
}

static void put_footer(struct perfetto_writer *trace)
{
    const struct results_description *description = trace->sink->description;
    json_put_string(&trace->json, "displayTimeUnit", "ns");
    json_put_object(&trace->json, "otherData");
    json_put_string(&trace->json, "command", description->command);
    json_put_array(&trace->json, "gpus");
    for (size_t i = 0; i < description->device_count; i++)
        json_put_string(&trace->json, NULL, description->devices[i].product);
    json_put_end(&trace->json);
    SCOPED(string_list) missing = {0};
    gaps_describe(&description->missing, &missing);
    json_put_strings(&trace->json, "missing", &missing);
    json_put_end(&trace->json);
}

static void *begin(struct record_sink *sink)
{
    struct perfetto_writer *trace = allocate(1, sizeof *trace);
    *trace = (struct perfetto_writer){.sink = sink, .json = {.out = sink->out, .indented_levels = 2}};
    sink->wants_preview = sink->description->has_field[FIELD_HOST];
    json_put_object(&trace->json, NULL);
    json_put_array(&trace->json, "traceEvents");
    return trace;
}

static bool end(void *context, bool has_all)
{
    OWNED struct perfetto_writer *trace = context;
    bool ok = has_all;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        OWNED struct perfetto_track *track = trace->tracks.entries[i].pointer;
        close_ranges(trace, track, 0);
        free(track->ranges);
    }
    json_put_end(&trace->json);
    put_footer(trace);
    json_put_end(&trace->json);

    if (ok && trace->left_out > 0) {
        ok = trace->drawn > 0;
        problems_add(trace->sink->problems, ok ? PROBLEM_WARNING : PROBLEM_MISTAKE, NULL,
                     "%s: %" PRIu64 " rows cannot be on a timeline: they have no times, or those of another pass",
                     trace->sink->description->path, trace->left_out);
    }
    string_map_destroy(&trace->origins);
    string_map_destroy(&trace->processes);
    string_map_destroy(&trace->tracks);
    text_destroy(&trace->name);
    return ok;
}

const struct format perfetto_format = {.begin = begin, .preview = find_origin, .put = put_dispatch, .end = end};
