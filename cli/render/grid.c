/* Tables for people, which text and Markdown share: cells become words, and columns get their widths. */
#include "cli/render/render_form.h"

#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "common/memory.h"

#include <math.h>

static void append_words(struct text *words, const struct render_cell *cell)
{
    if (cell->shown || (cell->type == RENDER_TEXT && cell->text)) {
        text_append_printable(words, cell->shown ? cell->shown : cell->text);
    } else if (cell->type == RENDER_LIST) {
        for (size_t i = 0; i < cell->list->count; i++) {
            text_append(words, i > 0 ? "\n" : "");
            text_append_printable(words, cell->list->items[i]);
        }
    } else if (cell->type == RENDER_TEXT || !isfinite(cell->number)) {
        text_append(words, "-");
    } else if (cell->type == RENDER_FLAG) {
        text_append(words, cell->number ? "yes" : "no");
    } else if (cell->unit) {
        text_append(words, quantity(cell->number, cell->unit).text);
    } else if (cell->format) {
        text_format(words, cell->format, (double)cell->number);
    } else {
        append_exact_number(words, cell);
    }
}

static void add_cell(struct shown_row *row, const char *indent, const struct render_cell *cell)
{
    struct text words = {0};
    text_append(&words, indent);
    append_words(&words, cell);
    bool is_list = cell->type == RENDER_LIST;
    *APPEND(row->cells, row->count) =
        (struct shown_cell){text_release(&words), cell->width, is_list || cell->type == RENDER_TEXT, is_list};
}

void grid_put(struct renderer *out, const struct render_cell *cell)
{
    struct grid *grid = &out->grid;
    if (out->row_count == 0) {
        struct render_cell heading = {
            .type = cell->type, .shown = cell->heading ? cell->heading : "", .width = cell->width};
        add_cell(&grid->header, "", &heading);
    }
    add_cell(&grid->row, grid->has_title && grid->row.count == 0 ? "  " : "", cell);
}

/* Leaves `row` empty. One without cells is no row. */
static void keep_row(struct grid *grid, struct shown_row *row)
{
    if (row->count > 0)
        *APPEND(grid->rows, grid->row_count) = *row;
    *row = (struct shown_row){0};
}

static void destroy_row(struct shown_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        free(row->cells[i].text);
    free(row->cells);
    *row = (struct shown_row){0};
}

static void forget_rows(struct grid *grid)
{
    for (size_t i = 0; i < grid->row_count; i++)
        destroy_row(&grid->rows[i]);
    free(grid->rows);
    grid->rows = NULL;
    grid->row_count = 0;
}

void render_title(struct renderer *out, const char *title)
{
    struct grid *grid = &out->grid;
    struct shown_row row = {.is_title = true};
    for (size_t i = 0; grid->row_count > 0 && i < grid->rows[0].count; i++)
        add_cell(&row, "", &(struct render_cell){AS_TEXT(i == 0 ? title : "")});
    keep_row(grid, &row);
    grid->has_title = true;
}

/* Gives each cell the width of its column, and returns that of the table. */
static size_t align(const struct grid *grid)
{
    size_t total = 0;
    for (size_t column = 0; grid->row_count > 0 && column < grid->rows[0].count; column++) {
        size_t width = grid->rows[0].cells[column].width;
        for (const struct shown_row *row = grid->rows; row < grid->rows + grid->row_count; row++)
            if (column < row->count && text_width(row->cells[column].text) > width)
                width = text_width(row->cells[column].text);
        for (const struct shown_row *row = grid->rows; row < grid->rows + grid->row_count; row++)
            if (column < row->count)
                row->cells[column].width = width;
        total += width + (column > 0 ? grid->style.gap : 0);
    }
    return total;
}

size_t render_excess(const struct renderer *out)
{
    size_t width = render_is_terminal(out) ? align(&out->grid) : 0;
    return width > TERMINAL_WIDTH ? width - TERMINAL_WIDTH : 0;
}

void render_discard(struct renderer *out)
{
    forget_rows(&out->grid);
    render_end(out);
}

void grid_close(struct renderer *out, const struct render_level *level)
{
    struct grid *grid = &out->grid;
    if (level->kind == LEVEL_OBJECT)
        return;
    if (level->kind == LEVEL_HEADER)
        destroy_row(&grid->row);
    grid->header.is_header = true;
    keep_row(grid, &grid->header);
    keep_row(grid, &grid->row);
    if (grid->is_held && (level->kind != LEVEL_TABLE || grid->row_count == 0))
        return;
    if (grid->is_held) {
        text_append_char(out->text, '\n');
        align(grid);
    }
    for (size_t i = 0; i < grid->row_count; i++)
        out->form->row(out, &grid->rows[i]);
    forget_rows(grid);
}
