/* From a row of text cells to a record, for every source that has such rows. */
#pragma once

#include "cli/formats/formats.h"

struct measured_column {
    size_t from; /* in the row */
    size_t to;   /* in the buffer */
};

struct row_decoder {
    struct record_source source;
    struct record_buffer *buffer;
    enum record_kind kind;                  /* of the current row */
    size_t places[FIELD_COUNT];             /* in the row, or TABLE_NO_COLUMN */
    enum field numbers[NUMBER_FIELD_COUNT]; /* those of a record's that have a place */
    size_t number_count;
    const enum field *key_fields; /* NULL, or a FIELD_LIST of those that tell the table's processes apart */
    struct text process_key;
    struct measured_column *measured;
    size_t measured_count;
    bool is_pasted;
    struct text scratch;

    /* The current row, with the measured cells padded as padded_slice_number() needs, and the table that a message
     * about it names. */
    const struct slice *cells;
    const struct table *origin;
};

void decoder_init(struct row_decoder *decoder, const struct format *format, struct record_buffer *buffer);
void decoder_release(struct row_decoder *decoder);

void decoder_add_field(struct row_decoder *decoder, enum field field, size_t place);
/* Returns its column in the buffer. */
size_t decoder_add_measured(struct row_decoder *decoder, const char *name, size_t place);

static inline bool decoder_has(const struct row_decoder *decoder, enum field field)
{
    return decoder->places[field] != TABLE_NO_COLUMN;
}

/* Empty if rows have no such field. */
static inline struct slice decoder_cell(const struct row_decoder *decoder, enum field field)
{
    struct slice cell = decoder_has(decoder, field) ? decoder->cells[decoder->places[field]] : (struct slice){0};
    return cell.text ? cell : (struct slice){"", 0};
}

/* Adds a mistake that names the cell, and returns false. */
bool decoder_refuse(const struct row_decoder *decoder, enum field field, const char *fault);

/* Brings the source's `process` and `process_key` up to the current row, as decoder_read() does too. */
void decoder_note_process(struct row_decoder *decoder);

/* Makes the buffer's record of the row, if moving on to it gave TABLE_ROW. */
enum results_status decoder_read(struct row_decoder *decoder, enum table_status moved);
