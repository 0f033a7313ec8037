#include "cli/formats/formats.h"

#include "common/memory.h"

extern const struct format long_format, perfetto_format, pmc_perf_format, rocprof_format, rocprof_stats_format,
    rocprofv2_format, rocprofv3_counters_format, rocprofv3_trace_format;

/* The first that recognises a file reads it, so one that goes by the first bytes belongs above those of CSV. */
static const struct format *const formats[] = {
    &perfetto_format, &rocprofv3_counters_format, &long_format,     &rocprof_stats_format, &rocprofv3_trace_format,
    &rocprof_format,  &rocprofv2_format,          &pmc_perf_format,
};

const struct result_name result_names[] = {
    {"pmc_perf.csv?(.gz)", PASSES_NONE},
    {"@(pmc_perf_+([0-9])|results_@(pmc_perf|SQ)*).csv?(.gz)", PASSES_BY_FILE},
    {"*counter_collection.csv?(.gz)", PASSES_BY_FOLDER},
    {"*kernel_trace.csv?(.gz)", PASSES_BY_FOLDER},
    {"results_!(*stats).csv?(.gz)", PASSES_BY_FILE},
    {"results.csv?(.gz)", PASSES_NONE},
    {"@(*kernel_stats|results.stats).csv?(.gz)", PASSES_BY_FOLDER},
};
const size_t result_name_count = COUNT_OF(result_names);

const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (same_string(formats[i]->name, name))
            return formats[i];
    return NULL;
}

static struct record_source *open_input(struct format_input *input, bool is_readable)
{
    for (size_t i = 0; is_readable && i < COUNT_OF(formats) && !input->format; i++)
        if (formats[i]->recognise && formats[i]->recognise(input))
            input->format = formats[i];
    struct record_source *source = input->format ? input->format->open(input) : NULL;
    window_close(&input->window);
    return source;
}

struct record_source *source_open(const char *path, bool is_own, struct record_buffer *buffer,
                                  struct problems *problems)
{
    struct format_input input = {.is_own = is_own, .buffer = buffer, .problems = problems};
    return open_input(&input, window_open(&input.window, path, problems));
}

struct record_source *source_open_bytes(const void *bytes, size_t length, struct record_buffer *buffer,
                                        struct problems *problems)
{
    struct format_input input = {.buffer = buffer, .problems = problems};
    window_open_bytes(&input.window, "input", bytes, length);
    return open_input(&input, true);
}

void source_close(struct record_source *source)
{
    if (source)
        source->format->close(source);
}

static bool is_result_header(const struct slice *cells, size_t count)
{
    enum { ENOUGH = 3 };
    size_t known = 0;
    for (size_t i = 0; i < count && count > 1 && known < ENOUGH; i++) {
        OWNED char *name = slice_copy(slice_trim(cells[i]));
        known += field_is_named(FIELD_KERNEL, name) ? ENOUGH : field_of_column(name) < FIELD_COUNT;
    }
    return known >= ENOUGH;
}

const struct table_options result_table_options = {
    .is_header = is_result_header,
    .header_hint = "not a profiler's result: no line is a header with a Kernel_Name column, as in the CSV files of "
                   "pmctap, rocprof, rocprofv2, rocprofv3 and rocprof-compute"};

struct table *input_table(struct format_input *input)
{
    struct table_options options = result_table_options;
    options.is_own = input->is_own;
    if (input->window.bytes)
        input->table = table_take_window(&input->window, &options, input->problems);
    return input->table;
}

bool input_has_column(struct format_input *input, const char *name)
{
    return input_table(input) && table_find_column(input->table, name) != TABLE_NO_COLUMN;
}

bool input_has_field(struct format_input *input, enum field field)
{
    for (size_t i = 0; input_table(input) && i < table_column_count(input->table); i++)
        if (field_is_named(field, table_column_name(input->table, i)))
            return true;
    return false;
}
