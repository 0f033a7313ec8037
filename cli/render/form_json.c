/* A table is an array, and a row an object. */
#include "cli/render/render_form.h"

#include "record/cell.h"

static void open_level(struct renderer *out, const struct render_level *level)
{
    if (level->kind == LEVEL_TABLE)
        json_put_array(&out->json, level->key);
    else
        json_put_object(&out->json, level->key);
}

static void put_member(struct renderer *out, const struct render_cell *cell)
{
    if (cell->type == RENDER_TEXT)
        json_put_string(&out->json, cell->key, cell->text);
    else if (cell->type == RENDER_LIST)
        json_put_strings(&out->json, cell->key, cell->list);
    else if (cell->type == RENDER_FLAG)
        json_put_bool(&out->json, cell->key, cell->number != 0);
    else if (cell->type == RENDER_NUMBER && exact_cell(cell->number).kind == CELL_COUNT)
        json_put_count(&out->json, cell->key, (uint64_t)cell->number);
    else
        json_put_real(&out->json, cell->key, (double)cell->number);
}

static void close_level(struct renderer *out, const struct render_level *level)
{
    (void)level;
    json_put_end(&out->json);
}

const struct render_form json_form = {"json", SHAPE_TREE, .open = open_level, .put = put_member, .close = close_level};
