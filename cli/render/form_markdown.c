/* For a pull request or an issue. Users' text gives no markup, and no link. */
#include "cli/render/render_form.h"

#include "common/ascii.h"

static bool is_alphanumeric(char character)
{
    return ascii_is_letter(character) || ascii_is_digit(character);
}

static bool needs_backslash(const char *start, const char *at)
{
    if (*at == '_')
        return at == start || !is_alphanumeric(at[-1]) || !is_alphanumeric(at[1]);
    size_t www = strlen("www");
    bool makes_link = (*at == ':' && at[1] == '/') ||
                      (*at == '.' && (size_t)(at - start) >= www && ascii_compare_part(at - www, "www", www) == 0);
    return makes_link || strchr("\\`*[]|~$#@!", *at);
}

/* Leading blanks only line things up in a terminal. */
static void append_escaped(struct text *out, const char *text)
{
    text += strspn(text, " ");
    for (const char *at = text; *at; at++) {
        const char *markup = *at == '\n' ? "<br>" : markup_entity(*at);
        if (needs_backslash(text, at))
            text_append_char(out, '\\');
        text_append_bytes(out, markup ? markup : at, markup ? strlen(markup) : 1);
    }
}

static void write_row(struct renderer *out, const struct shown_row *row)
{
    bool has_figures = false;
    for (size_t i = 0; i < row->count; i++) {
        bool is_bold = row->is_title && i == 0;
        text_append(out->text, is_bold ? "| **" : "| ");
        append_escaped(out->text, row->cells[i].text);
        text_append(out->text, is_bold ? "** " : " ");
        has_figures |= !row->cells[i].is_left;
    }
    text_append(out->text, "|\n");
    for (size_t i = 0; i < row->count && row->is_header; i++) {
        const char *rule = !has_figures ? "---" : row->cells[i].is_left ? ":--" : "--:";
        text_format(out->text, "|%s%s", rule, i + 1 == row->count ? "|\n" : "");
    }
}

static void write_note(struct renderer *out, struct note_style style, const char *text)
{
    if (style.kind == NOTE_IS_HEADING)
        text_format(out->text, "%.*s ", (int)style.indent, "######");
    if (style.kind == NOTE_IS_SENTENCE || style.kind == NOTE_IS_ITEM)
        text_append(out->text, "- ");
    append_escaped(out->text, text);
    text_append(out->text, style.kind == NOTE_IS_HEADING ? "\n\n" : "\n");
}

const struct render_form markdown_form = {"markdown",          SHAPE_PROSE,        .put = grid_put,
                                          .close = grid_close, .note = write_note, .row = write_row};
