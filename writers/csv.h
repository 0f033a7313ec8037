/* CSV fields, by the rules of pandas: quoted only where needed, with inner quotes doubled. */
#pragma once

#include "common/text.h"
#include "record/cell.h"
#include "record/fields.h"

/* Appends users' text as one field. Text that a spreadsheet would run as a formula gets an apostrophe in front, which
 * csv_guard_length lets readers take off again. */
void csv_append_text(struct text *out, const char *string);

/* The same, in quotes whether needed or not. */
void csv_append_quoted(struct text *out, const char *string);

/* 1 if the unquoted field starts with such an apostrophe, else 0. */
size_t csv_guard_length(const char *field, size_t length);

/* A count in decimal, a real in its shortest form, and nothing for an empty cell or a real that is not finite. */
static inline void csv_append_cell(struct text *out, const struct cell *cell)
{
    if (cell->kind == CELL_COUNT)
        text_append_decimal(out, cell->count);
    else if (cell->kind == CELL_REAL && __builtin_isfinite(cell->real))
        text_append_real(out, cell->real);
}

/* Ends a row whose every cell was given a comma. */
static inline void csv_end_row(struct text *out)
{
    out->bytes[out->length - 1] = '\n';
}

/* `append` is csv_append_text or csv_append_quoted. */
void csv_append_header(struct text *out, const struct column_header *header, char *const *measured,
                       size_t measured_count, void (*append)(struct text *out, const char *name));
