#include "cli/formats/rocprofv3.h"

#include "cli/formats/long_form.h"
#include "cli/formats/pmc_perf_reader.h"
#include "common/memory.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <math.h>

const struct rocprofv3_domain rocprofv3_domains[RECORD_KIND_COUNT] = {
    [RECORD_KERNEL] = {"KERNEL_DISPATCH", "KERNEL_DISPATCH", "kernel"},
    [RECORD_COPY] = {"MEMORY_COPY", "MEMORY_COPY", "memory_copy"},
    [RECORD_HOST_CALL] = {"HIP_API", "HIP_RUNTIME_API_EXT", "hip_api"},
    [RECORD_RANGE] = {"MARKER_API", "MARKER_CORE_RANGE_API", "marker_api"},
};
const enum record_kind rocprofv3_order[] = {RECORD_HOST_CALL, RECORD_RANGE, RECORD_KERNEL, RECORD_COPY,
                                            RECORD_KIND_COUNT};

static const struct header_layout counter_collection = {
    NAMING_ROCPROFV3,
    .always = FIELD_LIST(FIELD_CORRELATION_ID, FIELD_DISPATCH_ID, FIELD_GPU_ID, FIELD_QUEUE_ID, FIELD_PID, FIELD_TID,
                         FIELD_GRID_SIZE, FIELD_KERNEL_ID, FIELD_KERNEL, FIELD_WORKGROUP_SIZE, RESOURCE_FIELDS,
                         FIELD_COUNTER_NAME, FIELD_COUNTER_VALUE, FIELD_START_NS, FIELD_END_NS)};
static const struct header_layout kernel_trace = {
    NAMING_ROCPROFV3,
    .always =
        FIELD_LIST(FIELD_KIND, FIELD_GPU_ID, FIELD_QUEUE_ID, FIELD_STREAM_ID, FIELD_TID, FIELD_DISPATCH_ID,
                   FIELD_KERNEL_ID, FIELD_KERNEL, FIELD_CORRELATION_ID, FIELD_START_NS, FIELD_END_NS, RESOURCE_FIELDS,
                   FIELD_WORKGROUP_X, FIELD_WORKGROUP_Y, FIELD_WORKGROUP_Z, FIELD_GRID_X, FIELD_GRID_Y, FIELD_GRID_Z)};
static const struct header_layout copy_trace = {
    NAMING_ROCPROFV3, .always = FIELD_LIST(FIELD_KIND, FIELD_KERNEL, FIELD_STREAM_ID, FIELD_SOURCE_GPU,
                                           FIELD_DESTINATION_GPU, FIELD_CORRELATION_ID, FIELD_START_NS, FIELD_END_NS)};
static const struct header_layout api_trace = {
    NAMING_ROCPROFV3, .always = FIELD_LIST(FIELD_KIND, FIELD_KERNEL, FIELD_PID, FIELD_TID, FIELD_CORRELATION_ID,
                                           FIELD_START_NS, FIELD_END_NS)};

static bool has_agents(struct format_input *input)
{
    return input_has_column(input, field_specs[FIELD_GPU_ID].names[NAMING_ROCPROFV3]);
}

static bool is_counter_collection(struct format_input *input)
{
    return has_agents(input) && input_has_field(input, FIELD_COUNTER_NAME);
}

char *rocprofv3_name(enum record_kind kind, const char *name)
{
    if (kind != RECORD_COPY)
        return copy_string(name);
    char *spelling = format_string("%s_%s", rocprofv3_domains[kind].name, name);
    for (char *at = spelling; *at; at++)
        *at = *at == '-' ? '_' : (char)ascii_upper(*at);
    return spelling;
}

static void append_agent(struct text *out, const struct record *record, enum field field,
                         const struct rocprofv3_style *style)
{
    struct cell gpu = record->numbers[field];
    if (gpu.kind == CELL_EMPTY && field != FIELD_GPU_ID && style)
        csv_append_quoted(out, style->host_agent);
    else if (gpu.kind != CELL_EMPTY && style && gpu.count < style->agents.count)
        csv_append_quoted(out, style->agents.items[gpu.count]);
    else if (gpu.kind != CELL_EMPTY)
        text_format(out, "\"Agent %" PRIu64 "\"", gpu.count);
}

static void append_field(struct text *out, const struct record *record, enum field field, const void *style)
{
    if (field >= FIELD_GRID_X && field <= FIELD_WORKGROUP_Z) {
        struct cell extent = record_extent(record, field);
        csv_append_cell(out, &extent);
    } else if (field == FIELD_KIND) {
        csv_append_quoted(out, rocprofv3_domains[record->kind].row_kind);
    } else if (field == FIELD_KERNEL) {
        OWNED char *name = rocprofv3_name(record->kind, record->kernel);
        csv_append_quoted(out, name);
    } else if (field == FIELD_GPU_ID || field == FIELD_SOURCE_GPU || field == FIELD_DESTINATION_GPU) {
        append_agent(out, record, field, style);
    } else if (field < NUMBER_FIELD_COUNT) {
        csv_append_cell(out, &record->numbers[field]);
    }
}

static void append_value(struct text *out, const struct cell *value)
{
    if (value->kind == CELL_COUNT && value->count > 0) {
        text_append_decimal(out, value->count);
        text_append(out, ".000000");
    } else {
        double real = value->kind == CELL_REAL ? value->real : 0;
        text_format(out, fabs(real) >= 1 ? "%.6f" : "%.8e", real);
    }
}

static const struct long_dialect dialect = {csv_append_quoted, append_field, append_value, .keeps_correlation = true};

void *rocprofv3_trace_begin(struct record_sink *sink, enum record_kind kind)
{
    bool is_api = kind != RECORD_KERNEL && kind != RECORD_COPY;
    const struct header_layout *layout = is_api ? &api_trace : kind == RECORD_COPY ? &copy_trace : &kernel_trace;
    struct column_header header = header_of_layout(layout, kind, NULL);
    if (is_api) {
        header.names[0] = "Domain";
        header.names[1] = "Function";
    }
    return long_form_begin(sink, &header, &dialect);
}

static void *begin(struct record_sink *sink)
{
    if (sink->description->counter_count == 0)
        return rocprofv3_trace_begin(sink, RECORD_KERNEL);
    struct column_header header = header_of_layout(&counter_collection, RECORD_KERNEL, NULL);
    return long_form_begin(sink, &header, &dialect);
}

const struct format rocprofv3_counters_format = {
    .title = "rocprofv3 counters",
    .recognise = is_counter_collection,
    LONG_FORM_READER,
    .begin = begin,
    .put = long_form_put,
    .end = long_form_end,
};

const struct format rocprofv3_trace_format = {
    .title = "rocprofv3 kernel trace", .recognise = has_agents, PMC_PERF_READER};

const struct format rocprofv3_domain_format = {.written_kinds = ALL_KINDS, .put = long_form_put, .end = long_form_end};
