#include "cli/extras/mummi/page_text.h"

#include <stdlib.h>

#include "common/ascii.h"
#include "common/text.h"
#include "common/text_file.h"

static char tag_meaning(const char *tag, bool *is_in_row)
{
    if (ascii_starts_with(tag, "<tr") || ascii_starts_with(tag, "</tr")) {
        *is_in_row = tag[1] != '/';
        return '\n';
    }
    return ascii_starts_with(tag, "</td") || ascii_starts_with(tag, "</th>") ? '\t' : ' ';
}

static char *without_tags(const char *html)
{
    struct text text = {0};
    bool is_in_row = false;
    for (const char *at = html; *at;) {
        if (*at == '<') {
            text_append_char(&text, tag_meaning(at, &is_in_row));
            at += strcspn(at, ">");
            at += *at != '\0';
        } else if (ascii_starts_with(at, "&nbsp;")) {
            at += strlen("&nbsp;");
        } else {
            text_append_char(&text, is_in_row && (*at == '\n' || *at == '\t') ? ' ' : *at);
            at++;
        }
    }
    return text_release(&text);
}

char *page_text_create(const char *bytes, size_t length, const char *name, struct problems *problems)
{
    char *text = text_file_clean(bytes, length, name, problems);
    if (!text || !strcasestr(text, "</tr>"))
        return text;
    char *rows = without_tags(text);
    free(text);
    return rows;
}

char page_line_separator(const char *line)
{
    /* What stands before or after all cells separates none. */
    static const char edges[] = " \t,;";
    const char *start = line + strspn(line, edges), *end = start + strlen(start);
    while (end > start && strchr(edges, end[-1]))
        end--;
    for (const char *separator = "|\t;,"; *separator; separator++)
        if (memchr(start, *separator, (size_t)(end - start)))
            return *separator;
    return ' ';
}

static struct slice unquoted(const char *text, size_t length)
{
    struct slice cell = slice_trim((struct slice){text, length});
    if (cell.length >= 2 && cell.text[0] == '"' && cell.text[cell.length - 1] == '"')
        return slice_trim((struct slice){cell.text + 1, cell.length - 2});
    return cell;
}

size_t page_line_split(const char *line, char separator, struct slice *cells, size_t limit)
{
    const char own[] = {separator, '\0'};
    const char *separators = separator == ' ' ? " \t,;\"" : own;
    line += strspn(line, " ");
    line += separator == '|' && *line == '|';
    size_t count = 0;
    for (bool is_last = false; !is_last; line += !is_last) {
        size_t length = strcspn(line, separators);
        struct slice cell = unquoted(line, length);
        line += length;
        is_last = *line == '\0';
        if (cell.length == 0 && (separator == ' ' || (separator == '|' && is_last)))
            continue;
        if (count < limit)
            cells[count] = cell;
        count++;
    }
    return count;
}
