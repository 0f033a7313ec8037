/* The tables with a row for each dispatch and counter: rocprofv3's and rocprof-compute's. */
#include "cli/formats/formats.h"

#include "cli/formats/columns.h"
#include "common/memory.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <math.h>

/* What a column holds: a role, or one of these. */
enum {
    CONTENT_ROW_NUMBER = FIELD_MEASURED + 1,
    CONTENT_KERNEL_NUMBER,
    CONTENT_AGENT,
    CONTENT_KIND,
    CONTENT_ONE,
    CONTENT_NOTHING,
};

struct long_column {
    const char *name;
    unsigned content;
};

static const struct long_column counter_collection[] = {
    {"Correlation_Id", CONTENT_ROW_NUMBER},
    {"Dispatch_Id", FIELD_DISPATCH_ID},
    {"Agent_Id", CONTENT_AGENT},
    {"Queue_Id", FIELD_QUEUE_ID},
    {"Process_Id", FIELD_PID},
    {"Thread_Id", FIELD_TID},
    {"Grid_Size", FIELD_GRID_SIZE},
    {"Kernel_Id", CONTENT_KERNEL_NUMBER},
    {"Kernel_Name", FIELD_KERNEL},
    {"Workgroup_Size", FIELD_WORKGROUP_SIZE},
    {"LDS_Block_Size", FIELD_LDS},
    {"Scratch_Size", FIELD_SCRATCH},
    {"VGPR_Count", FIELD_ARCH_VGPR},
    {"Accum_VGPR_Count", FIELD_ACCUM_VGPR},
    {"SGPR_Count", FIELD_SGPR},
    {"Counter_Name", FIELD_COUNTER_NAME},
    {"Counter_Value", FIELD_COUNTER_VALUE},
    {"Start_Timestamp", FIELD_START_NS},
    {"End_Timestamp", FIELD_END_NS},
};

/* Only the product of the three sizes is recorded, and stands as the first. */
static const struct long_column kernel_trace[] = {
    {"Kind", CONTENT_KIND},
    {"Agent_Id", CONTENT_AGENT},
    {"Queue_Id", FIELD_QUEUE_ID},
    {"Stream_Id", CONTENT_NOTHING},
    {"Thread_Id", FIELD_TID},
    {"Dispatch_Id", FIELD_DISPATCH_ID},
    {"Kernel_Id", CONTENT_KERNEL_NUMBER},
    {"Kernel_Name", FIELD_KERNEL},
    {"Correlation_Id", CONTENT_ROW_NUMBER},
    {"Start_Timestamp", FIELD_START_NS},
    {"End_Timestamp", FIELD_END_NS},
    {"LDS_Block_Size", FIELD_LDS},
    {"Scratch_Size", FIELD_SCRATCH},
    {"VGPR_Count", FIELD_ARCH_VGPR},
    {"Accum_VGPR_Count", FIELD_ACCUM_VGPR},
    {"SGPR_Count", FIELD_SGPR},
    {"Workgroup_Size_X", FIELD_WORKGROUP_SIZE},
    {"Workgroup_Size_Y", CONTENT_ONE},
    {"Workgroup_Size_Z", CONTENT_ONE},
    {"Grid_Size_X", FIELD_GRID_SIZE},
    {"Grid_Size_Y", CONTENT_ONE},
    {"Grid_Size_Z", CONTENT_ONE},
};

static const struct long_column compute_results[] = {
    {"GPU_ID", FIELD_GPU_ID},
    {"GUID", FIELD_GUID},
    {"Correlation_Id", CONTENT_ROW_NUMBER},
    {"Dispatch_ID", FIELD_DISPATCH_ID},
    {"Grid_Size", FIELD_GRID_SIZE},
    {"Workgroup_Size", FIELD_WORKGROUP_SIZE},
    {"LDS_Per_Workgroup", FIELD_LDS},
    {"Scratch_Per_Workitem", FIELD_SCRATCH},
    {"Arch_VGPR", FIELD_ARCH_VGPR},
    {"Accum_VGPR", FIELD_ACCUM_VGPR},
    {"SGPR", FIELD_SGPR},
    {"Kernel_Name", FIELD_KERNEL},
    {"Start_Timestamp", FIELD_START_NS},
    {"End_Timestamp", FIELD_END_NS},
    {"Kernel_ID", CONTENT_KERNEL_NUMBER},
    {"Counter_Name", FIELD_COUNTER_NAME},
    {"Counter_Value", FIELD_COUNTER_VALUE},
};

struct long_export {
    struct export *export;
    bool as_rocprofv3; /* every text in quotes, and values with six decimals */
    struct long_column columns[COUNT_OF(kernel_trace) + 11];
    size_t column_count;
    uint64_t row_number;
    struct text before, after; /* a dispatch's cells around the counter's name and value */
};

static void append_text(const struct long_export *table, struct text *out, const char *string)
{
    if (table->as_rocprofv3)
        csv_append_quoted(out, string);
    else
        csv_append_text(out, string);
}

static const char *text_of(const struct record *dispatch, unsigned content)
{
    switch (content) {
    case FIELD_KERNEL:
        return dispatch->kernel;
    case FIELD_REGION:
        return dispatch->region;
    case FIELD_CALL_SITE:
        return dispatch->call_site;
    case FIELD_FLAGS:
        return dispatch->flags;
    case FIELD_HOST:
        return dispatch->host;
    case FIELD_RUN:
        return dispatch->run;
    case CONTENT_KIND:
        return "KERNEL_DISPATCH";
    default:
        return NULL;
    }
}

static void append_cell(const struct long_export *table, struct text *out, const struct record *dispatch,
                        unsigned content)
{
    const struct cell *gpu = &dispatch->numbers[FIELD_GPU_ID];
    const char *text = text_of(dispatch, content);
    if (text)
        append_text(table, out, text);
    else if (content < NUMBER_FIELD_COUNT)
        csv_append_cell(out, &dispatch->numbers[content]);
    else if (content == FIELD_GUID) /* it tells processes apart */
        text_append_decimal(out, dispatch->numbers[FIELD_PID].count);
    else if (content == CONTENT_ROW_NUMBER)
        text_append_decimal(out, table->row_number);
    else if (content == CONTENT_KERNEL_NUMBER)
        text_append_decimal(out, dispatch->kernel_index + 1);
    else if (content == CONTENT_AGENT && gpu->kind != CELL_EMPTY)
        text_format(out, "\"Agent %" PRIu64 "\"", gpu->count);
    else if (content == CONTENT_ONE)
        text_append_char(out, '1');
}

static void append_value(const struct long_export *table, struct text *out, const struct cell *value)
{
    if (!table->as_rocprofv3) {
        csv_append_cell(out, value);
    } else if (value->kind == CELL_COUNT && value->count > 0) {
        text_append_decimal(out, value->count);
        text_append(out, ".000000");
    } else {
        double real = value->kind == CELL_REAL ? value->real : 0;
        text_format(out, fabs(real) >= 1 ? "%.6f" : "%.8e", real);
    }
}

/* Returns whether the table has a place for counters. */
static bool format_dispatch(struct long_export *table, const struct record *dispatch)
{
    struct text *out = &table->before;
    table->before.length = table->after.length = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        unsigned content = table->columns[i].content;
        if (content == FIELD_COUNTER_NAME) {
            out = &table->after;
            continue;
        }
        append_cell(table, out, dispatch, content);
        text_append_char(out, i + 1 < table->column_count ? ',' : '\n');
    }
    return out == &table->after;
}

static void write_dispatch(void *context, const struct record *dispatch)
{
    struct long_export *table = context;
    struct text *out = &table->export->output->text;
    const struct results_description *description = results_describe(table->export->results);
    table->row_number++;
    bool has_counters = format_dispatch(table, dispatch), is_written = false;
    for (size_t i = 0; i < description->column_count; i++) {
        if (dispatch->columns[i].kind == CELL_EMPTY)
            continue;
        text_append_bytes(out, table->before.bytes, table->before.length);
        append_text(table, out, description->columns[i]);
        text_append_char(out, ',');
        append_value(table, out, &dispatch->columns[i]);
        text_append_bytes(out, table->after.bytes, table->after.length);
        is_written = true;
    }
    /* A dispatch without any counter keeps one row, with neither name nor value. */
    if (!is_written)
        text_format(out, "%s%s%s", text_string(&table->before), has_counters ? "," : "", text_string(&table->after));
}

static void add_columns(struct long_export *table, const struct long_column *columns, size_t count)
{
    memcpy(table->columns + table->column_count, columns, count * sizeof *columns);
    table->column_count += count;
}

static bool write_table(struct long_export *table)
{
    struct text *out = &table->export->output->text;
    for (size_t i = 0; i < table->column_count; i++) {
        append_text(table, out, table->columns[i].name);
        text_append_char(out, i + 1 < table->column_count ? ',' : '\n');
    }
    bool ok = export_each_dispatch(table->export, write_dispatch, table);
    text_destroy(&table->before);
    text_destroy(&table->after);
    return ok;
}

bool export_rocprofv3(struct export *export)
{
    struct long_export table = {.export = export, .as_rocprofv3 = true};
    if (results_describe(export->results)->column_count > 0)
        add_columns(&table, counter_collection, COUNT_OF(counter_collection));
    else
        add_columns(&table, kernel_trace, COUNT_OF(kernel_trace));
    return write_table(&table);
}

bool export_long(struct export *export)
{
    const struct results_description *description = results_describe(export->results);
    const struct {
        unsigned role;
        bool applies;
    } own[] = {{FIELD_REGION, description->has_regions}, {FIELD_CALL_SITE, description->has_call_sites},
               {FIELD_FLAGS, description->has_flags},    {FIELD_RANK, description->has_field[FIELD_RANK]},
               {FIELD_HOST, description->has_hosts},     {FIELD_PASS, description->has_field[FIELD_PASS]},
               {FIELD_RUN, description->has_runs}};
    struct long_export table = {.export = export};
    add_columns(&table, compute_results, COUNT_OF(compute_results));
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i].applies)
            add_columns(&table, &(struct long_column){field_name(own[i].role), own[i].role}, 1);
    return write_table(&table);
}
