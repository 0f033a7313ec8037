/* Records as a trace: a process for each rank, and in it tracks for each GPU's queues, copies and counters, and for
 * each thread's ranges and calls. A flow leads from a call to the kernels and copies that it caused. */
#include "cli/formats/perfetto.h"

#include "cli/formats/formats.h"
#include "cli/formats/lanes.h"
#include "common/memory.h"
#include "common/string_map.h"

#include <inttypes.h>

static const char *const categories[RECORD_KIND_COUNT] = {[RECORD_KERNEL] = "kernel",
                                                          [RECORD_COPY] = "copy",
                                                          [RECORD_HOST_CALL] = "hip",
                                                          [RECORD_MPI_CALL] = "mpi",
                                                          [RECORD_RANGE] = "range"};

static const enum field shown[] = {
    FIELD_DISPATCH_ID, FIELD_TID,        FIELD_GRID_SIZE,       FIELD_WORKGROUP_SIZE, SHAPE_FIELDS,
    RESOURCE_FIELDS,   FIELD_PASS,       FIELD_BYTES,           FIELD_BYTES_RECEIVED, FIELD_PEER,
    FIELD_STREAM_ID,   FIELD_SOURCE_GPU, FIELD_DESTINATION_GPU, FIELD_CORRELATION_ID, FIELD_REGION,
    FIELD_CALL_SITE,   FIELD_FLAGS};

struct perfetto_writer {
    const struct record_sink *sink;
    const struct trace_encoding *encoding;
    void *encoder;

    /* What the preview finds. */
    struct string_map origins; /* each host's clock starts at its own boot */
    struct string_map pids;    /* by process_index, for the tables of a process that do not name it */
    struct string_map ends;    /* a bit for each Correlation_Id that a call has, and one for each that GPU work has */

    struct string_map processes, tracks, lanes;
    struct text name;
    struct drawn_argument *arguments;
    uint64_t drawn, left_out;
};

static struct cell pid_of(const struct perfetto_writer *trace, const struct record *record)
{
    if (record->numbers[FIELD_PID].kind != CELL_EMPTY)
        return record->numbers[FIELD_PID];
    const struct string_map_entry *entry =
        string_map_find(&trace->pids, &record->process_index, sizeof record->process_index);
    return entry ? count_cell(entry->number) : record->numbers[FIELD_PID];
}

static uint64_t find_process(struct perfetto_writer *trace, const struct record *record)
{
    struct cell rank = record->numbers[FIELD_RANK], pid = pid_of(trace, record);
    struct text *name = &trace->name;
    name->length = 0;
    if (rank.kind != CELL_EMPTY)
        text_format(name, "rank %" PRIu64, rank.count);
    else
        text_append(name, "process");
    if (*record->host)
        text_format(name, " on %s", record->host);
    if (pid.kind != CELL_EMPTY)
        text_format(name, " (pid %" PRIu64 ")", pid.count);
    else if (record->process)
        text_format(name, " %s", record->process);
    bool added;
    struct string_map_entry *entry = string_map_insert(&trace->processes, name->bytes, name->length, &added);
    if (added) {
        entry->number = trace->processes.count;
        trace->encoding->name(trace->encoder, text_string(name), entry->number, 0, false);
    }
    return entry->number;
}

/* The entry for what is called trace->name in that process. */
static struct string_map_entry *find_named(struct perfetto_writer *trace, struct string_map *map, uint64_t process)
{
    text_append_bytes(&trace->name, (const char *)&process, sizeof process);
    struct string_map_entry *entry = string_map_insert(map, trace->name.bytes, trace->name.length, NULL);
    trace->name.length -= sizeof process;
    return entry;
}

static uint64_t find_track(struct perfetto_writer *trace, uint64_t process, bool is_counter)
{
    /* Above any process's number, since a thread that has its process's is drawn as the main one. */
    const uint64_t first_number = 1 << 24;
    struct string_map_entry *entry = find_named(trace, &trace->tracks, process);
    if (entry->number == 0) {
        entry->number = first_number + trace->tracks.count;
        trace->encoding->name(trace->encoder, text_string(&trace->name), process, entry->number, is_counter);
    }
    return entry->number;
}

static void append_numbered(struct text *name, const char *words, struct cell number)
{
    if (number.kind != CELL_EMPTY)
        text_format(name, "%s %" PRIu64, words, number.count);
}

static bool is_gpu_work(const struct record *record)
{
    return record->kind == RECORD_KERNEL || record->kind == RECORD_COPY;
}

static void begin_name(struct text *name, const struct record *record)
{
    name->length = 0;
    text_append(name, is_gpu_work(record) ? "GPU" : kind_specs[record->kind].plural);
    if (is_gpu_work(record))
        append_numbered(name, "", record->numbers[FIELD_GPU_ID]);
    else
        append_numbered(name, " of thread", record->numbers[FIELD_TID]);
}

/* A slice that cannot share a track with those before it gets a further one. */
static uint64_t find_slice_track(struct perfetto_writer *trace, const struct record *record,
                                 const struct drawn_event *slice)
{
    begin_name(&trace->name, record);
    append_numbered(&trace->name, " queue", record->numbers[FIELD_QUEUE_ID]);
    if (record->kind == RECORD_COPY)
        text_format(&trace->name, " %s", record->kernel);
    struct string_map_entry *entry = find_named(trace, &trace->lanes, slice->process);
    if (!entry->pointer)
        entry->pointer = allocate(1, sizeof(struct slice_lanes));
    uint64_t start_ns = trace->encoding->as_read(slice->start_ns);
    uint64_t end_ns = start_ns + trace->encoding->as_read(slice->duration_ns);
    size_t lane = lanes_place(entry->pointer, start_ns, end_ns, !is_gpu_work(record));
    if (lane > 0)
        text_format(&trace->name, " (%zu)", lane + 1);
    return find_track(trace, slice->process, false);
}

enum { IDS_PER_WORD = 32, CALL_END = 1, GPU_END = 2 };

/* Adds the record's own end of a flow, and gives the ends that are known. */
static unsigned note_flow_end(struct perfetto_writer *trace, const struct record *record)
{
    struct cell id = record->numbers[FIELD_CORRELATION_ID];
    if (id.kind == CELL_EMPTY || !(trace->sink->description->kinds & KIND_BIT(RECORD_HOST_CALL)) ||
        !(is_gpu_work(record) || record->kind == RECORD_HOST_CALL))
        return 0;
    const uint64_t key[] = {record->process_index, id.count / IDS_PER_WORD};
    uint64_t *word = &string_map_insert(&trace->ends, key, sizeof key, NULL)->number;
    unsigned shift = id.count % IDS_PER_WORD * 2;
    *word |= (uint64_t)(is_gpu_work(record) ? GPU_END : CALL_END) << shift;
    return *word >> shift & (CALL_END | GPU_END);
}

static uint64_t flow_of(struct perfetto_writer *trace, const struct record *record, uint64_t process)
{
    enum { ID_BITS = 40 };
    bool has_both_ends = note_flow_end(trace, record) == (CALL_END | GPU_END);
    return has_both_ends ? process << ID_BITS ^ record->numbers[FIELD_CORRELATION_ID].count : 0;
}

static size_t list_arguments(const struct perfetto_writer *trace, const struct record *record)
{
    const struct results_description *description = trace->sink->description;
    struct drawn_argument *next = trace->arguments;
    for (const enum field *field = shown; field < shown + COUNT_OF(shown); field++) {
        if (*field < NUMBER_FIELD_COUNT && record->numbers[*field].kind != CELL_EMPTY)
            *next++ = (struct drawn_argument){field_name(*field), .cell = record->numbers[*field]};
        else if (*field >= NUMBER_FIELD_COUNT && *record_text(record, *field))
            *next++ = (struct drawn_argument){field_name(*field), .text = record_text(record, *field)};
    }
    for (size_t i = 0; record->counters && i < description->counter_count; i++)
        if (record->counters[i].kind != CELL_EMPTY)
            *next++ = (struct drawn_argument){description->counters[i].name, .cell = record->counters[i]};
    return (size_t)(next - trace->arguments);
}

static void put_counters(struct perfetto_writer *trace, const struct record *dispatch, struct drawn_event event)
{
    const struct results_description *description = trace->sink->description;
    for (size_t i = 0; i < description->counter_count; i++) {
        if (dispatch->counters[i].kind == CELL_EMPTY)
            continue;
        begin_name(&trace->name, dispatch);
        text_format(&trace->name, " %s", description->counters[i].name);
        event.track = find_track(trace, event.process, true);
        event.name = text_string(&trace->name);
        event.arguments = &(struct drawn_argument){"per dispatch", .cell = dispatch->counters[i]};
        event.argument_count = 1;
        trace->encoding->value(trace->encoder, &event);
    }
}

static void put(void *context, const struct record *record)
{
    struct perfetto_writer *trace = context;
    if (!record_is_placed(record)) {
        trace->left_out++;
        return;
    }
    trace->drawn++;
    struct drawn_event slice = {.category = categories[record->kind],
                                .name = record->kernel,
                                .process = find_process(trace, record),
                                .start_ns = record->numbers[FIELD_START_NS].count,
                                .duration_ns = record->duration_ns,
                                .starts_flow = !is_gpu_work(record),
                                .arguments = trace->arguments,
                                .argument_count = list_arguments(trace, record)};
    const struct string_map_entry *origin = string_map_find(&trace->origins, record->host, strlen(record->host));
    if (origin && trace->origins.count > 1)
        slice.start_ns -= origin->number;
    slice.track = find_slice_track(trace, record, &slice);
    slice.flow = flow_of(trace, record, slice.process);
    trace->encoding->slice(trace->encoder, &slice);
    if (record->kind == RECORD_KERNEL)
        put_counters(trace, record, slice);
}

static void preview(void *context, const struct record *record)
{
    struct perfetto_writer *trace = context;
    if (!record_is_placed(record))
        return;
    note_flow_end(trace, record);
    if (record->numbers[FIELD_PID].kind != CELL_EMPTY)
        string_map_insert(&trace->pids, &record->process_index, sizeof record->process_index, NULL)->number =
            record->numbers[FIELD_PID].count;
    bool added;
    struct string_map_entry *entry = string_map_insert(&trace->origins, record->host, strlen(record->host), &added);
    uint64_t start_ns = record->numbers[FIELD_START_NS].count;
    entry->number = added || start_ns < entry->number ? start_ns : entry->number;
    if (added && trace->origins.count > 1)
        problems_add(trace->sink->problems, PROBLEM_NOTE, NULL,
                     "hosts share no clock, so each host's first row is drawn at time 0");
}

static void *begin(struct record_sink *sink, const struct trace_encoding *encoding)
{
    const struct results_description *description = sink->description;
    struct perfetto_writer *trace = allocate(1, sizeof *trace);
    *trace = (struct perfetto_writer){
        .sink = sink,
        .encoding = encoding,
        .encoder = encoding->begin(sink->out),
        .arguments = allocate(COUNT_OF(shown) + description->counter_count, sizeof *trace->arguments)};
    sink->wants_preview = description->has_field[FIELD_HOST] || (description->kinds & ~KERNELS_ALONE);
    return trace;
}

static void *begin_json(struct record_sink *sink)
{
    return begin(sink, &trace_events_encoding);
}

static void *begin_pftrace(struct record_sink *sink)
{
    return begin(sink, &pftrace_encoding);
}

static bool end(void *context, bool has_all)
{
    OWNED struct perfetto_writer *trace = context;
    bool ok = has_all;
    trace->encoding->end(trace->encoder, trace->sink->description);
    if (ok && trace->left_out > 0) {
        ok = trace->drawn > 0;
        problems_add(trace->sink->problems, ok ? PROBLEM_WARNING : PROBLEM_MISTAKE, NULL,
                     "%s: %" PRIu64 " rows cannot be on a timeline: they have no times, or those of another pass",
                     trace->sink->description->path, trace->left_out);
    }
    for (size_t i = 0; i < trace->lanes.count; i++) {
        OWNED struct slice_lanes *lanes = trace->lanes.entries[i].pointer;
        lanes_destroy(lanes);
    }
    struct string_map *maps[] = {&trace->origins,   &trace->pids,   &trace->ends,
                                 &trace->processes, &trace->tracks, &trace->lanes};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        string_map_destroy(maps[i]);
    text_destroy(&trace->name);
    free(trace->arguments);
    return ok;
}

const struct format perfetto_format = {
    .written_kinds = ALL_KINDS, .begin = begin_json, .preview = preview, .put = put, .end = end};
const struct format pftrace_format = {
    .written_kinds = ALL_KINDS, .begin = begin_pftrace, .preview = preview, .put = put, .end = end};
