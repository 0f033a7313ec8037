/* For a terminal of TERMINAL_WIDTH columns. */
#include "cli/render/render_form.h"

#include "cli/render/width.h"
#include "common/ascii.h"
#include "common/memory.h"

#include <fnmatch.h>

enum { LIST_INDENT = 4 };

static void end_line(struct text *out, size_t start)
{
    while (out->length > start && out->bytes[out->length - 1] == ' ')
        out->length--;
    text_append_char(out, '\n');
}

static void write_row(struct renderer *out, const struct shown_row *row)
{
    const struct table_style *style = &out->grid.style;
    if (row->is_header && style->is_bare)
        return;
    size_t start = out->text->length;
    const char *list = "";
    text_format(out->text, "%*s", (int)style->indent, "");
    for (const struct shown_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        size_t width = text_width(cell->text);
        int padding = cell->width > width ? (int)(cell->width - width) : 0;
        if (cell->is_list && !row->is_header)
            list = cell->text;
        else
            text_format(out->text, "%*s%s%*s", cell->is_left ? 0 : padding, "", cell->text,
                        (int)style->gap + (cell->is_left ? padding : 0), "");
    }
    end_line(out->text, start);
    for (int length; *list; list += length + (list[length] != '\0')) {
        length = (int)strcspn(list, "\n");
        text_format(out->text, "%*s%.*s\n", LIST_INDENT, "", length, list);
    }
}

/* Such as the one in "16.5 ms". */
static bool parts_number_from_unit(const char *line, const char *blank)
{
    OWNED char *word = copy_bytes(blank + 1, strcspn(blank + 1, " ,.;"));
    return blank > line && ascii_is_digit(blank[-1]) &&
           fnmatch("@(?([num])s|?([KMGT]i)B|?([kMGTP])@(B|FLOP)/s)", word, FNM_EXTMATCH) == 0;
}

/* The bytes of `rest` that go on a line with `room` columns left. */
static size_t line_length(const char *rest, size_t room, struct note_style style)
{
    size_t length = bytes_within(rest, room);
    const char *blank = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
    if (style.kind != NOTE_IS_PARAGRAPH && blank && parts_number_from_unit(rest, blank))
        blank = memrchr(rest, ' ', blank - rest);
    if (style.kind != NOTE_IS_PARAGRAPH)
        return blank && blank > rest ? (size_t)(blank - rest) : length;
    /* A word too long for any line may as well stay where it is. */
    length = blank ? (size_t)(blank - rest) : length + strcspn(rest + length, " ");
    while (rest[length] && style.indent + strcspn(rest + length + 1, " ") > TERMINAL_WIDTH)
        length += 1 + strcspn(rest + length + 1, " ");
    return length;
}

static void write_note(struct renderer *out, struct note_style style, const char *text)
{
    int indent = style.label || style.kind == NOTE_IS_HEADING ? 0 : (int)style.indent;
    if (style.kind == NOTE_IS_LINE || style.kind == NOTE_IS_HEADING) {
        text_format(out->text, "%*s%s\n", indent, "", text);
        return;
    }
    for (const char *bullet = style.kind == NOTE_IS_ITEM ? "-" : ""; *text; bullet = "", indent = (int)style.indent) {
        size_t length = line_length(text, TERMINAL_WIDTH - indent, style);
        text_format(out->text, "%-*s%.*s\n", indent, bullet, (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

const struct render_form text_form = {
    "text", SHAPE_PROSE, .put = grid_put, .close = grid_close, .note = write_note, .row = write_row};
