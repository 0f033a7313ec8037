#include "cli/formats/row_decoder.h"

#include "cli/formats/csv/pasted.h"
#include "common/ascii.h"
#include "common/memory.h"

#include <ctype.h>
#include <math.h>

/* A kernel trace has each size by dimension, from that field on. */
static const struct {
    enum field size, x;
} sizes[] = {{FIELD_GRID_SIZE, FIELD_GRID_X}, {FIELD_WORKGROUP_SIZE, FIELD_WORKGROUP_X}};

void decoder_init(struct row_decoder *decoder, const struct format *format, struct record_buffer *buffer)
{
    *decoder =
        (struct row_decoder){.source = {.format = format, .kinds = KERNELS_ALONE, .process_key = ""}, .buffer = buffer};
    for (enum field field = 0; field < FIELD_COUNT; field++)
        decoder->places[field] = TABLE_NO_COLUMN;
}

void decoder_release(struct row_decoder *decoder)
{
    free(decoder->measured);
    text_destroy(&decoder->scratch);
    text_destroy(&decoder->process_key);
}

void decoder_add_field(struct row_decoder *decoder, enum field field, size_t place)
{
    if (field < NUMBER_FIELD_COUNT && !decoder_has(decoder, field))
        decoder->numbers[decoder->number_count++] = field;
    decoder->places[field] = place;
    decoder->source.has_field[field] = true;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        decoder->source.has_field[sizes[i].size] |= field == sizes[i].x;
}

size_t decoder_add_measured(struct row_decoder *decoder, const char *name, size_t place)
{
    size_t column = record_buffer_column(decoder->buffer, slice_of(name));
    *APPEND(decoder->measured, decoder->measured_count) = (struct measured_column){place, column};
    return column;
}

bool decoder_refuse(const struct row_decoder *decoder, enum field field, const char *fault)
{
    return table_refuse_cell(decoder->origin, field_name(field), decoder_cell(decoder, field), fault);
}

static bool read_texts(struct row_decoder *decoder)
{
    for (enum field field = NUMBER_FIELD_COUNT; field < RECORD_FIELD_COUNT; field++) {
        struct slice text = decoder_cell(decoder, field);
        if (text.length > 0)
            text = slice_unguarded(text);
        if (field == FIELD_KERNEL && decoder->is_pasted)
            text = pasted_name(text, &decoder->scratch);
        if (!record_buffer_set_text(decoder->buffer, field, text))
            return table_refuse(
                decoder->origin,
                format_string("with this %s the distinct names pass the limit of %d MiB; split the table",
                              field_name(field), RECORD_NAMES_MIB_LIMIT));
    }
    return true;
}

/* rocprofv3 writes "Agent 2". */
static struct slice without_leading_word(struct slice cell)
{
    cell = slice_trim(cell);
    const char *blank =
        cell.length > 0 && isalpha((unsigned char)cell.text[0]) ? memchr(cell.text, ' ', cell.length) : NULL;
    return blank ? (struct slice){blank + 1, cell.text + cell.length - blank - 1} : cell;
}

/* Parses the whole part by itself, since a double has too few digits for a time and its fraction. */
static const char *split_real(struct slice cell, struct cell *number, double *fraction)
{
    enum { COARSEST_EXPONENT = 5 };
    double real = number->real;
    cell = slice_trim(cell);
    size_t point = 0, exponent = 0;
    while (point < cell.length && isdigit((unsigned char)cell.text[point]))
        point++;
    while (exponent < cell.length && tolower((unsigned char)cell.text[exponent]) != 'e')
        exponent++;
    if (real < 0) {
        *number = (struct cell){.kind = CELL_EMPTY};
        return NULL;
    }
    if (real >= (double)UINT64_MAX)
        return "is too large: it has more than 64 bits";
    if (exponent == cell.length && point > 0) {
        double scale = 0.1;
        for (size_t at = point + 1; at < cell.length; at++, scale /= 10)
            *fraction += scale * (cell.text[at] - '0');
        return slice_number((struct slice){cell.text, point}, DECIMAL_POINT, number);
    }
    if (real > 0 && log10(real) - (double)exponent > COARSEST_EXPONENT)
        return "has lost most of its digits, as happens in a spreadsheet; use the file that the profiler wrote";
    *number = (struct cell){.kind = CELL_COUNT, .count = (uint64_t)real};
    *fraction = real - floor(real);
    return NULL;
}

/* 5.000, where a comma may be the decimal sign. */
static bool has_thousands_point(struct slice cell)
{
    const size_t group = strlen(".000");
    return cell.length > group && cell.length < 2 * group && cell.text[cell.length - group] == '.';
}

/* Only a time may have a fraction. */
static bool read_count(const struct row_decoder *decoder, enum field field, struct cell *number, double *fractions)
{
    struct slice cell = decoder_cell(decoder, field);
    if (field == FIELD_GPU_ID || field == FIELD_SOURCE_GPU || field == FIELD_DESTINATION_GPU)
        cell = without_leading_word(cell);
    fractions[field] = 0;
    if (!slice_number(cell, DECIMAL_POINT, number) && number->kind != CELL_REAL)
        return true;
    enum decimal_marks marks = table_decimal_marks(decoder->origin);
    const char *fault = slice_parse_number(cell, marks, number);
    if (!fault && number->kind == CELL_REAL)
        fault = marks != DECIMAL_POINT && has_thousands_point(cell)
                    ? "seems to have a thousands separator; save the file with plain numbers"
                    : split_real(cell, number, &fractions[field]);
    if (!fault && fractions[field] != 0 && field_specs[field].type != TYPE_TIME)
        fault = "is not a whole number";
    return !fault || decoder_refuse(decoder, field, fault);
}

/* A handle, such as 0x7f57fe5e8e80. */
static bool read_plain_handle(struct slice cell, struct cell *number)
{
    enum { DIGIT_BITS = 4, MOST_DIGITS = 16, TEN = 10 };
    uint64_t value = 0;
    for (size_t at = strlen("0x"); at < cell.length; at++) {
        char digit = cell.text[at];
        if (!ascii_is_digit(digit) && (digit < 'a' || digit > 'f'))
            return false;
        value = value << DIGIT_BITS | (digit < 'a' ? digit - '0' : digit - 'a' + TEN);
    }
    *number = count_cell(value);
    return cell.length <= strlen("0x") + MOST_DIGITS;
}

/* As nearly all are. */
static bool read_plain_count(struct slice cell, struct cell *number)
{
    if (cell.length > strlen("0x") && cell.text[0] == '0' && cell.text[1] == 'x')
        return read_plain_handle(cell, number);
    return cell.length > 0 && ascii_is_digit(*cell.text) && !slice_number(cell, DECIMAL_POINT, number) &&
           number->kind == CELL_COUNT;
}

static bool read_product(const struct row_decoder *decoder, enum field x, const struct cell *numbers,
                         struct cell *product)
{
    enum { DIMENSIONS = 3 };
    if (product->kind != CELL_EMPTY || !decoder_has(decoder, x))
        return true;
    *product = count_cell(1);
    for (enum field field = x; field < x + DIMENSIONS && product->kind != CELL_EMPTY; field++) {
        struct cell size = decoder_has(decoder, field) ? numbers[field] : count_cell(1);
        if (size.kind == CELL_EMPTY)
            *product = size;
        else if (__builtin_mul_overflow(product->count, size.count, &product->count))
            return decoder_refuse(decoder, field, "makes a size of more than 64 bits");
    }
    return true;
}

static bool read_stated_duration(const struct row_decoder *decoder, struct record *record, double *fractions)
{
    bool is_summary = decoder->source.format->is_summary;
    enum field field = is_summary ? FIELD_TOTAL_DURATION : FIELD_DURATION;
    struct cell calls = count_cell(1), duration;
    if (!read_count(decoder, field, &duration, fractions) ||
        (is_summary && !read_count(decoder, FIELD_CALLS, &calls, fractions)))
        return false;
    record->calls = calls.count;
    record->has_duration = duration.kind != CELL_EMPTY;
    record->duration_ns = (double)duration.count + fractions[field];
    return calls.kind != CELL_EMPTY || decoder_refuse(decoder, FIELD_CALLS, "is not a number of calls");
}

static bool read_numbers(const struct row_decoder *decoder, struct record *record)
{
    double fractions[FIELD_COUNT];
    struct cell *numbers = record->numbers;
    memset(numbers, 0, sizeof record->numbers);
    fractions[FIELD_START_NS] = fractions[FIELD_END_NS] = 0;
    for (const enum field *field = decoder->numbers; field < decoder->numbers + decoder->number_count; field++)
        if (!read_plain_count(decoder->cells[decoder->places[*field]], &numbers[*field]) &&
            !read_count(decoder, *field, &numbers[*field], fractions))
            return false;
    if (numbers[FIELD_CORRELATION_ID].count == 0)
        numbers[FIELD_CORRELATION_ID].kind = CELL_EMPTY;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (!read_product(decoder, sizes[i].x, numbers, &numbers[sizes[i].size]))
            return false;
    record->is_later_pass = false;
    if (!decoder_has(decoder, FIELD_START_NS))
        return read_stated_duration(decoder, record, fractions);

    record->calls = 1;
    record_buffer_set_times(decoder->buffer, numbers[FIELD_START_NS], numbers[FIELD_END_NS]);
    if (record->has_duration)
        record->duration_ns = fmax(0, record->duration_ns + fractions[FIELD_END_NS] - fractions[FIELD_START_NS]);
    return true;
}

static bool read_measured(const struct row_decoder *decoder)
{
    enum decimal_marks marks = table_decimal_marks(decoder->origin);
    const struct slice *cells = decoder->cells;
    struct cell *columns = decoder->buffer->columns;
    const struct measured_column *measured = decoder->measured;
    for (size_t i = 0, count = decoder->measured_count; i < count; i++) {
        struct slice cell = cells[measured[i].from];
        const char *fault = padded_slice_number(cell, marks, &columns[measured[i].to]);
        if (fault)
            return table_refuse_cell(decoder->origin, decoder->buffer->column_names.entries[measured[i].to].key, cell,
                                     fault);
    }
    return true;
}

void decoder_note_process(struct row_decoder *decoder)
{
    if (!decoder->key_fields)
        return;
    struct text *key = &decoder->scratch, *known = &decoder->process_key;
    key->length = 0;
    for (const enum field *field = decoder->key_fields; *field != FIELD_COUNT; field++) {
        struct slice cell = decoder_cell(decoder, *field);
        if (field != decoder->key_fields)
            text_append_char(key, ',');
        /* Tables that were saved again may spell one number differently. */
        bool is_respelt = *field < NUMBER_FIELD_COUNT && cell.length > 0 && !slice_is_digits(cell);
        uint64_t number = is_respelt ? slice_count(cell, UINT64_MAX) : UINT64_MAX;
        if (number != UINT64_MAX)
            text_append_decimal(key, number);
        else
            text_append_bytes(key, cell.text, cell.length);
    }
    if (key->length == known->length && (key->length == 0 || memcmp(key->bytes, known->bytes, key->length) == 0))
        return;
    known->length = 0;
    text_append_bytes(known, key->bytes, key->length);
    decoder->source.process_key = text_string(known);
    decoder->source.process++;
}

enum results_status decoder_read(struct row_decoder *decoder, enum table_status moved)
{
    if (moved != TABLE_ROW)
        return moved == TABLE_END ? RESULTS_END : RESULTS_FAILED;
    struct record *record = &decoder->buffer->record;
    record->kind = decoder->kind;
    decoder_note_process(decoder);
    return read_texts(decoder) && read_numbers(decoder, record) && read_measured(decoder) ? RESULTS_RECORD
                                                                                          : RESULTS_FAILED;
}
