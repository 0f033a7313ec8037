#include "writers/pmc_perf.h"

#include "writers/csv.h"

/* As field_specs has it, without the look-up. */
static bool is_decimal(enum field field)
{
    return field < NUMBER_FIELD_COUNT && field != FIELD_SIGNAL && field != FIELD_OBJECT;
}

void pmc_perf_append_field(struct text *out, const struct record *record, enum field field)
{
    if (field >= NUMBER_FIELD_COUNT)
        csv_append_text(out, record_text(record, field));
    else if (record->numbers[field].kind == CELL_COUNT && !is_decimal(field))
        text_append_hex(out, record->numbers[field].count);
    else
        csv_append_cell(out, &record->numbers[field]);
}

/* Most fields are plain counts. Appends those from `field` on, each with its comma, and returns the first other. */
static const enum field *append_counts(struct text *out, const struct record *record, const enum field *field,
                                       const enum field *last)
{
    char *end = text_reserve(out, (size_t)(last - field) * (DECIMAL_DIGITS_MAX + 1));
    for (; field < last && is_decimal(*field) && record->numbers[*field].kind == CELL_COUNT; field++) {
        end = format_decimal(end, record->numbers[*field].count);
        *end++ = ',';
    }
    out->length = (size_t)(end - out->bytes);
    return field;
}

void pmc_perf_append_row(struct text *out, const struct column_header *header, const struct record *record,
                         size_t column_count)
{
    const enum field *last = header->fields + header->count;
    for (const enum field *field = header->fields; (field = append_counts(out, record, field, last)) < last; field++) {
        if (*field != FIELD_MEASURED) {
            pmc_perf_append_field(out, record, *field);
            text_append_char(out, ',');
            continue;
        }
        for (size_t i = 0; i < column_count; i++) {
            csv_append_cell(out, &record->columns[i]);
            text_append_char(out, ',');
        }
    }
    csv_end_row(out);
}
