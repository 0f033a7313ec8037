#include "writers/csv.h"

/* Apostrophes before the formula's sign count too, so that every guard can be told from the text's own. */
static bool needs_guard(const char *string, size_t length)
{
    size_t i = 0;
    while (i < length && string[i] == '\'')
        i++;
    return i < length && string[i] != '\0' && strchr("=+-@\t\r", string[i]);
}

size_t csv_guard_length(const char *field, size_t length)
{
    return length > 0 && field[0] == '\'' && needs_guard(field, length);
}

static void append_field(struct text *out, const char *string, size_t length, bool quoted)
{
    const char *end = string + length;
    if (quoted)
        text_append_char(out, '"');
    if (needs_guard(string, length))
        text_append_char(out, '\'');
    for (const char *quote; quoted && (quote = strchr(string, '"')); string = quote + 1) {
        text_append_bytes(out, string, (size_t)(quote - string));
        text_append(out, "\"\"");
    }
    text_append_bytes(out, string, (size_t)(end - string));
    if (quoted)
        text_append_char(out, '"');
}

void csv_append_text(struct text *out, const char *string)
{
    size_t plain = strcspn(string, ",\"\r\n");
    append_field(out, string, plain + strlen(string + plain), string[plain] != '\0');
}

void csv_append_quoted(struct text *out, const char *string)
{
    append_field(out, string, strlen(string), true);
}

void csv_append_header(struct text *out, const struct column_header *header, char *const *measured,
                       size_t measured_count, void (*append)(struct text *out, const char *name))
{
    for (size_t i = 0; i < header->count; i++) {
        for (size_t j = 0; j < (header->names[i] ? 1 : measured_count); j++) {
            append(out, header->names[i] ? header->names[i] : measured[j]);
            text_append_char(out, ',');
        }
    }
    csv_end_row(out);
}
