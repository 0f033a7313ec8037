#include "cli/formats/long_form.h"

#include "cli/formats/pmc_perf_reader.h"
#include "common/memory.h"
#include "writers/csv.h"
#include "writers/pmc_perf.h"

#include <math.h>

struct long_reader {
    struct pmc_perf_reader rows;
    struct text key, next_key;
    struct string_map seen; /* a bit for each Dispatch_ID of each process */
    size_t first_counter;
    bool has_empty_value;
};

/* The column that the current row fills, or TABLE_NO_COLUMN. */
static size_t counter_of_row(const struct row_decoder *decoder, bool may_add)
{
    const struct string_map *names = &decoder->buffer->column_names;
    struct slice name = slice_trim(slice_unguarded(decoder_cell(decoder, FIELD_COUNTER_NAME)));
    name = record_buffer_column_name(decoder->buffer, name);
    const struct string_map_entry *entry = string_map_find(names, name.text, name.length);
    if (entry)
        return entry - names->entries;
    return may_add && name.length > 0 ? record_buffer_column(decoder->buffer, name) : TABLE_NO_COLUMN;
}

/* The counters are named row by row, so the table is read once for them alone. Other columns are no counters. */
static bool find_counters(struct long_reader *reader)
{
    const struct row_decoder *decoder = &reader->rows.decoder;
    struct table_place first = table_place(reader->rows.table);
    reader->first_counter = counter_of_row(decoder, true);
    enum table_status status;
    while ((status = pmc_perf_reader_move(&reader->rows)) == TABLE_ROW) {
        counter_of_row(decoder, true);
        if (decoder->buffer->column_names.count > TABLE_COLUMN_LIMIT)
            return decoder_refuse(decoder, FIELD_COUNTER_NAME, "is one counter more than a table may have columns");
    }
    return status == TABLE_END && table_seek(reader->rows.table, first);
}

struct record_source *long_form_open(struct format_input *input)
{
    struct long_reader *reader = allocate(1, sizeof *reader);
    if (pmc_perf_reader_begin(&reader->rows, input) && (!reader->rows.row_is_unused || find_counters(reader)))
        return &reader->rows.decoder.source;
    source_close(&reader->rows.decoder.source);
    return NULL;
}

void long_form_close(struct record_source *source)
{
    struct long_reader *reader = (struct long_reader *)source;
    text_destroy(&reader->key);
    text_destroy(&reader->next_key);
    string_map_destroy(&reader->seen);
    pmc_perf_close(source);
}

/* The cells that name the row's process and, with `names_dispatch`, its dispatch. */
static void make_key(const struct row_decoder *decoder, bool names_dispatch, struct text *key)
{
    static const enum field fields[] = {FIELD_DISPATCH_ID, FIELD_START_NS, FIELD_PID,  FIELD_GPU_ID,
                                        FIELD_RANK,        FIELD_HOST,     FIELD_GUID, FIELD_RUN};
    key->length = 0;
    for (size_t i = names_dispatch ? 0 : 2; i < COUNT_OF(fields); i++) {
        struct slice cell = slice_trim(decoder_cell(decoder, fields[i]));
        text_append_bytes(key, cell.text, cell.length);
        text_append_char(key, '\n');
    }
}

/* Passes that were put end to end name each dispatch again, with other counters. */
static bool was_seen(struct long_reader *reader, uint64_t id)
{
    enum { IDS_PER_WORD = 64 };
    make_key(&reader->rows.decoder, false, &reader->key);
    text_append_decimal(&reader->key, id / IDS_PER_WORD);
    struct string_map_entry *entry = string_map_insert(&reader->seen, reader->key.bytes, reader->key.length, NULL);
    uint64_t bit = 1ULL << id % IDS_PER_WORD;
    bool seen = entry->number & bit;
    entry->number |= bit;
    return seen && counter_of_row(&reader->rows.decoder, false) != reader->first_counter;
}

/* Early rocprofv3 has a row for each instance of a counter. An empty one makes the sum NaN, for the time being. */
static bool add_value(struct long_reader *reader)
{
    const struct row_decoder *decoder = &reader->rows.decoder;
    size_t column = counter_of_row(decoder, false);
    struct cell value;
    if (!table_number(decoder->origin, decoder->places[FIELD_COUNTER_VALUE], &value))
        return false;
    if (column == TABLE_NO_COLUMN)
        return true;
    if (value.kind == CELL_EMPTY) {
        reader->has_empty_value = true;
        value = (struct cell){.kind = CELL_REAL, .real = NAN};
    }
    struct cell *sum = &decoder->buffer->columns[column];
    uint64_t count;
    if (sum->kind == CELL_EMPTY)
        *sum = value;
    else if (sum->kind == CELL_COUNT && value.kind == CELL_COUNT &&
             !__builtin_add_overflow(sum->count, value.count, &count))
        sum->count = count;
    else
        *sum = (struct cell){.kind = CELL_REAL, .real = (double)(cell_value(sum) + cell_value(&value))};
    return true;
}

static bool add_rows_of_dispatch(struct long_reader *reader)
{
    make_key(&reader->rows.decoder, true, &reader->key);
    do {
        enum table_status status = add_value(reader) ? pmc_perf_reader_move(&reader->rows) : TABLE_FAILED;
        if (status != TABLE_ROW)
            return status == TABLE_END;
        make_key(&reader->rows.decoder, true, &reader->next_key);
    } while (reader->key.length == reader->next_key.length &&
             memcmp(reader->key.bytes, reader->next_key.bytes, reader->key.length) == 0);
    return reader->rows.row_is_unused = true;
}

enum results_status long_form_next(struct record_source *source)
{
    struct long_reader *reader = (struct long_reader *)source;
    struct record_buffer *buffer = reader->rows.decoder.buffer;
    enum results_status status = pmc_perf_next(source);
    if (status != RESULTS_RECORD)
        return status;
    buffer->record.is_later_pass = was_seen(reader, buffer->record.numbers[FIELD_DISPATCH_ID].count);
    memset(buffer->columns, 0, buffer->column_names.count * sizeof *buffer->columns);
    reader->has_empty_value = false;
    if (!add_rows_of_dispatch(reader))
        return RESULTS_FAILED;
    for (size_t i = 0; reader->has_empty_value && i < buffer->column_names.count; i++)
        if (buffer->columns[i].kind == CELL_REAL && isnan(buffer->columns[i].real))
            buffer->columns[i] = (struct cell){.kind = CELL_EMPTY};
    return RESULTS_RECORD;
}

struct long_writer {
    const struct record_sink *sink;
    const struct long_dialect *dialect;
    struct column_header header;
    bool has_counters;
    uint64_t records;
    struct text before, after; /* a record's cells around the counter's name and value */
};

void *long_form_begin(struct record_sink *sink, const struct column_header *header, const struct long_dialect *dialect)
{
    struct long_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct long_writer){.sink = sink, .dialect = dialect, .header = *header};
    for (size_t i = 0; i < header->count; i++)
        writer->has_counters |= header->fields[i] == FIELD_COUNTER_NAME;
    csv_append_header(sink->out, &writer->header, NULL, 0, dialect->append_text);
    return writer;
}

static void format_fields(struct long_writer *writer, const struct record *record)
{
    struct text *out = &writer->before;
    bool has_correlation =
        writer->dialect->keeps_correlation && record->numbers[FIELD_CORRELATION_ID].kind != CELL_EMPTY;
    writer->before.length = writer->after.length = 0;
    for (size_t i = 0; i < writer->header.count; i++) {
        enum field field = writer->header.fields[i];
        if (field == FIELD_COUNTER_NAME) {
            out = &writer->after;
            continue;
        }
        if ((field == FIELD_CORRELATION_ID && !has_correlation) || field == FIELD_KERNEL_ID)
            text_append_decimal(out, (field == FIELD_KERNEL_ID ? record->kernel_index : writer->records) + 1);
        else if (field != FIELD_COUNTER_VALUE)
            writer->dialect->append_field(out, record, field, writer->sink->style);
        text_append_char(out, ',');
    }
    csv_end_row(out);
}

void long_form_put(void *state, const struct record *record)
{
    struct long_writer *writer = state;
    const struct results_description *description = writer->sink->description;
    struct text *out = writer->sink->out;
    size_t start = out->length;
    format_fields(writer, record);
    writer->records++;
    for (size_t i = 0; writer->has_counters && i < description->column_count; i++) {
        if (record->columns[i].kind == CELL_EMPTY)
            continue;
        text_append_bytes(out, writer->before.bytes, writer->before.length);
        writer->dialect->append_text(out, description->columns[i]);
        text_append_char(out, ',');
        writer->dialect->append_value(out, &record->columns[i]);
        text_append_bytes(out, writer->after.bytes, writer->after.length);
    }
    /* A dispatch without any counter keeps one row, with neither name nor value. */
    if (out->length == start)
        text_format(out, "%s%s%s", text_string(&writer->before), writer->after.length > 0 ? "," : "",
                    text_string(&writer->after));
}

bool long_form_end(void *state, bool has_all)
{
    OWNED struct long_writer *writer = state;
    text_destroy(&writer->before);
    text_destroy(&writer->after);
    return has_all;
}

static void append_field(struct text *out, const struct record *record, enum field field, const void *style)
{
    (void)style;
    /* It only has to tell processes apart. */
    if (field == FIELD_GUID)
        text_append_decimal(out, record->numbers[FIELD_PID].count);
    else
        pmc_perf_append_field(out, record, field);
}

static const struct header_layout long_layout = {NAMING_PMC_PERF,
                                                 FIELD_LIST(FIELD_GPU_ID, FIELD_GUID, FIELD_CORRELATION_ID,
                                                            FIELD_DISPATCH_ID, FIELD_GRID_SIZE, FIELD_WORKGROUP_SIZE,
                                                            RESOURCE_FIELDS, FIELD_KERNEL, FIELD_START_NS, FIELD_END_NS,
                                                            FIELD_KERNEL_ID, FIELD_COUNTER_NAME, FIELD_COUNTER_VALUE),
                                                 FIELD_LIST(OWN_FIELDS)};

static void *begin(struct record_sink *sink)
{
    static const struct long_dialect dialect = {csv_append_text, append_field, csv_append_cell,
                                                .keeps_correlation = false};
    struct column_header header = header_of_layout(&long_layout, RECORD_KERNEL, sink->description->has_field);
    return long_form_begin(sink, &header, &dialect);
}

static bool is_long(struct format_input *input)
{
    return input_has_field(input, FIELD_COUNTER_NAME);
}

const struct format long_format = {
    .title = "rocprof-compute long form",
    .recognise = is_long,
    LONG_FORM_READER,
    .begin = begin,
    .put = long_form_put,
    .end = long_form_end,
};
