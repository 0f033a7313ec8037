#include "cli/analysis/better.h"

#include "common/memory.h"
#include "common/text_file.h"
#include "counters/metrics/counter_name.h"

#include <fnmatch.h>

static const struct definitions *builtin_ways(void)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_better.inc"
    };
    static struct definitions known;
    if (known.count == 0)
        definitions_parse(&known, files->text, &(struct definitions_source){.file = files->name}, NULL);
    return &known;
}

/* A channel and a sum go the way of their counter. */
static char *counter_of(const char *name)
{
    struct counter_name parsed;
    char *base = copy_string(counter_name_parse(name, &parsed) && !parsed.is_raw ? parsed.base : name);
    char *ending = strrchr(base, '_');
    if (ending && strcmp(ending, "_sum") == 0)
        *ending = '\0';
    return base;
}

static void apply_lines(const struct definitions *lines, const char *name, const char *unit, enum better_way *way)
{
    static const char *const keywords[] = {
        [BETTER_NEITHER] = "neither", [BETTER_LOWER] = "lower", [BETTER_HIGHER] = "higher"};
    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct definition *line = &lines->items[i];
        for (size_t k = 0; line->kind == DEFINITION_STYLE && k < COUNT_OF(keywords); k++)
            if (strcmp(line->text, keywords[k]) == 0 &&
                (strcmp(line->name, unit) == 0 || fnmatch(line->name, name, 0) == 0))
                *way = k;
    }
}

enum better_way better_way_of(const struct catalog *catalog, const struct definitions *more, const char *name)
{
    const char *unit = catalog_unit(catalog, name);
    OWNED char *counter = counter_of(name);
    OWNED char *unit_pattern = format_string("unit=%s", unit ? unit : "");
    enum better_way way = BETTER_NEITHER;
    apply_lines(builtin_ways(), counter, unit_pattern, &way);
    apply_lines(more, counter, unit_pattern, &way);
    return way;
}

const char *misses_beside(const char *hits)
{
    const struct definitions *known = builtin_ways();
    for (size_t i = 0; i < known->count; i++)
        if (known->items[i].kind == DEFINITION_PART && strcmp(known->items[i].name, hits) == 0)
            return known->items[i].text;
    return NULL;
}
