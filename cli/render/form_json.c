/* A table is an array, and a row an object. The HTML page is the same, between a style and the scripts that draw it. */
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

/* The policy lets the page load nothing and send nothing. */
#define HEAD                                                                                                           \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                                          \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "           \
    "script-src 'unsafe-inline'\">\n"                                                                                  \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>%s</title>\n"                    \
    "<style>\n%s</style>\n</head>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"

static void open_page(struct renderer *out, const struct render_level *level)
{
    if (out->depth == 0) {
        text_format(out->text, HEAD "<script type=\"application/json\" id=\"data\">", out->page->title,
                    out->page->style->text);
        out->json.indented_levels = 0;
    }
    open_level(out, level);
}

static void close_page(struct renderer *out, const struct render_level *level)
{
    close_level(out, level);
    if (out->depth > 0)
        return;
    text_append(out->text, "</script>\n<script>\n\"use strict\";\n");
    for (size_t i = 0; i < out->page->script_count; i++)
        text_append(out->text, out->page->scripts[i].text);
    text_append(out->text, "</script>\n</body>\n</html>\n");
}

const struct render_form html_form = {"html", SHAPE_TREE, .open = open_page, .put = put_member, .close = close_page};
