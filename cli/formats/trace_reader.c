#include "cli/formats/trace_reader.h"

#include "cli/formats/format_table.h"
#include "common/memory.h"
#include "common/paths.h"

enum { CALLS_AND_RANGES = KIND_BIT(RECORD_HOST_CALL) | KIND_BIT(RECORD_RANGE) };

/* RECORD_KERNEL if it is no such table. A table of host calls with a Domain may hold ranges too. */
static enum record_kind kind_of_table(struct format_input *input)
{
    if (!input_has_field(input, FIELD_START_NS) || !input_has_field(input, FIELD_END_NS) ||
        input_has_field(input, FIELD_KERNEL))
        return RECORD_KERNEL;
    if (input_has_column(input, kind_specs[RECORD_COPY].name_column))
        return RECORD_COPY;
    if (input_has_column(input, kind_specs[RECORD_HOST_CALL].name_column))
        return input_has_field(input, FIELD_PEER) ? RECORD_MPI_CALL : RECORD_HOST_CALL;
    return input_has_column(input, kind_specs[RECORD_RANGE].name_column) && input_has_field(input, FIELD_REGION)
               ? RECORD_RANGE
               : RECORD_KERNEL;
}

static bool has_domains(const struct row_decoder *decoder)
{
    return decoder->kind != RECORD_COPY && decoder_has(decoder, FIELD_KIND);
}

/* The other domains of markers hold calls, such as those that pause the profiler. */
static enum record_kind kind_of_row(const struct row_decoder *decoder)
{
    static const char ranges[] = "MARKER_CORE";
    struct slice domain = slice_trim(decoder_cell(decoder, FIELD_KIND));
    bool is_range = domain.length >= strlen(ranges) && memcmp(domain.text, ranges, strlen(ranges)) == 0;
    return is_range ? RECORD_RANGE : RECORD_HOST_CALL;
}

/* rocprofv3 gives each domain a file of its name. Any other table may mix them. */
static unsigned find_kinds(const struct pmc_perf_reader *reader)
{
    const char *path = table_path(reader->table);
    if (strstr(path_name(path), "_api_trace."))
        return KIND_BIT(strstr(path_name(path), "marker_api_trace.") ? RECORD_RANGE : RECORD_HOST_CALL);
    if (!is_regular_file(path))
        return CALLS_AND_RANGES;
    struct row_decoder rows = reader->decoder;
    struct table *table = table_open(path, &result_table_options, NULL);
    unsigned kinds = 0;
    if (table)
        table_expect_raw_text(table, rows.places[FIELD_KERNEL]);
    while (table && kinds != CALLS_AND_RANGES && table_next(table) == TABLE_ROW) {
        rows.cells = table_row(table);
        kinds |= KIND_BIT(kind_of_row(&rows));
    }
    table_close(table);
    return kinds != 0 ? kinds : KIND_BIT(RECORD_HOST_CALL);
}

static struct record_source *open_trace(struct format_input *input)
{
    struct pmc_perf_reader *reader = allocate(1, sizeof *reader);
    struct row_decoder *decoder = &reader->decoder;
    pmc_perf_reader_init(reader, input, kind_of_table(input));
    decoder->is_pasted = !input->is_own;
    if (has_domains(decoder))
        table_expect_raw_text(reader->table, decoder->places[FIELD_KERNEL]);
    decoder->source.kinds = has_domains(decoder) ? find_kinds(reader) : KIND_BIT(decoder->kind);
    for (size_t i = 0; input->is_own && i < table_column_count(reader->table); i++) {
        const char *name = table_column_name(reader->table, i);
        if (decoder->kind == RECORD_HOST_CALL && field_of_kind_column(decoder->kind, name) == FIELD_MEASURED)
            decoder_add_measured(decoder, name, i);
    }
    return &decoder->source;
}

/* rocprofv3 numbers the host among the GPUs. */
static void forget_host_agents(struct record *copy)
{
    for (unsigned other = 0; other < 2; other++) {
        if (strcmp(copy->kernel, copy_direction(false, other)) == 0)
            copy->numbers[FIELD_SOURCE_GPU] = (struct cell){CELL_EMPTY};
        if (strcmp(copy->kernel, copy_direction(other, false)) == 0)
            copy->numbers[FIELD_DESTINATION_GPU] = (struct cell){CELL_EMPTY};
    }
}

static enum results_status next_row(struct record_source *source)
{
    struct pmc_perf_reader *reader = (struct pmc_perf_reader *)source;
    struct row_decoder *decoder = &reader->decoder;
    enum table_status moved = pmc_perf_reader_move(reader);
    if (moved == TABLE_ROW && has_domains(decoder))
        decoder->kind = kind_of_row(decoder);
    enum results_status status = decoder_read(decoder, moved);
    if (status == RESULTS_RECORD && decoder->kind == RECORD_COPY)
        forget_host_agents(&decoder->buffer->record);
    return status;
}

static bool is_trace(struct format_input *input)
{
    return kind_of_table(input) != RECORD_KERNEL;
}

const struct format trace_format = {.title = "trace without kernels",
                                    .recognise = is_trace,
                                    .open = open_trace,
                                    .next = next_row,
                                    .close = pmc_perf_close};

struct pmc_perf_reader *trace_reader_open(struct table *table, unsigned own_kind, struct record_buffer *buffer,
                                          struct problems *problems)
{
    struct format_input input = {&trace_format, .table = table, .is_own = own_kind != 0, .buffer = buffer,
                                 .problems = problems};
    if (own_kind != 0 ? KIND_BIT(kind_of_table(&input)) == own_kind : is_trace(&input))
        return (struct pmc_perf_reader *)open_trace(&input);
    table_refuse(table,
                 format_string("the header is not that of a table of %s",
                               own_kind != 0 ? kind_specs[__builtin_ctz(own_kind)].plural : "copies, calls or ranges"));
    table_close(table);
    return NULL;
}
