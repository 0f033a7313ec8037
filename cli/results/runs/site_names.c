#include "cli/results/runs/site_names.h"

#include "cli/results/runs/process_rows.h"
#include "cli/results/symbols/symbolizer.h"
#include "common/memory.h"
#include "common/text.h"

struct site_names {
    struct symbolizer *symbolizer;
    struct string_map known; /* raw cell -> char *, or NULL */
};

/* What tells a row from all others, in a process's file and in a joined table alike. */
static const enum field key_fields[] = {FIELD_PID,         FIELD_TID,         FIELD_CORRELATION_ID,
                                        FIELD_DISPATCH_ID, FIELD_DISPATCH_NS, FIELD_START_NS};

static void make_key(struct text *key, const struct table *table, const size_t *places)
{
    key->length = 0;
    for (size_t i = 0; i < COUNT_OF(key_fields); i++) {
        struct slice cell = table_cell(table, places[key_fields[i]]);
        text_append_bytes(key, cell.text, cell.length);
        text_append_char(key, ',');
    }
}

/* `first_calls` gets the key of the file's first row from each site, with the site's place in `known`. */
static void note_first_calls(struct site_names *names, const char *path, struct string_map *first_calls)
{
    size_t columns[RECORD_FIELD_COUNT];
    struct table *table = joined_table_open(path, columns);
    SCOPED(string_map) seen = {0};
    SCOPED(text) key = {0};
    while (table && columns[FIELD_CALL_SITE] != TABLE_NO_COLUMN && table_next(table) == TABLE_ROW) {
        struct slice site = slice_unguarded(table_cell(table, columns[FIELD_CALL_SITE]));
        bool is_first;
        string_map_insert(&seen, site.text, site.length, &is_first);
        if (!is_first)
            continue;
        make_key(&key, table, columns);
        const struct string_map_entry *entry = string_map_insert(&names->known, site.text, site.length, NULL);
        string_map_insert(first_calls, key.bytes, key.length, NULL)->number = entry - names->known.entries;
    }
    table_close(table);
}

static void read_names(struct site_names *names, const char *path, const struct string_map *first_calls)
{
    size_t columns[RECORD_FIELD_COUNT];
    struct table *table = joined_table_open(path, columns);
    SCOPED(text) key = {0};
    while (table && columns[FIELD_CALL_SITE] != TABLE_NO_COLUMN && table_next(table) == TABLE_ROW) {
        make_key(&key, table, columns);
        const struct string_map_entry *call = string_map_find(first_calls, key.bytes, key.length);
        if (!call)
            continue;
        struct string_map_entry *site = &names->known.entries[call->number];
        char *name = slice_copy(slice_unguarded(table_cell(table, columns[FIELD_CALL_SITE])));
        bool is_better = site_detail(name) > (site->pointer ? site_detail(site->pointer) : SITE_ADDRESS);
        free(is_better ? site->pointer : name);
        site->pointer = is_better ? name : site->pointer;
    }
    table_close(table);
}

static struct site_names *site_names_create(const struct output_folder *folder)
{
    struct site_names *names = allocate(1, sizeof *names);
    names->symbolizer = symbolizer_create();
    const struct string_list *directories = &output_folder_whole(folder)->joined_folders;
    SCOPED(string_map) first_calls = {0};
    for (size_t i = 0; directories->count > 0 && i < folder->process_count; i++) {
        SCOPED(string_list) tables = directory_paths(folder->processes[i].path, "*.csv");
        for (size_t j = 0; j < tables.count; j++)
            note_first_calls(names, tables.items[j], &first_calls);
    }
    for (size_t i = 0; i < directories->count; i++) {
        SCOPED(string_list) tables =
            directory_paths(directories->items[i], "@(pmc_perf|copies|*_calls|ranges)?(.+([0-9])).csv");
        for (size_t j = 0; j < tables.count; j++)
            read_names(names, tables.items[j], &first_calls);
    }
    return names;
}

struct site_names *site_names_of(const struct output_folder *folder)
{
    if (!folder->site_names)
        ((struct output_folder *)folder)->site_names = site_names_create(folder);
    return folder->site_names;
}

void site_names_wire(struct site_names *names, struct wire *wire)
{
    for (size_t i = 0, count = wire_number(wire, names->known.count); i < count; i++) {
        const char *cell = wire_text(wire, wire->out ? names->known.entries[i].key : NULL);
        const char *name = wire_text(wire, wire->out ? names->known.entries[i].pointer : NULL);
        struct string_map_entry *entry = wire->out ? NULL : string_map_insert(&names->known, cell, strlen(cell), NULL);
        if (entry && name && !entry->pointer)
            entry->pointer = copy_string(name);
    }
}

void site_names_destroy(struct site_names *names)
{
    if (!names)
        return;
    for (size_t i = 0; i < names->known.count; i++)
        free(names->known.entries[i].pointer);
    string_map_destroy(&names->known);
    symbolizer_destroy(names->symbolizer);
    free(names);
}

const char *site_names_find(struct site_names *names, const char *cell, struct problems *problems)
{
    const struct string_map_entry *entry = string_map_find(&names->known, cell, strlen(cell));
    const char *known = entry ? entry->pointer : NULL;
    if (known && site_detail(known) == SITE_LINE)
        return known;
    const char *fresh = symbolizer_name(names->symbolizer, cell, known ? NULL : problems);
    return known && site_detail(known) >= site_detail(fresh) ? known : fresh;
}
