#include "writers/pmc_perf.h"

#include "writers/csv.h"

void pmc_perf_append_field(struct text *out, const struct record *record, enum field field)
{
    if (field >= NUMBER_FIELD_COUNT)
        csv_append_text(out, record_text(record, field));
    else if (record->numbers[field].kind == CELL_COUNT && field_specs[field].type == TYPE_HANDLE)
        text_append_hex(out, record->numbers[field].count);
    else
        csv_append_cell(out, &record->numbers[field]);
}

/* Most cells are counts, and take this short way with their comma. */
static inline void append_count(struct text *out, uint64_t count)
{
    char *end = format_decimal(text_reserve(out, DECIMAL_DIGITS_MAX + 1), count);
    *end++ = ',';
    out->length = (size_t)(end - out->bytes);
}

void pmc_perf_append_row(struct text *out, const struct column_header *header, const struct record *record,
                         size_t column_count)
{
    for (size_t at = 0, count = header->count; at < count; at++) {
        enum field field = header->fields[at];
        if (field < NUMBER_FIELD_COUNT && record->numbers[field].kind == CELL_COUNT &&
            field_specs[field].type != TYPE_HANDLE) {
            append_count(out, record->numbers[field].count);
        } else if (field != FIELD_MEASURED) {
            pmc_perf_append_field(out, record, field);
            text_append_char(out, ',');
        } else {
            for (size_t i = 0; i < column_count; i++) {
                csv_append_cell(out, &record->columns[i]);
                text_append_char(out, ',');
            }
        }
    }
    csv_end_row(out);
}
