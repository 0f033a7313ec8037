/* Each table as a line of keys, and a line for each row. */
#include "cli/render/render_form.h"

#include "writers/csv.h"

void append_exact_number(struct text *out, const struct render_cell *cell)
{
    struct cell real = {.kind = CELL_REAL, .real = (double)cell->number};
    struct cell number = cell->type == RENDER_REAL ? real : exact_cell(cell->number);
    csv_append_cell(out, &number);
}

static void put_field(struct renderer *out, const struct render_cell *cell)
{
    if (out->row_count == 0) {
        csv_append_text(&out->header, cell->key ? cell->key : "");
        text_append_char(&out->header, ',');
    }
    if (cell->type == RENDER_TEXT)
        csv_append_text(&out->row, cell->text ? cell->text : "");
    else if (cell->type == RENDER_FLAG)
        text_append(&out->row, cell->number ? "yes" : "no");
    else if (cell->type != RENDER_LIST)
        append_exact_number(&out->row, cell);
    text_append_char(&out->row, ',');
}

static void move_line(struct text *out, struct text *fields)
{
    if (fields->length == 0)
        return;
    fields->bytes[fields->length - 1] = '\n';
    text_append_bytes(out, fields->bytes, fields->length);
    fields->length = 0;
}

static void close_level(struct renderer *out, const struct render_level *level)
{
    if (level->kind == LEVEL_OBJECT)
        return;
    if (level->kind == LEVEL_HEADER)
        out->row.length = 0;
    move_line(out->text, &out->header);
    move_line(out->text, &out->row);
}

const struct render_form csv_form = {"csv", SHAPE_ROWS, .put = put_field, .close = close_level};
