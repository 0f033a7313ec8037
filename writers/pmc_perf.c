#include "writers/pmc_perf.h"

#include "writers/csv.h"

static inline void append_field(struct text *out, const struct record *record, enum field field)
{
    if (field >= NUMBER_FIELD_COUNT)
        csv_append_text(out, record_text(record, field));
    else if (record->numbers[field].kind == CELL_COUNT && field_specs[field].type == TYPE_HANDLE)
        text_append_hex(out, record->numbers[field].count);
    else
        csv_append_cell(out, &record->numbers[field]);
}

void pmc_perf_append_field(struct text *out, const struct record *record, enum field field)
{
    append_field(out, record, field);
}

void pmc_perf_append_row(struct text *out, const struct column_header *header, const struct record *record,
                         size_t column_count)
{
    for (const enum field *field = header->fields, *end = field + header->count; field < end; field++) {
        if (*field != FIELD_MEASURED) {
            append_field(out, record, *field);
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
