#include "cli/formats/definitions/loose_xml.h"

#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

static void skip(struct xml_scanner *scanner, size_t length)
{
    for (; length > 0; length--)
        scanner->line += *scanner->at++ == '\n';
}

static bool looks_at(const struct xml_scanner *scanner, const char *start)
{
    return strncmp(scanner->at, start, strlen(start)) == 0;
}

static bool fail(struct xml_scanner *scanner, const char *cause)
{
    problems_add(scanner->problems, PROBLEM_MISTAKE, NULL, "%s:%u: %s", scanner->path, scanner->item.line, cause);
    scanner->has_failed = true;
    return false;
}

static void skip_past(struct xml_scanner *scanner, const char *end)
{
    const char *found = strstr(scanner->at, end);
    skip(scanner, found ? (size_t)(found - scanner->at) + strlen(end) : strlen(scanner->at));
}

static void skip_blanks_and_comments(struct xml_scanner *scanner)
{
    for (;;) {
        skip(scanner, strspn(scanner->at, " \t\n"));
        if (looks_at(scanner, "#") && !looks_at(scanner, "#include \""))
            skip_past(scanner, "\n");
        else if (looks_at(scanner, "<!--"))
            skip_past(scanner, "-->");
        else if (looks_at(scanner, "<?"))
            skip_past(scanner, ">");
        else
            return;
    }
}

/* NULL if the quote is never closed. */
static char *take_quoted(struct xml_scanner *scanner)
{
    const char *end = strchr(scanner->at + 1, *scanner->at);
    if (!end) {
        fail(scanner, "a quote is never closed");
        return NULL;
    }
    char *value = copy_bytes(scanner->at + 1, (size_t)(end - scanner->at - 1));
    skip(scanner, (size_t)(end - scanner->at) + 1);
    return value;
}

static bool looks_at_attribute(const struct xml_scanner *scanner)
{
    const char *after = scanner->at + ascii_name_length(scanner->at);
    return after > scanner->at && after[strspn(after, " \t")] == '=';
}

static bool looks_at_tag_end(const struct xml_scanner *scanner)
{
    return looks_at(scanner, ">") || looks_at(scanner, "/>");
}

/* A value without quotes runs up to the next attribute, so that a list may have blanks in it. */
static char *take_bare(struct xml_scanner *scanner)
{
    struct text value = {0};
    while (*scanner->at && *scanner->at != '<' && !looks_at_tag_end(scanner) && !looks_at_attribute(scanner)) {
        size_t length = strcspn(scanner->at, " \t\n<>");
        if (scanner->at[length] == '>' && scanner->at[length - 1] == '/')
            length--;
        if (value.length > 0)
            text_append_char(&value, ' ');
        text_append_bytes(&value, scanner->at, length);
        skip(scanner, length);
        skip_blanks_and_comments(scanner);
    }
    return text_release(&value);
}

static bool read_attribute(struct xml_scanner *scanner)
{
    size_t length = ascii_name_length(scanner->at);
    string_list_take(&scanner->item.attributes, copy_bytes(scanner->at, length));
    skip_past(scanner, "=");
    skip(scanner, strspn(scanner->at, " \t"));
    char *value = *scanner->at == '"' || *scanner->at == '\'' ? take_quoted(scanner) : take_bare(scanner);
    if (value)
        string_list_take(&scanner->item.attributes, value);
    return value;
}

static bool read_tag(struct xml_scanner *scanner)
{
    struct xml_item *item = &scanner->item;
    item->kind = looks_at(scanner, "</") ? XML_CLOSING : XML_OPENING;
    skip(scanner, item->kind == XML_CLOSING ? 2 : 1);
    size_t length = ascii_name_length(scanner->at);
    if (length == 0)
        return fail(scanner, "expected a tag's name after '<'");
    item->name = copy_bytes(scanner->at, length);
    skip(scanner, length);

    for (skip_blanks_and_comments(scanner); !looks_at_tag_end(scanner); skip_blanks_and_comments(scanner)) {
        if (!*scanner->at || *scanner->at == '<')
            return fail(scanner, "this tag lacks its '>'");
        /* ROCm's own files have stray commas and quotes after some descriptions. */
        if (!looks_at_attribute(scanner))
            skip(scanner, ascii_name_length(scanner->at) ? ascii_name_length(scanner->at) : 1);
        else if (!read_attribute(scanner))
            return false;
    }
    item->closes_itself = looks_at(scanner, "/");
    skip_past(scanner, ">");
    return true;
}

const struct xml_item *xml_scanner_next(struct xml_scanner *scanner)
{
    xml_scanner_destroy(scanner);
    skip_blanks_and_comments(scanner);
    struct xml_item *item = &scanner->item;
    item->line = scanner->line;
    if (!*scanner->at || scanner->has_failed)
        return NULL;
    if (*scanner->at == '<')
        return read_tag(scanner) ? item : NULL;
    if (*scanner->at == '#') {
        skip(scanner, strlen("#include "));
        item->kind = XML_INCLUDE;
        item->name = take_quoted(scanner);
        return item->name ? item : NULL;
    }
    item->kind = XML_STRAY_TEXT;
    skip(scanner, strcspn(scanner->at, "<\n"));
    return item;
}

void xml_scanner_destroy(struct xml_scanner *scanner)
{
    free(scanner->item.name);
    string_list_destroy(&scanner->item.attributes);
    scanner->item = (struct xml_item){0};
}

const char *xml_attribute(const struct xml_item *item, const char *name)
{
    for (size_t i = 0; i + 1 < item->attributes.count; i += 2)
        if (ascii_compare(item->attributes.items[i], name) == 0)
            return item->attributes.items[i + 1];
    return NULL;
}
