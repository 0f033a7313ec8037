#include "record/row_flags.h"

#include <string.h>

#include "common/memory.h"

/* In the order of their bits. */
static const char *const names[] = {"overlapped", "shared-gpu",     "other-tool",    "power-level",
                                    "overflow",   "disabled-units", "waves-differ",  "clock-skew",
                                    "host-timed", "by-kernel",      "passes-differ", DRAWN_WORD};

const char *flags_spell(struct text *text, unsigned flags)
{
    text->length = 0;
    for (const char *const *name = names; flags != 0; name++, flags >>= 1) {
        text_append(text, flags & 1 ? *name : "");
        text_append(text, (flags & 1) && flags > 1 ? "|" : "");
    }
    return text_string(text);
}

unsigned flags_parse(const char *words)
{
    unsigned flags = 0;
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        for (size_t bit = 0; bit < COUNT_OF(names); bit++)
            if (strlen(names[bit]) == length && strncasecmp(words, names[bit], length) == 0)
                flags |= 1U << bit;
    }
    return flags;
}
