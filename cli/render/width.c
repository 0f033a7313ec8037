#include "cli/render/width.h"

#include "common/memory.h"
#include "common/text.h"

#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

static size_t character_length(const char *string)
{
    size_t length = utf8_length(string);
    return length > 0 ? length : 1;
}

/* Where the system has no UTF-8 locale, every character counts as one column. */
static size_t character_width(const char *string)
{
    static locale_t unicode;
    if (character_length(string) == 1 || (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return 1;
    locale_t previous = uselocale(unicode);
    wchar_t character = 0;
    mbrtowc(&character, string, character_length(string), &(mbstate_t){0});
    int width = wcwidth(character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t text_width(const char *string)
{
    size_t width = 0;
    for (; *string; string += character_length(string))
        width += character_width(string);
    return width;
}

size_t bytes_within(const char *string, size_t width)
{
    const char *end = string;
    for (; *end && character_width(end) <= width; end += character_length(end))
        width -= character_width(end);
    return end - string;
}

char *fit_to_width(const char *string, size_t width)
{
    struct text printable = {0};
    text_append_printable(&printable, string);
    char *whole = text_release(&printable);
    size_t rest = text_width(whole);
    if (rest <= width)
        return whole;
    size_t room = width > 2 ? width - 2 : 0;
    const char *tail = whole;
    for (; rest > room / 2; tail += character_length(tail))
        rest -= character_width(tail);
    char *cut =
        format_string("%.*s%.*s%s", (int)bytes_within(whole, room - room / 2), whole, (int)(width - room), "..", tail);
    free(whole);
    return cut;
}
