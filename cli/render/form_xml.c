/* An object is an element, its texts and numbers are attributes, and its notes are the lines of its content. */
#include "cli/render/render_form.h"

#include "common/memory.h"

const char *markup_entity(char character)
{
    return character == '<' ? "&lt;" : character == '>' ? "&gt;" : character == '&' ? "&amp;" : NULL;
}

static void append_escaped(struct text *out, const char *printable)
{
    for (const char *at = printable; *at; at++) {
        /* U+FFFE and U+FFFF are UTF-8, but not XML. */
        bool is_forbidden = strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0;
        const char *entity = is_forbidden ? "?" : *at == '"' ? "&quot;" : markup_entity(*at);
        text_append_bytes(out, entity ? entity : at, entity ? strlen(entity) : 1);
        at += is_forbidden ? 2 : 0;
    }
}

static void open_element(struct renderer *out, const struct render_level *level)
{
    if (out->depth == 0)
        text_append(out->text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text_format(out->text, "%s%*s<%s", out->is_in_tag ? ">\n" : "", 2 * (int)out->depth, "", level->key);
    out->is_in_tag = true;
}

static void put_attribute(struct renderer *out, const struct render_cell *cell)
{
    SCOPED(text) value = {0};
    if (cell->type == RENDER_TEXT)
        text_append_printable(&value, cell->text ? cell->text : "");
    else
        append_exact_number(&value, cell);
    text_format(out->text, " %s=\"", cell->key);
    append_escaped(out->text, text_string(&value));
    text_append_char(out->text, '"');
}

static void write_content(struct renderer *out, struct note_style style, const char *text)
{
    (void)style;
    text_append(out->text, out->is_in_tag ? ">" : "");
    append_escaped(out->text, text);
    text_append_char(out->text, '\n');
    out->is_in_tag = false;
    out->has_content = true;
}

static void close_element(struct renderer *out, const struct render_level *level)
{
    int indent = out->is_in_tag || out->has_content ? 0 : 2 * (int)out->depth;
    text_format(out->text, "%s%*s</%s>\n", out->is_in_tag ? ">" : "", indent, "", level->key);
    out->is_in_tag = out->has_content = false;
}

const struct render_form xml_form = {
    "xml", SHAPE_TREE, .open = open_element, .put = put_attribute, .close = close_element, .note = write_content};
