#include "cli/render/markup.h"

#include <string.h>

#include "common/ascii.h"

static const char *entity_of(char character)
{
    return character == '<' ? "&lt;" : character == '>' ? "&gt;" : character == '&' ? "&amp;" : NULL;
}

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

void markdown_append_text(struct text *out, const char *string)
{
    struct text printable = {0};
    text_append_printable(&printable, string);
    const char *start = text_string(&printable);
    for (const char *at = start; *at; at++) {
        if (needs_backslash(start, at))
            text_append_char(out, '\\');
        if (entity_of(*at))
            text_append(out, entity_of(*at));
        else
            text_append_char(out, *at);
    }
    text_destroy(&printable);
}

void xml_append_text(struct text *out, const char *string)
{
    struct text printable = {0};
    text_append_printable(&printable, string);
    for (const char *at = text_string(&printable); *at; at++) {
        /* U+FFFE and U+FFFF are UTF-8, but not XML. */
        bool is_forbidden = strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0;
        const char *entity = is_forbidden ? "?" : *at == '"' ? "&quot;" : entity_of(*at);
        if (entity)
            text_append(out, entity);
        else
            text_append_char(out, *at);
        at += is_forbidden ? 2 : 0;
    }
    text_destroy(&printable);
}
