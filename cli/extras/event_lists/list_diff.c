#include "cli/extras/event_lists/list_diff.h"

#include <stdlib.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/spelling.h"
#include "common/string_map.h"

/* Aliases share a code, but not by the hundred. */
enum { CANDIDATE_LIMIT = 32 };

static const struct {
    const char *heading, *word;
} kinds[CHANGE_KIND_COUNT] = {
    {"Removed", "removed"},           {"Added", "added"},       {"Renamed", "renamed"},
    {"Re-described", "re-described"}, {"Re-coded", "re-coded"},
};

struct candidates {
    const struct saved_event *events[CANDIDATE_LIMIT];
    size_t count;
};

struct comparison {
    struct list_diff diff;
    bool by_device;
    struct string_map before, after; /* name -> its first event; in `after`, NULL once that is known to be a rename */
    struct string_map added;         /* code -> struct candidates * */
};

static bool has_several_devices(const struct saved_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(list->events[i].device, list->events[0].device) != 0)
            return true;
    return false;
}

/* PAPI and pmctap take names in any letter case. */
static struct string_map_entry *look_up(const struct comparison *comparison, struct string_map *map,
                                        const struct saved_event *event, const char *text, bool add)
{
    char *key = ascii_make_upper(format_string("%s\n%s", comparison->by_device ? event->device : "", text));
    struct string_map_entry *entry =
        add ? string_map_insert(map, key, strlen(key), NULL) : string_map_find(map, key, strlen(key));
    free(key);
    return entry;
}

static void index_names(const struct comparison *comparison, struct string_map *map, const struct saved_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct string_map_entry *entry = look_up(comparison, map, &list->events[i], list->events[i].name, true);
        if (!entry->pointer)
            entry->pointer = &list->events[i];
    }
}

/* Takes `line`. */
static void note(struct comparison *comparison, enum change_kind kind, const struct saved_event *event, char *line)
{
    struct string_list *changes = &comparison->diff.changes[kind];
    string_list_take(changes,
                     comparison->by_device ? format_string("%s # %s", line, event->device) : copy_string(line));
    free(line);
}

static bool is_added(struct comparison *comparison, const struct saved_event *event)
{
    return event && !look_up(comparison, &comparison->before, event, event->name, false);
}

static void index_added_codes(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->after.count; i++) {
        const struct saved_event *event = comparison->after.entries[i].pointer;
        if (!event->code[0] || !is_added(comparison, event))
            continue;
        struct string_map_entry *entry = look_up(comparison, &comparison->added, event, event->code, true);
        struct candidates *candidates = entry->pointer ? entry->pointer : allocate(1, sizeof *candidates);
        entry->pointer = candidates;
        if (candidates->count < CANDIDATE_LIMIT)
            candidates->events[candidates->count++] = event;
    }
}

/* Of the new names with the same code, the one spelt most alike; or NULL. */
static const struct saved_event *take_successor(struct comparison *comparison, const struct saved_event *gone)
{
    const struct string_map_entry *entry = look_up(comparison, &comparison->added, gone, gone->code, false);
    struct candidates *candidates = entry ? entry->pointer : NULL;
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

static void follow(struct comparison *comparison, const struct saved_event *old)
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

struct list_diff list_diff_create(const struct saved_list *before, const struct saved_list *after)
{
    struct comparison comparison = {.by_device = has_several_devices(before) || has_several_devices(after)};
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
    for (size_t i = 0; i < comparison.added.count; i++)
        free(comparison.added.entries[i].pointer);
    string_map_destroy(&comparison.before);
    string_map_destroy(&comparison.after);
    string_map_destroy(&comparison.added);
    return comparison.diff;
}

void list_diff_write(const struct list_diff *diff, struct text *out)
{
    for (size_t kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        if (diff->changes[kind].count > 0)
            text_format(out, "%s events:\n", kinds[kind].heading);
        for (size_t i = 0; i < diff->changes[kind].count; i++) {
            text_append(out, "- ");
            text_append_printable(out, diff->changes[kind].items[i]);
            text_append_char(out, '\n');
        }
    }
    for (size_t kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        if (kind != CHANGE_RECODED || diff->changes[kind].count > 0)
            text_format(out, "%s%zu %s", kind > 0 ? ", " : "", diff->changes[kind].count, kinds[kind].word);
    text_append_char(out, '\n');
}

void list_diff_destroy(struct list_diff *diff)
{
    for (size_t kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        string_list_destroy(&diff->changes[kind]);
}
