#include "counters/metrics/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "counters/metrics/counter_name.h"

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
