#include "counters/metrics/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "counters/metrics/counter_name.h"

enum { REMARK_KINDS = DEFINITION_HELP - DEFINITION_PRESET, FORMULA_VISIT_LIMIT = 1000 };
enum { SUGGESTION_LIMIT = 3, SLIP_DISTANCE = 2 };

struct catalog {
    char *arch;
    struct chip chip;
    struct definitions builtin;
    const struct definitions *more;
    struct string_map entries, shown;        /* to the definition that wins */
    struct string_map namesakes;             /* to the report's metrics that share their name with a preset */
    struct string_map styles;                /* of "style name" */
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

/* `-c occupancy` is a preset, and in a formula that word is the metric that the preset is there for. */
static void add_entry(struct catalog *catalog, const struct definition *definition)
{
    struct string_map_entry *entry = insert(&catalog->entries, definition->name);
    const struct definition *earlier = entry->pointer;
    if (earlier && earlier->kind == DEFINITION_PRESET && definition->kind == DEFINITION_METRIC &&
        catalog_is_builtin(catalog, earlier) && catalog_is_builtin(catalog, definition))
        entry = insert(&catalog->namesakes, definition->name);
    entry->pointer = (void *)definition;
}

static void add_style(struct catalog *catalog, const struct definition *style)
{
    OWNED char *key = format_string("%s %s", style->text, style->name);
    insert(&catalog->styles, key)->pointer = (void *)style;
}

static void add_all(struct catalog *catalog, const struct definitions *definitions, enum definition_rank rank)
{
    for (size_t i = 0; definitions && i < definitions->count; i++) {
        const struct definition *definition = &definitions->items[i];
        if (definition->rank != rank || !chips_include(definition->chips, catalog->arch))
            continue;
        if (definition->kind <= DEFINITION_PRESET)
            add_entry(catalog, definition);
        else if (definition->kind == DEFINITION_SHOW)
            insert(&catalog->shown, definition->name)->pointer = (void *)definition;
        else if (definition->kind == DEFINITION_STYLE)
            add_style(catalog, definition);
        else if (definition->kind < DEFINITION_SHOW)
            add_remark(catalog, definition, i > 0 ? definition - 1 : NULL);
    }
}

static struct catalog *create(const char *arch, const struct definitions *more, bool with_sections)
{
    struct catalog *catalog = allocate(1, sizeof *catalog);
    catalog->arch = arch ? copy_bytes(arch, strcspn(arch, ":")) : NULL;
    catalog->more = more;
    if (arch)
        chip_describe(arch, &catalog->chip);
    (with_sections ? definitions_add_builtin : definitions_add_basic)(&catalog->builtin, catalog->arch, NULL);
    add_all(catalog, more, RANK_FALLBACK);
    add_all(catalog, &catalog->builtin, RANK_USER);
    add_all(catalog, more, RANK_CORRECTION);
    add_all(catalog, more, RANK_USER);
    return catalog;
}

struct catalog *catalog_create(const char *arch, const struct definitions *more)
{
    return create(arch, more, true);
}

struct catalog *catalog_create_basic(const char *arch)
{
    return create(arch, NULL, false);
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < REMARK_KINDS; i++)
        string_map_destroy(&catalog->remarks[i]);
    string_map_destroy(&catalog->entries);
    string_map_destroy(&catalog->shown);
    string_map_destroy(&catalog->namesakes);
    string_map_destroy(&catalog->styles);
    definitions_destroy(&catalog->builtin);
    free(catalog->arch);
    free(catalog);
}

const char *catalog_arch(const struct catalog *catalog)
{
    return catalog->arch;
}

const struct chip *catalog_chip(const struct catalog *catalog)
{
    return &catalog->chip;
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
    for (size_t i = 0, length = strlen(name); i < catalog_size(catalog); i++) {
        const struct definition *entry = catalog_entry(catalog, i);
        if (catalog->entries.entries[i].length != length || ascii_compare(entry->name, name) != 0 || entry == except ||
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
    if (!found || found->kind != DEFINITION_PRESET)
        return found;
    const struct definition *value = find(&catalog->namesakes, name);
    value = value ? value : find_in_any_case(catalog, name, found);
    return value ? value : strcmp(found->name, name) == 0 ? found : NULL;
}

bool catalog_is_builtin(const struct catalog *catalog, const struct definition *definition)
{
    return (uintptr_t)definition - (uintptr_t)catalog->builtin.items < catalog->builtin.count * sizeof *definition;
}

bool catalog_is_term(const struct catalog *catalog, const struct definition *definition)
{
    return definition->kind == DEFINITION_METRIC && definition->section && catalog_is_builtin(catalog, definition) &&
           !find(&catalog->shown, definition->name);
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
    OWNED char *key = format_string("%s %s", style, name);
    return find(&catalog->styles, key);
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
    const struct definition *entry = catalog_find(catalog, column);
    const char *help =
        entry && entry->kind == DEFINITION_PRESET ? catalog_remark(catalog, DEFINITION_HELP, entry->name) : NULL;
    return help ? help : find_remark(catalog, DEFINITION_DESCRIPTION, column);
}

const char *catalog_remark(const struct catalog *catalog, enum definition_kind kind, const char *name)
{
    return find(&catalog->remarks[kind - DEFINITION_DESCRIPTION], name);
}

/* Appends the names in a metric's formula. False if that makes no sense. */
static bool add_inputs(const struct definition *metric, struct string_list *names)
{
    OWNED char *error = NULL;
    struct expression *expression = expression_create(metric->text, metric->dialect, &error);
    for (size_t i = 0; expression && i < expression->name_count; i++)
        string_list_add(names, expression->names[i]);
    expression_destroy(expression);
    return !error;
}

/* A sum over cycles depends on timing. An extreme or a selection is one unit's share, like a channel. */
static enum repeatability classify_operations(const struct definition *metric)
{
    OWNED char *error = NULL;
    struct expression *expression = expression_create(metric->text, metric->dialect, &error);
    bool accumulates = false, picks = false;
    for (size_t i = 0; expression && i < expression->node_count; i++) {
        const struct expression_node *node = &expression->nodes[i];
        bool reduces = node->operation == OPERATION_REDUCE || node->operation == OPERATION_INSTANCES;
        accumulates |= node->operation == OPERATION_ACCUMULATE;
        picks |= node->operation == OPERATION_SELECT ||
                 (reduces && (node->reduction == REDUCTION_MINIMUM || node->reduction == REDUCTION_MAXIMUM));
    }
    expression_destroy(expression);
    return accumulates ? REPEATS_WITH_TIMING : picks ? REPEATS_WITH_CACHE : REPEATS_EXACTLY;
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
    const struct definition *definition = catalog_find_value(catalog, name.base);
    SCOPED(string_list) inputs = {0};
    if (!definition || definition->kind != DEFINITION_METRIC || !add_inputs(definition, &inputs))
        return REPEATS_WITH_TIMING;

    enum repeatability worst = classify_operations(definition);
    for (size_t i = 0; worst != REPEATS_WITH_TIMING && i < inputs.count; i++) {
        enum repeatability input = classify(catalog, inputs.items[i], visits);
        worst = input > worst ? input : worst;
    }
    return worst;
}

enum repeatability catalog_repeatability(const struct catalog *catalog, const char *column)
{
    unsigned visits = 0;
    return classify(catalog, column, &visits);
}

static void add_note(const struct catalog *catalog, const struct definition *correction, struct string_list *notes)
{
    OWNED char *form = correction->kind == DEFINITION_COUNTER
                           ? format_string("event %s:%u", correction->text, correction->event)
                           : copy_string(correction->text);
    OWNED char *note = format_string("%s on %s follows %s, which differs from pmctap's catalog: %.300s",
                                     correction->name, catalog_arch(catalog), correction->file, form);
    string_list_add_once(notes, note);
}

void catalog_note_corrections(const struct catalog *catalog, const char *name, bool with_events,
                              struct string_list *notes)
{
    SCOPED(string_list) names = {0};
    SCOPED(string_map) seen = {0};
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
        if (definition->kind == DEFINITION_PRESET)
            catalog_preset_members(catalog, definition, &names);
        if (definition->kind == DEFINITION_METRIC)
            add_inputs(definition, &names);
    }
}

/* Beginnings that mean the same on different chips. Each row ends with NULL. */
static const char *const renamings[][5] = {
    {"TCC_EA_", "TCC_EA0_", "GL2C_EA_", "GL2C_MC_"},
    {"TCC_", "GL2C_"},
    {"SQ_LDS_", "SQC_LDS_"},
    {"TA_FLAT_READ_", "TA_FLAT_LOAD_"},
    {"TA_FLAT_WRITE_", "TA_FLAT_STORE_"},
    {"TA_BUFFER_READ_", "TA_BUFFER_LOAD_"},
    {"TA_BUFFER_WRITE_", "TA_BUFFER_STORE_"},
};

static const struct definition *find_renamed(const struct catalog *catalog, const char *name)
{
    for (size_t row = 0; row < COUNT_OF(renamings); row++) {
        for (const char *const *from = renamings[row]; *from; from++) {
            for (const char *const *to = renamings[row]; *to && ascii_starts_with(name, *from); to++) {
                OWNED char *candidate = format_string("%s%s", *to, name + strlen(*from));
                if (catalog_find(catalog, candidate))
                    return catalog_find(catalog, candidate);
            }
        }
    }
    return NULL;
}

static size_t least_distance(const struct catalog *catalog, const char *name)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        size_t distance = spelling_distance(name, catalog_entry(catalog, i)->name);
        least = distance < least ? distance : least;
    }
    return least;
}

bool catalog_has_similar(const struct catalog *catalog, const char *name)
{
    size_t distance = least_distance(catalog, name);
    return distance <= SLIP_DISTANCE && distance * 2 <= strlen(name);
}

static bool append_nearest(struct text *text, const struct catalog *catalog, const char *name)
{
    size_t least = least_distance(catalog, name);
    if (least > (strlen(name) + 2) / 3)
        return false;
    size_t shown = 0;
    for (size_t distance = least; distance <= least + (least > 1); distance++)
        for (size_t i = 0; i < catalog_size(catalog) && shown < SUGGESTION_LIMIT; i++)
            if (spelling_distance(name, catalog_entry(catalog, i)->name) == distance)
                text_format(text, "%s%s", shown++ ? " or " : "; did you mean ", catalog_entry(catalog, i)->name);
    text_append_char(text, '?');
    return true;
}

static bool append_other_chips(struct text *text, const char *name)
{
    SCOPED(definitions) all = {0};
    definitions_add_builtin(&all, NULL, NULL);
    SCOPED(string_list) chips = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].kind > DEFINITION_PRESET || ascii_compare(all.items[i].name, name) != 0)
            continue;
        for (unsigned c = 0; chip_known_arch(c); c++)
            if (chip_is_among(all.items[i].chips, chip_known_arch(c)))
                string_list_add_once(&chips, chip_known_arch(c));
    }
    for (size_t i = 0; i < chips.count; i++)
        text_format(text, "%s%s", i ? ", " : "; it exists on ", chips.items[i]);
    return chips.count > 0;
}

char *catalog_explain_missing(const struct catalog *catalog, const char *name)
{
    const char *arch = catalog_arch(catalog);
    struct text text = {0};
    text_format(&text, "no counter %.*s%s%s", NAME_LENGTH_LIMIT, name, arch ? " on " : "", arch ? arch : "");

    /* Names that differ in letter case alone are the nearest of all. */
    bool is_ambiguous = least_distance(catalog, name) == 0;
    const struct definition *renamed = arch ? find_renamed(catalog, name) : NULL;
    if (renamed)
        text_format(&text, "; there it is called %s", renamed->name);
    else if ((arch && !is_ambiguous && append_other_chips(&text, name)) || !append_nearest(&text, catalog, name))
        text_format(&text, "; see pmctap list%s%s", arch ? " --arch " : "", arch ? arch : "");
    return text_release(&text);
}
