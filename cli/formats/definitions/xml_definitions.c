/* rocprof's metrics.xml and its kin: <metric> tags in scopes such as <gfx908 base="gfx9">, and <global>. */
#include "cli/formats/definitions/definition_files.h"

#include <string.h>

#include "cli/formats/definitions/loose_xml.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "common/text_file.h"
#include "counters/metrics/chip.h"

enum { SCOPE_LIMIT = 256, INCLUDE_LIMIT = 16 };

struct xml_scope {
    char *name;
    struct string_list bases;
    struct definition *items;
    size_t count;
    struct string_list chips; /* those that it applies to */
    bool is_added;
};

struct xml_reader {
    struct definitions *definitions;
    struct problems *problems;
    struct xml_scope scopes[SCOPE_LIMIT]; /* the first is the global one */
    size_t scope_count;
    struct xml_scope *current;
    size_t includes;
    bool has_sdk_dialect;
};

static struct xml_scope *find_scope(struct xml_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->scope_count; i++)
        if (ascii_compare(reader->scopes[i].name, name) == 0)
            return &reader->scopes[i];
    return NULL;
}

static bool open_scope(struct xml_reader *reader, const struct xml_item *tag, const char *path)
{
    struct xml_scope *scope = find_scope(reader, tag->name);
    const char *base = xml_attribute(tag, "base");
    if (!scope && reader->scope_count == SCOPE_LIMIT) {
        problems_add(reader->problems, PROBLEM_MISTAKE, NULL, "%s:%u: more than %d scopes", path, tag->line,
                     SCOPE_LIMIT);
        return false;
    }
    const struct xml_scope *base_scope = base ? find_scope(reader, base) : NULL;
    if (base && !base_scope) {
        problems_add(reader->problems, PROBLEM_MISTAKE, NULL, "%s:%u: no scope %.80s before this one to be its base",
                     path, tag->line, base);
        return false;
    }
    if (!scope) {
        scope = &reader->scopes[reader->scope_count++];
        scope->name = copy_string(tag->name);
    }
    if (base_scope)
        string_list_add_once(&scope->bases, base_scope->name);
    if (!tag->closes_itself)
        reader->current = scope;
    return true;
}

/* Moves what it has just added to the current scope, since its chips are known only at the end. */
static bool add_metric(struct xml_reader *reader, const struct xml_item *tag, const char *path)
{
    struct foreign_definition foreign = {
        .name = xml_attribute(tag, "name"),
        .block = xml_attribute(tag, "block"),
        .event = xml_attribute(tag, "event"),
        .formula = xml_attribute(tag, "expr"),
        .description = xml_attribute(tag, "descr"),
    };
    if (xml_attribute(tag, "special"))
        return true;
    struct definitions *definitions = reader->definitions;
    size_t first = definitions->count;
    if (!foreign_definition_add(definitions, &foreign, &(struct definition){.file = path, .line = tag->line},
                                reader->problems))
        return false;
    for (size_t i = first; i < definitions->count; i++)
        *APPEND(reader->current->items, reader->current->count) = definitions->items[i];
    definitions->count = first;
    reader->has_sdk_dialect |=
        foreign.formula && (strstr(foreign.formula, "reduce(") || strstr(foreign.formula, "accumulate("));
    return true;
}

static bool read_text(struct xml_reader *reader, const char *text, const char *path);

static bool include(struct xml_reader *reader, const struct xml_item *item, const char *path)
{
    if (++reader->includes > INCLUDE_LIMIT) {
        problems_add(reader->problems, PROBLEM_MISTAKE, NULL,
                     "%s:%u: more than %d includes; does a file include itself?", path, item->line, INCLUDE_LIMIT);
        return false;
    }
    int folder_length = *item->name == '/' ? 0 : (int)(path_name(path) - path);
    OWNED char *included = format_string("%.*s%s", folder_length, path, item->name);
    OWNED char *text = text_file_read(included, DEFINITIONS_FILE_LIMIT, reader->problems);
    return text && read_text(reader, text, included);
}

static bool read_text(struct xml_reader *reader, const char *text, const char *path)
{
    path = definitions_copy(reader->definitions, path);
    SCOPED(xml_scanner) scanner = {.at = text, .path = path, .line = 1, .problems = reader->problems};
    bool is_good = true;
    for (const struct xml_item *item; is_good && (item = xml_scanner_next(&scanner));) {
        bool is_metric = item->kind != XML_STRAY_TEXT && ascii_compare(item->name, "metric") == 0;
        if (item->kind == XML_INCLUDE)
            is_good = include(reader, item, path);
        else if (item->kind == XML_OPENING)
            is_good = is_metric ? add_metric(reader, item, path) : open_scope(reader, item, path);
        else if (item->kind == XML_CLOSING && !is_metric)
            reader->current = reader->scopes;
    }
    return is_good && !scanner.has_failed;
}

static void apply_to(struct xml_reader *reader, struct xml_scope *scope, const char *arch)
{
    if (scope && string_list_add_once(&scope->chips, arch))
        for (size_t i = 0; i < scope->bases.count; i++)
            apply_to(reader, find_scope(reader, scope->bases.items[i]), arch);
}

/* A family's scope serves those of its chips that have none. In gfx9 that is the first alone, as in rocprof, because
 * the later ones number their events differently. */
static void assign_chips(struct xml_reader *reader)
{
    static const struct {
        const char *scope, *chips;
    } families[] = {{"gfx9", "gfx900"}, {"gfx10", "gfx10*"}, {"gfx11", "gfx11*"}, {"gfx12", "gfx12*"}};

    string_list_add(&reader->scopes[0].chips, "*");
    for (struct xml_scope *scope = reader->scopes; scope < reader->scopes + reader->scope_count; scope++)
        if (chips_include("gfx*", scope->name) && strlen(scope->name) >= strlen("gfx900") && !strchr(scope->name, '_'))
            apply_to(reader, scope, scope->name);
    for (unsigned i = 0; chip_known_arch(i); i++)
        for (size_t f = 0; f < COUNT_OF(families); f++)
            if (chips_include(families[f].chips, chip_known_arch(i)) && !find_scope(reader, chip_known_arch(i)))
                apply_to(reader, find_scope(reader, families[f].scope), chip_known_arch(i));
}

/* Bases go first, so that the scopes built on them win. */
static void add_scope(struct xml_reader *reader, struct xml_scope *scope)
{
    if (scope->is_added)
        return;
    scope->is_added = true;
    for (size_t i = 0; i < scope->bases.count; i++)
        add_scope(reader, find_scope(reader, scope->bases.items[i]));
    const char *chips = definitions_take(reader->definitions, string_list_join(&scope->chips, " "));
    for (size_t i = 0; i < scope->count && *chips; i++) {
        scope->items[i].chips = chips;
        scope->items[i].dialect = reader->has_sdk_dialect ? DIALECT_SDK : DIALECT_V1;
        definitions_add(reader->definitions, &scope->items[i]);
    }
}

void xml_definitions_parse(struct definitions *definitions, const char *text, const char *path,
                           struct problems *problems)
{
    OWNED struct xml_reader *reader = allocate(1, sizeof *reader);
    reader->definitions = definitions;
    reader->problems = problems;
    reader->current = &reader->scopes[reader->scope_count++];
    reader->current->name = copy_string("global");
    if (read_text(reader, text, path)) {
        assign_chips(reader);
        for (size_t i = 0; i < reader->scope_count; i++)
            add_scope(reader, &reader->scopes[i]);
    }
    for (struct xml_scope *scope = reader->scopes; scope < reader->scopes + reader->scope_count; scope++) {
        free(scope->name);
        free(scope->items);
        string_list_destroy(&scope->bases);
        string_list_destroy(&scope->chips);
    }
}
