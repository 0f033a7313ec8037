#include "cli/extras/event_lists/saved_list.h"

#include "cli/formats/csv/table.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/string_map.h"

/* Far more than any machine has, and few enough to compare in memory. */
enum { EVENT_LIMIT = 1000000 };

enum { DEVICE, NAME, CODE, DESCRIPTION, COLUMN_COUNT };

static const char *const column_names[COLUMN_COUNT] = {"Device", "Name", "Code", "Description"};

void saved_list_add(struct saved_list *list, const char *device, const char *name, const char *code,
                    const char *description)
{
    *APPEND(list->events, list->count) =
        (struct saved_event){with_single_blanks(device), with_single_blanks(name), with_single_blanks(code),
                             with_single_blanks(description)};
}

bool saved_list_write(const struct saved_list *list, const char *path, struct problems *problems)
{
    struct renderer *out = render_open("csv", path, problems);
    if (!out)
        return false;
    render_table(out, NULL);
    for (const struct saved_event *event = list->events; event && event < list->events + list->count; event++)
        RENDER_ROW(out, {column_names[DEVICE], AS_TEXT(event->device)}, {column_names[NAME], AS_TEXT(event->name)},
                   {column_names[CODE], AS_TEXT(event->code)},
                   {column_names[DESCRIPTION], AS_TEXT(event->description)});
    return render_close(out, problems);
}

static bool is_header(const struct slice *cells, size_t count)
{
    bool has_name = false, has_code = false;
    for (size_t i = 0; i < count; i++) {
        has_name |= slice_is(cells[i], column_names[NAME]);
        has_code |= slice_is(cells[i], column_names[CODE]);
    }
    return has_name && has_code;
}

static const struct table_options options = {
    .is_header = is_header,
    .header_hint = "it has no header with Name and Code; make such a list with pmctap list --save FILE"};

static char *plain_cell(const struct table *table, size_t column)
{
    OWNED char *text = slice_copy(slice_unguarded(table_cell(table, table_find_column(table, column_names[column]))));
    return with_single_blanks(text);
}

static bool add_row(struct saved_list *list, const struct table *table)
{
    if (list->count == EVENT_LIMIT)
        return table_refuse(table, format_string("more than %d events; save a list with a PATTERN", EVENT_LIMIT));
    struct saved_event *event = APPEND(list->events, list->count);
    *event = (struct saved_event){plain_cell(table, DEVICE), plain_cell(table, NAME), plain_cell(table, CODE),
                                  plain_cell(table, DESCRIPTION)};
    return event->name[0] || table_refuse(table, copy_string("the event has no name; save the list again"));
}

bool saved_list_read(struct saved_list *list, const char *path, struct problems *problems)
{
    struct table *table = table_open(path, &options, problems);
    enum table_status status = table ? table_next(table) : TABLE_FAILED;
    while (status == TABLE_ROW && add_row(list, table))
        status = table_next(table);
    table_close(table);
    return status == TABLE_END;
}

void saved_list_destroy(struct saved_list *list)
{
    for (struct saved_event *event = list->events; event && event < list->events + list->count; event++) {
        free(event->device);
        free(event->name);
        free(event->code);
        free(event->description);
    }
    free(list->events);
}

/* Aliases share a code, but not by the hundred. */
enum { CANDIDATE_LIMIT = 32 };

enum change_kind {
    CHANGE_REMOVED,
    CHANGE_ADDED,
    CHANGE_RENAMED,     /* a name has gone, and a new one has its code; the description is not compared */
    CHANGE_REDESCRIBED, /* the same name with other words */
    CHANGE_RECODED,     /* the same name for another code */
    CHANGE_KIND_COUNT
};

static const struct {
    const char *heading, *word;
} kinds[CHANGE_KIND_COUNT] = {
    {"Removed", "removed"},           {"Added", "added"},       {"Renamed", "renamed"},
    {"Re-described", "re-described"}, {"Re-coded", "re-coded"},
};

struct successors {
    const struct saved_event *events[CANDIDATE_LIMIT];
    size_t count;
};

struct list_comparison {
    struct string_list changes[CHANGE_KIND_COUNT]; /* a line each */
    bool by_device;
    struct string_map before, after; /* name -> its first event; in `after`, NULL once that is known to be a rename */
    struct string_map added;         /* code -> struct successors * */
};

static bool has_several_devices(const struct saved_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(list->events[i].device, list->events[0].device) != 0)
            return true;
    return false;
}

/* PAPI and pmctap take names in any letter case. */
static struct string_map_entry *look_up(const struct list_comparison *comparison, struct string_map *map,
                                        const struct saved_event *event, const char *text, bool add)
{
    OWNED char *key = ascii_make_upper(format_string("%s\n%s", comparison->by_device ? event->device : "", text));
    return add ? string_map_insert(map, key, strlen(key), NULL) : string_map_find(map, key, strlen(key));
}

static void index_names(const struct list_comparison *comparison, struct string_map *map, const struct saved_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct string_map_entry *entry = look_up(comparison, map, &list->events[i], list->events[i].name, true);
        if (!entry->pointer)
            entry->pointer = &list->events[i];
    }
}

/* Takes `line`. */
static void note(struct list_comparison *comparison, enum change_kind kind, const struct saved_event *event, char *line)
{
    OWNED char *bare = line;
    string_list_take(&comparison->changes[kind],
                     comparison->by_device ? format_string("%s # %s", bare, event->device) : copy_string(bare));
}

static bool is_added(struct list_comparison *comparison, const struct saved_event *event)
{
    return event && !look_up(comparison, &comparison->before, event, event->name, false);
}

static void index_added_codes(struct list_comparison *comparison)
{
    for (size_t i = 0; i < comparison->after.count; i++) {
        const struct saved_event *event = comparison->after.entries[i].pointer;
        if (!event->code[0] || !is_added(comparison, event))
            continue;
        struct string_map_entry *entry = look_up(comparison, &comparison->added, event, event->code, true);
        struct successors *candidates = entry->pointer ? entry->pointer : allocate(1, sizeof *candidates);
        entry->pointer = candidates;
        if (candidates->count < CANDIDATE_LIMIT)
            candidates->events[candidates->count++] = event;
    }
}

/* Of the new names with the same code, the one spelt most alike; or NULL. */
static const struct saved_event *take_successor(struct list_comparison *comparison, const struct saved_event *gone)
{
    const struct string_map_entry *entry = look_up(comparison, &comparison->added, gone, gone->code, false);
    struct successors *candidates = entry ? entry->pointer : NULL;
    if (!candidates || candidates->count == 0)
        return NULL;
    const struct saved_event **best = candidates->events;
    for (const struct saved_event **each = best + 1; each < candidates->events + candidates->count; each++)
        if (spelling_distance(gone->name, (*each)->name) < spelling_distance(gone->name, (*best)->name))
            best = each;
    const struct saved_event *successor = *best;
    *best = candidates->events[--candidates->count];
    look_up(comparison, &comparison->after, successor, successor->name, false)->pointer = NULL;
    return successor;
}

static void follow(struct list_comparison *comparison, const struct saved_event *old)
{
    const struct string_map_entry *entry = look_up(comparison, &comparison->after, old, old->name, false);
    const struct saved_event *now = entry ? entry->pointer : take_successor(comparison, old);
    if (!now) {
        note(comparison, CHANGE_REMOVED, old, copy_string(old->name));
    } else if (!entry) {
        note(comparison, CHANGE_RENAMED, old, format_string("%s => %s", old->name, now->name));
    } else {
        if (strcmp(old->description, now->description) != 0)
            note(comparison, CHANGE_REDESCRIBED, old, copy_string(old->name));
        if (old->code[0] && now->code[0] && strcmp(old->code, now->code) != 0)
            note(comparison, CHANGE_RECODED, old, format_string("%s: was %s, is %s", old->name, old->code, now->code));
    }
}

static void show_changes(struct renderer *out, const struct string_list *changes)
{
    struct text numbers = {0};
    for (size_t kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        if (changes[kind].count > 0)
            render_note(out, NOTE_LINE(0), "%s events:", kinds[kind].heading);
        for (size_t i = 0; i < changes[kind].count; i++)
            render_note(out, NOTE_LINE(0), "- %s", changes[kind].items[i]);
        if (kind != CHANGE_RECODED || changes[kind].count > 0)
            text_format(&numbers, "%s%zu %s", kind > 0 ? ", " : "", changes[kind].count, kinds[kind].word);
    }
    render_note(out, NOTE_LINE(0), "%s", render_take(out, text_release(&numbers)));
}

void saved_list_show_changes(struct renderer *out, const struct saved_list *before, const struct saved_list *after)
{
    struct list_comparison comparison = {.by_device = has_several_devices(before) || has_several_devices(after)};
    index_names(&comparison, &comparison.before, before);
    index_names(&comparison, &comparison.after, after);
    index_added_codes(&comparison);
    for (size_t i = 0; i < comparison.before.count; i++)
        follow(&comparison, comparison.before.entries[i].pointer);
    for (size_t i = 0; i < comparison.after.count; i++) {
        const struct saved_event *event = comparison.after.entries[i].pointer;
        if (is_added(&comparison, event))
            note(&comparison, CHANGE_ADDED, event, copy_string(event->name));
    }
    show_changes(out, comparison.changes);
    for (size_t kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        string_list_destroy(&comparison.changes[kind]);
    for (size_t i = 0; i < comparison.added.count; i++)
        free(comparison.added.entries[i].pointer);
    string_map_destroy(&comparison.before);
    string_map_destroy(&comparison.after);
    string_map_destroy(&comparison.added);
}
