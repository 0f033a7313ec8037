#include "cli/formats/pmc_perf_reader.h"

#include "cli/formats/csv/pasted.h"
#include "cli/formats/format_table.h"
#include "common/memory.h"
#include "counters/plan/whole_pass.h"

#include <inttypes.h>

/* A column that starts with a word, and is left out. */
struct remark_column {
    size_t place;
    char *first_cell;
};

static bool is_totals(struct pmc_perf_reader *reader)
{
    const struct row_decoder *decoder = &reader->decoder;
    enum field id = decoder->kind == RECORD_KERNEL    ? FIELD_DISPATCH_ID
                    : decoder_has(decoder, FIELD_PID) ? FIELD_PID
                                                      : FIELD_CORRELATION_ID;
    /* A program names its kernels and ranges, but no copy or call is called Total. */
    bool has_free_name =
        decoder->kind == RECORD_KERNEL || decoder->kind == RECORD_RANGE || decoder_has(decoder, FIELD_KIND);
    struct slice name = decoder_cell(decoder, FIELD_KERNEL);
    if (!pasted_is_totals(name, has_free_name || name.length == 0 ? decoder_cell(decoder, id) : slice_of("")))
        return false;
    if (!reader->has_skipped_rows)
        problems_add(reader->problems, PROBLEM_WARNING, NULL,
                     "%s:%" PRIu64 ": a row with neither a %sname nor a %s is left out, as any others are",
                     table_path(reader->table), table_line(reader->table),
                     decoder->kind == RECORD_KERNEL ? "kernel's " : "", field_name(id));
    return reader->has_skipped_rows = true;
}

/* Far from its folder, a table of pmctap's is still known by a last column that no other tool writes. */
static bool has_own_header(const struct pmc_perf_reader *reader)
{
    const char *last = table_column_name(reader->table, table_column_count(reader->table) - 1);
    bool is_own = false;
    for (const enum field *field = pmc_perf_header.optional; *field != FIELD_COUNT; field++)
        is_own |= strcmp(last, field_name(*field)) == 0;
    return is_own && decoder_has(&reader->decoder, FIELD_COMPLETE_NS) &&
           table_decimal_marks(reader->table) == DECIMAL_POINT;
}

enum table_status pmc_perf_reader_move(struct pmc_perf_reader *reader)
{
    struct table *table = reader->table;
    enum table_status status = TABLE_ROW;
    for (bool is_found = reader->row_is_unused; !is_found; is_found = status != TABLE_ROW || !is_totals(reader)) {
        status = table_next(table);
        reader->decoder.cells = table_row(table);
    }
    reader->row_is_unused = false;
    bool is_unended = status == TABLE_ROW && !table_line_is_ended(table);
    if (is_unended ? has_own_header(reader) : status == TABLE_END && table_was_torn(table)) {
        reader->decoder.source.torn_line = table_line(table);
        return TABLE_END;
    }
    if (is_unended)
        problems_add(reader->problems, PROBLEM_NOTE, NULL,
                     "%s:%" PRIu64 ": the last line has no line end, and is taken as whole since it has all its cells",
                     table_path(table), table_line(table));
    return status;
}

/* FIELD_COUNT if there is none. */
static enum field find_missing_field(const struct pmc_perf_reader *reader)
{
    static const enum field pairs[][2] = {
        {FIELD_START_NS, FIELD_END_NS}, {FIELD_COUNTER_NAME, FIELD_COUNTER_VALUE}, {FIELD_CALLS, FIELD_TOTAL_DURATION}};
    const struct row_decoder *decoder = &reader->decoder;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (decoder_has(decoder, pairs[i][0]) != decoder_has(decoder, pairs[i][1]))
            return pairs[i][decoder_has(decoder, pairs[i][0])];
    /* Any table may have a Name; only a summary's is a kernel's. */
    if (!decoder_has(decoder, FIELD_KERNEL) ||
        (!decoder->source.format->is_summary &&
         !field_is_named(FIELD_KERNEL, table_column_name(reader->table, decoder->places[FIELD_KERNEL]))))
        return FIELD_KERNEL;
    bool needs_id = decoder_has(decoder, FIELD_COUNTER_NAME);
    return needs_id && !decoder_has(decoder, FIELD_DISPATCH_ID) ? FIELD_DISPATCH_ID : FIELD_COUNT;
}

void pmc_perf_reader_init(struct pmc_perf_reader *reader, struct format_input *input, enum record_kind kind)
{
    static const enum field by_guid[] = {FIELD_GUID, FIELD_COUNT};
    static const enum field by_own_fields[] = {FIELD_RUN, FIELD_RANK, FIELD_HOST, FIELD_PID, FIELD_COUNT};
    /* The first rocpd heads a counter's Guid with Pid. */
    size_t misnamed = input_has_column(input, "Process_Id") ? table_find_column(input->table, "Pid") : TABLE_NO_COLUMN;
    struct row_decoder *decoder = &reader->decoder;
    decoder_init(decoder, input->format, input->buffer);
    decoder->kind = kind;
    decoder->is_pasted = true;
    decoder->origin = reader->table = input->table;
    reader->problems = input->problems;
    for (size_t i = 0; i < table_column_count(reader->table); i++) {
        const char *name = table_column_name(reader->table, i);
        enum field field = i == misnamed ? FIELD_GUID : field_of_kind_column(kind, name);
        if (field < FIELD_COUNT && (!decoder_has(decoder, field) || field_is_named(field, name)))
            decoder_add_field(decoder, field, i);
    }
    /* One table of rocpd's holds the processes of all its databases, one after the other. */
    if (decoder_has(decoder, FIELD_GUID) && input->format != &long_format)
        decoder->key_fields = by_guid;
    else if (input->is_own)
        decoder->key_fields = by_own_fields;
}

bool pmc_perf_reader_begin(struct pmc_perf_reader *reader, struct format_input *input)
{
    pmc_perf_reader_init(reader, input, RECORD_KERNEL);
    enum field missing = find_missing_field(reader);
    if (missing != FIELD_COUNT)
        return table_refuse(reader->table, format_string("the header has no %s column, which a profiler's result needs",
                                                         field_name(missing)));
    enum table_status status = pmc_perf_reader_move(reader);
    reader->row_is_unused = status == TABLE_ROW;
    reader->first_line = table_line(reader->table);
    return status != TABLE_FAILED;
}

static void add_measured(struct pmc_perf_reader *reader, size_t place, struct string_map *seen)
{
    const char *name = table_column_name(reader->table, place), *path = table_path(reader->table);
    struct row_decoder *decoder = &reader->decoder;
    if (reader->row_is_unused && pasted_is_remarks(name, decoder->cells[place])) {
        *APPEND(reader->remarks, reader->remark_count) =
            (struct remark_column){place, slice_copy(decoder->cells[place])};
        problems_add(reader->problems, PROBLEM_NOTE, NULL, "%s: column %s holds text, and is left out", path, name);
    } else if (string_map_insert(seen, name, strlen(name), NULL)->number++ == 0) {
        /* A process's table with several accumulators names each by its LEVEL counter. */
        bool names_level = strncmp(name, ACCUMULATOR_PREFIX, strlen(ACCUMULATOR_PREFIX)) == 0;
        OWNED char *accumulator =
            names_level ? format_string("%s" ACCUMULATOR_SUFFIX, name + strlen(ACCUMULATOR_PREFIX)) : NULL;
        decoder_add_measured(decoder, accumulator ? accumulator : name, place);
    } else {
        problems_add(reader->problems, PROBLEM_WARNING, NULL, "%s has several columns named %s; only the first is read",
                     path, name);
    }
}

struct record_source *pmc_perf_open(struct format_input *input)
{
    struct pmc_perf_reader *reader = allocate(1, sizeof *reader);
    if (!pmc_perf_reader_begin(reader, input)) {
        source_close(&reader->decoder.source);
        return NULL;
    }
    SCOPED(string_map) seen = {0};
    /* Beside a Kind, as rocpd has it, a Duration is no user's metric. */
    size_t duration =
        decoder_has(&reader->decoder, FIELD_KIND) ? table_find_column(reader->table, "Duration") : TABLE_NO_COLUMN;
    for (size_t i = 0; i < table_column_count(reader->table); i++)
        if (i != duration && field_of_column(table_column_name(reader->table, i)) == FIELD_MEASURED)
            add_measured(reader, i, &seen);
    return &reader->decoder.source;
}

static bool holds_no_number(const struct pmc_perf_reader *reader, const struct remark_column *remarks)
{
    struct slice cell = reader->decoder.cells[remarks->place];
    struct cell number;
    if (slice_number(cell, DECIMAL_POINT_FIRST, &number) || number.kind == CELL_EMPTY)
        return true;
    OWNED char *fault =
        format_string("is a number, but \"%.40s\" on line %" PRIu64 " is not; mend or empty one of them",
                      remarks->first_cell, reader->first_line);
    return table_refuse_cell(reader->table, table_column_name(reader->table, remarks->place), cell, fault);
}

enum results_status pmc_perf_next(struct record_source *source)
{
    struct pmc_perf_reader *reader = (struct pmc_perf_reader *)source;
    enum results_status status = decoder_read(&reader->decoder, pmc_perf_reader_move(reader));
    for (size_t i = 0; status == RESULTS_RECORD && i < reader->remark_count; i++)
        if (!holds_no_number(reader, &reader->remarks[i]))
            return RESULTS_FAILED;
    return status;
}

void pmc_perf_close(struct record_source *source)
{
    OWNED struct pmc_perf_reader *reader = (struct pmc_perf_reader *)source;
    for (size_t i = 0; i < reader->remark_count; i++)
        free(reader->remarks[i].first_cell);
    free(reader->remarks);
    table_close(reader->table);
    decoder_release(&reader->decoder);
}

static bool is_any_table(struct format_input *input)
{
    return input_table(input) != NULL;
}

/* The library writes it too, so its writer is in writers/. */
const struct format pmc_perf_format = {.title = "pmc_perf", .recognise = is_any_table, PMC_PERF_READER};
