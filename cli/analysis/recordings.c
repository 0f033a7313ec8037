#include "cli/analysis/recordings.h"

#include "common/memory.h"
#include "common/string_map.h"
#include "common/text_file.h"

/* The first line of a kind after `previous`, which may be NULL, for that chip and name; NULL is any. */
static const struct definition *next_line(const struct definition *previous, enum definition_kind kind,
                                          const char *arch, const char *name)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_recordings.inc"
    };
    static struct definitions known;
    if (known.count == 0)
        definitions_parse(&known, files->text, &(struct definitions_source){.file = files->name}, NULL);
    for (const struct definition *line = previous ? previous + 1 : known.items; line < known.items + known.count;
         line++)
        if (line->kind == kind && (!name || strcmp(line->name, name) == 0) && chip_is_among(line->chips, arch))
            return line;
    return NULL;
}

static bool has(struct provider counters, const char *name)
{
    return counters.find(counters.context, name, &(size_t){0});
}

void guess_chip(struct provider counters, struct chip *chip)
{
    const struct definition *sign = next_line(NULL, DEFINITION_SIGN, NULL, NULL), *next;
    while (!has(counters, sign->name) && (next = next_line(sign, DEFINITION_SIGN, NULL, NULL)))
        sign = next;
    chip_describe_guess(sign->chips, chip);
}

/* NULL for a part of the whole that the sum leaves out. */
static const char *term_of(const struct definition *part)
{
    const char *blank = strrchr(part->text, ' ');
    return blank ? blank + 1 : NULL;
}

/* Of the first word of `text`, if it was recorded. */
static bool add_to_proof(struct provider counters, const char *text, struct missing_term *term)
{
    OWNED char *name = copy_bytes(text, strcspn(text, " "));
    size_t place;
    if (!counters.find(counters.context, name, &place))
        return false;
    *APPEND(term->proof, term->proof_count) = place;
    return true;
}

bool is_term_of_a_sum(const char *counter)
{
    static struct string_map terms;
    if (terms.count == 0)
        for (const struct definition *part = NULL; (part = next_line(part, DEFINITION_PART, NULL, NULL));)
            if (term_of(part))
                string_map_insert(&terms, term_of(part), strlen(term_of(part)), NULL);
    return string_map_find(&terms, counter, strlen(counter));
}

bool missing_term_find(struct provider counters, const char *arch, const char *counter, struct missing_term *term)
{
    const struct definition *own = next_line(NULL, DEFINITION_PART, arch, NULL);
    while (own && !same_string(term_of(own), counter))
        own = next_line(own, DEFINITION_PART, arch, NULL);
    SCOPED(text) lacking = {0};
    bool has_any = false;
    for (const struct definition *part = NULL; own && (part = next_line(part, DEFINITION_PART, arch, own->name));) {
        const char *name = term_of(part);
        if (name && has(counters, name))
            has_any = true;
        else if (name && !next_line(NULL, DEFINITION_STYLE, arch, name))
            text_format(&lacking, "%s%s", lacking.length ? " and " : "", name);
    }
    if (!has_any)
        return false;
    *term = (struct missing_term){.is_always_zero = next_line(NULL, DEFINITION_STYLE, arch, counter) != NULL};
    term->note = format_string("The recording lacks %s, so %s", text_string(&lacking),
                               next_line(NULL, DEFINITION_DESCRIPTION, arch, own->name)->text);
    if (!add_to_proof(counters, own->text, term) && add_to_proof(counters, own->name, term))
        for (const struct definition *part = NULL; (part = next_line(part, DEFINITION_PART, arch, own->name));)
            add_to_proof(counters, part->text, term);
    return true;
}
