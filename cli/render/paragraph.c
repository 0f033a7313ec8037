#include "cli/render/paragraph.h"

#include <string.h>

#include "cli/render/width.h"
#include "common/text.h"

static void fold(FILE *out, int first_indent, int indent, const char *text)
{
    struct text printable = {0};
    text_append_printable(&printable, text);
    int column = indent - first_indent, gap = first_indent;
    bool has_words = false;
    for (const char *at = text_string(&printable); *(at += strspn(at, " "));) {
        int length = (int)strcspn(at, " ");
        /* A word too long for any line, such as a formula, may as well stay where it is. */
        if (has_words && column + 1 + length > TERMINAL_WIDTH && indent + length <= TERMINAL_WIDTH) {
            fputc('\n', out);
            column = 0;
            gap = indent;
        }
        column += fprintf(out, "%*s%.*s", gap, "", length, at);
        gap = 1;
        has_words = true;
        at += length;
    }
    if (has_words)
        fputc('\n', out);
    text_destroy(&printable);
}

void print_paragraph(FILE *out, int indent, const char *text)
{
    fold(out, indent, indent, text);
}

void print_hanging_paragraph(FILE *out, int indent, const char *text)
{
    fold(out, 0, indent, text);
}
