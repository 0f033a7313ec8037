/* rocprofv3's counter_collection.csv and kernel_trace.csv. */
#include "cli/formats/long_form.h"
#include "cli/formats/pmc_perf_reader.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <math.h>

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

static bool has_agents(struct format_input *input)
{
    return input_has_column(input, field_specs[FIELD_GPU_ID].names[NAMING_ROCPROFV3]);
}

static bool is_counter_collection(struct format_input *input)
{
    return has_agents(input) && input_has_field(input, FIELD_COUNTER_NAME);
}

static void append_field(struct text *out, const struct record *record, enum field field)
{
    const struct cell *numbers = record->numbers;
    /* Only the product of the three sizes is recorded, and stands as the first. */
    if (field == FIELD_GRID_X || field == FIELD_WORKGROUP_X)
        csv_append_cell(out, &numbers[field == FIELD_GRID_X ? FIELD_GRID_SIZE : FIELD_WORKGROUP_SIZE]);
    else if (field > FIELD_GRID_X && field <= FIELD_WORKGROUP_Z)
        text_append_char(out, '1');
    else if (field == FIELD_KERNEL || field == FIELD_KIND)
        csv_append_quoted(out, field == FIELD_KERNEL ? record->kernel : "KERNEL_DISPATCH");
    else if (field == FIELD_GPU_ID && numbers[field].kind != CELL_EMPTY)
        text_format(out, "\"Agent %" PRIu64 "\"", numbers[field].count);
    else if (field < NUMBER_FIELD_COUNT)
        csv_append_cell(out, &numbers[field]);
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

static void *begin(struct record_sink *sink)
{
    static const struct long_dialect dialect = {csv_append_quoted, append_field, append_value};
    return long_form_begin(sink, sink->description->counter_count > 0 ? &counter_collection : &kernel_trace, &dialect);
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
