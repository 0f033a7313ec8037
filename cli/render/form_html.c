/* One page that needs nothing else: the tree as JSON, between a style and the scripts that draw it. */
#include "cli/render/render_form.h"

/* The policy lets the page load nothing and send nothing. */
#define HEAD                                                                                                           \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                                          \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "           \
    "script-src 'unsafe-inline'\">\n"                                                                                  \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>%s</title>\n"                    \
    "<style>\n%s</style>\n</head>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"

static void open_level(struct renderer *out, const struct render_level *level)
{
    if (out->depth == 0) {
        text_format(out->text, HEAD "<script type=\"application/json\" id=\"data\">", out->page->title,
                    out->page->style->text);
        out->json.indented_levels = 0;
    }
    json_form.open(out, level);
}

static void put_member(struct renderer *out, const struct render_cell *cell)
{
    json_form.put(out, cell);
}

static void close_level(struct renderer *out, const struct render_level *level)
{
    json_form.close(out, level);
    if (out->depth > 0)
        return;
    text_append(out->text, "</script>\n<script>\n\"use strict\";\n");
    for (size_t i = 0; i < out->page->script_count; i++)
        text_append(out->text, out->page->scripts[i].text);
    text_append(out->text, "</script>\n</body>\n</html>\n");
}

const struct render_form html_form = {"html", SHAPE_TREE, .open = open_level, .put = put_member, .close = close_level};
