#include "counters/metrics/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "counters/metrics/counter_name.h"

enum { REMARK_KINDS = DEFINITION_REPEATABILITY - DEFINITION_PRESET, FORMULA_VISIT_LIMIT = 1000 };

struct catalog {
    char *arch;
    struct definitions builtin;
    const struct definitions *more;
    struct string_map entries, shown;        /* to the definition that wins */
    struct string_map remarks[REMARK_KINDS]; /* to the text that wins */
};

static struct string_map_entry *insert(struct string_map *map, const char *name)
{
    return string_map_insert(map, name, strlen(name), NULL);
}

static const void *find(const struct string_map *map, const char *name)
{
    const struct string_map_entry *entry = string_map_find(map, name, strlen(name));
    return entry ? entry->pointer : NULL;
}

static void add_remark(struct catalog *catalog, const struct definition *remark, const struct definition *previous)
{
    struct string_map_entry *entry = insert(&catalog->remarks[remark->kind - DEFINITION_DESCRIPTION], remark->name);
    /* The help lines of one preset share the very string of their name. */
    if (entry->pointer && previous && previous->name == remark->name && previous->kind == remark->kind &&
        previous->line + 1 == remark->line)
        entry->pointer =
            definitions_take(&catalog->builtin, format_string("%.4000s %s", (char *)entry->pointer, remark->text));
    else
        entry->pointer = (void *)remark->text;
}

static void add_all(struct catalog *catalog, const struct definitions *definitions, enum definition_rank rank)
{
    for (size_t i = 0; definitions && i < definitions->count; i++) {
        const struct definition *definition = &definitions->items[i];
        if (definition->rank != rank || !chips_include(definition->chips, catalog->arch))
            continue;
        if (definition->kind <= DEFINITION_PRESET)
            insert(&catalog->entries, definition->name)->pointer = (void *)definition;
        else if (definition->kind == DEFINITION_SHOW)
            insert(&catalog->shown, definition->name)->pointer = (void *)definition;
        else if (definition->kind < DEFINITION_SHOW)
            add_remark(catalog, definition, i > 0 ? definition - 1 : NULL);
    }
}

struct catalog *catalog_create(const char *arch, const struct definitions *more)
{
    struct catalog *catalog = allocate(1, sizeof *catalog);
    catalog->arch = arch ? copy_bytes(arch, strcspn(arch, ":")) : NULL;
    catalog->more = more;
    definitions_add_builtin(&catalog->builtin, catalog->arch, NULL);
    add_all(catalog, more, RANK_FALLBACK);
    add_all(catalog, &catalog->builtin, RANK_USER);
    add_all(catalog, more, RANK_CORRECTION);
    add_all(catalog, more, RANK_USER);
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < REMARK_KINDS; i++)
        string_map_destroy(&catalog->remarks[i]);
    string_map_destroy(&catalog->entries);
    string_map_destroy(&catalog->shown);
    definitions_destroy(&catalog->builtin);
    free(catalog->arch);
    free(catalog);
}

const char *catalog_arch(const struct catalog *catalog)
{
    return catalog->arch;
}

size_t catalog_size(const struct catalog *catalog)
{
    return catalog->entries.count;
}

const struct definition *catalog_entry(const struct catalog *catalog, size_t index)
{
    return catalog->entries.entries[index].pointer;
}

/* The only one that differs in letter case alone, or NULL. The report's keys are everyday words, and are taken only as
 * they are spelt: a CPU's CYCLES are not its `cycles`. */
static const struct definition *find_in_any_case(const struct catalog *catalog, const char *name,
                                                 const struct definition *except)
{
    const struct definition *found = NULL;
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        const struct definition *entry = catalog_entry(catalog, i);
        if (ascii_compare(entry->name, name) != 0 || entry == except ||
            (entry->kind == DEFINITION_METRIC && find(&catalog->shown, entry->name)))
            continue;
        if (found)
            return NULL;
        found = entry;
    }
    return found;
}

const struct definition *catalog_find(const struct catalog *catalog, const char *name)
{
    const struct definition *found = find(&catalog->entries, name);
    return found ? found : find_in_any_case(catalog, name, NULL);
}

const struct definition *catalog_find_value(const struct catalog *catalog, const char *name)
{
    const struct definition *found = catalog_find(catalog, name);
    const struct definition *value =
        found && found->kind == DEFINITION_PRESET ? find_in_any_case(catalog, name, found) : NULL;
    return value ? value : found;
}

bool catalog_is_builtin(const struct catalog *catalog, const struct definition *definition)
{
    return (uintptr_t)definition - (uintptr_t)catalog->builtin.items < catalog->builtin.count * sizeof *definition;
}

const struct definition *catalog_shown(const struct catalog *catalog, size_t index)
{
    return index < catalog->shown.count ? catalog->shown.entries[index].pointer : NULL;
}

const struct definition *catalog_find_shown(const struct catalog *catalog, const char *name)
{
    return find(&catalog->shown, name);
}

bool catalog_has_style(const struct catalog *catalog, const char *name, const char *style)
{
    const struct definitions *sources[] = {&catalog->builtin, catalog->more};
    for (size_t s = 0; s < COUNT_OF(sources) && sources[s]; s++) {
        for (size_t i = 0; i < sources[s]->count; i++) {
            const struct definition *line = &sources[s]->items[i];
            if (line->kind == DEFINITION_STYLE && strcmp(line->name, name) == 0 && strcmp(line->text, style) == 0)
                return true;
        }
    }
    return false;
}

bool catalog_has(const struct catalog *catalog, const char *name)
{
    return find(&catalog->entries, name);
}

void catalog_preset_members(const struct catalog *catalog, const struct definition *preset, struct string_list *members)
{
    const struct definitions *sources[] = {&catalog->builtin, catalog->more};
    for (size_t s = 0; s < COUNT_OF(sources) && sources[s]; s++) {
        for (size_t i = 0; i < sources[s]->count; i++) {
            const struct definition *part = &sources[s]->items[i];
            if (part->kind == DEFINITION_PRESET && part->file == preset->file &&
                strcmp(part->name, preset->name) == 0 && chips_include(part->chips, catalog->arch))
                string_list_split(members, part->text, " \t,");
        }
    }
}

/* What is said of a column, or else of the counter or metric that it merely repeats, as TCC_HIT_sum does TCC_HIT. */
static const char *find_remark(const struct catalog *catalog, enum definition_kind kind, const char *column)
{
    const struct string_map *remarks = &catalog->remarks[kind - DEFINITION_DESCRIPTION];
    struct counter_name name;
    if (!counter_name_parse(column, &name) || name.is_raw)
        return find(remarks, column);
    const struct definition *definition = catalog_find(catalog, name.base);
    const char *remark = find(remarks, definition ? definition->name : name.base);
    if (!remark && definition && definition->kind == DEFINITION_METRIC)
        remark = find(remarks, definition->text);
    return remark;
}

const char *catalog_unit(const struct catalog *catalog, const char *column)
{
    const char *unit = find_remark(catalog, DEFINITION_UNIT, column);
    const struct definition *shown = find(&catalog->shown, column);
    const struct definition *entry = find(&catalog->entries, column);
    return !unit && shown && (!entry || entry->kind != DEFINITION_PRESET) ? shown->unit : unit;
}

const char *catalog_description(const struct catalog *catalog, const char *column)
{
    return find_remark(catalog, DEFINITION_DESCRIPTION, column);
}

static enum repeatability classify(const struct catalog *catalog, const char *column, unsigned *visits);

static enum repeatability classify_metric(const struct catalog *catalog, const struct definition *metric,
                                          unsigned *visits)
{
    char *error = NULL;
    struct expression *expression = expression_create(metric->text, metric->dialect, &error);
    free(error);
    enum repeatability worst =
        expression && !strstr(metric->text, "accumulate") ? REPEATS_EXACTLY : REPEATS_WITH_TIMING;
    for (size_t i = 0; worst != REPEATS_WITH_TIMING && i < expression->name_count; i++) {
        enum repeatability input = classify(catalog, expression->names[i], visits);
        worst = input > worst ? input : worst;
    }
    expression_destroy(expression);

    /* An extreme or a selection is one unit's share, like a channel. */
    static const char *const partial[] = {"max)", "min)", "max,", "min,", "max(", "min(", "select"};
    for (size_t i = 0; i < COUNT_OF(partial); i++)
        if (worst == REPEATS_EXACTLY && metric->dialect != DIALECT_PLAIN && strstr(metric->text, partial[i]))
            worst = REPEATS_WITH_CACHE;
    return worst;
}

static enum repeatability classify(const struct catalog *catalog, const char *column, unsigned *visits)
{
    struct counter_name name;
    double constant = 0;
    if (chip_constant(&(struct chip){0}, column, &constant))
        return REPEATS_EXACTLY;
    if (++*visits > FORMULA_VISIT_LIMIT || !counter_name_parse(column, &name) || name.is_raw)
        return REPEATS_WITH_TIMING;

    const char *class = find_remark(catalog, DEFINITION_REPEATABILITY, name.base);
    if (class)
        return strcmp(class, "exact") == 0 && name.channels == CHANNELS_SUMMED ? REPEATS_EXACTLY : REPEATS_WITH_CACHE;
    const struct definition *definition = catalog_find(catalog, name.base);
    if (definition && definition->kind == DEFINITION_METRIC)
        return classify_metric(catalog, definition, visits);
    return REPEATS_WITH_TIMING;
}

enum repeatability catalog_repeatability(const struct catalog *catalog, const char *column)
{
    unsigned visits = 0;
    return classify(catalog, column, &visits);
}

static void add_inputs(const struct catalog *catalog, const struct definition *definition, struct string_list *names)
{
    if (definition->kind == DEFINITION_PRESET)
        catalog_preset_members(catalog, definition, names);
    if (definition->kind != DEFINITION_METRIC)
        return;
    char *error = NULL;
    struct expression *expression = expression_create(definition->text, definition->dialect, &error);
    for (size_t i = 0; expression && i < expression->name_count; i++)
        string_list_add(names, expression->names[i]);
    expression_destroy(expression);
    free(error);
}

static void add_note(const struct catalog *catalog, const struct definition *correction, struct string_list *notes)
{
    char *form = correction->kind == DEFINITION_COUNTER
                     ? format_string("event %s:%u", correction->text, correction->event)
                     : copy_string(correction->text);
    char *note = format_string("%s on %s follows %s, which differs from pmctap's catalog: %.300s", correction->name,
                               catalog_arch(catalog), correction->file, form);
    string_list_add_once(notes, note);
    free(note);
    free(form);
}

void catalog_note_corrections(const struct catalog *catalog, const char *name, bool with_events,
                              struct string_list *notes)
{
    struct string_list names = {0};
    struct string_map seen = {0};
    string_list_add(&names, name);
    for (size_t i = 0; i < names.count; i++) {
        struct counter_name parsed;
        bool is_new = false;
        counter_name_parse(names.items[i], &parsed);
        string_map_insert(&seen, parsed.base, strlen(parsed.base), &is_new);
        const struct definition *definition = is_new && !parsed.is_raw ? catalog_find(catalog, parsed.base) : NULL;
        if (!definition)
            continue;
        if (definition->rank == RANK_CORRECTION && (with_events || definition->kind == DEFINITION_METRIC))
            add_note(catalog, definition, notes);
        add_inputs(catalog, definition, &names);
    }
    string_map_destroy(&seen);
    string_list_destroy(&names);
}
