#include "cli/extras/instructions/pc_profile.h"

#include "common/memory.h"
#include "common/paths.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct pc_place *pc_places_get(struct pc_places *places, const void *key, size_t length)
{
    const struct string_map_entry *entry = string_map_insert(&places->indices, key, length, NULL);
    size_t index = (size_t)(entry - places->indices.entries);
    return index < places->count ? &places->items[index] : APPEND(places->items, places->count);
}

bool pc_profile_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                     struct problems *problems)
{
    /* A pipe cannot be looked into first, and traces are what is too large to keep. */
    bool is_pipe = access(path, F_OK) == 0 && !is_regular_file(path) && !is_directory(path);
    if (!is_pipe && !is_stall_trace(path))
        return pc_profile_read_samples(profile, path, settings, problems);
    struct stall_trace *trace = stall_trace_open(path, settings, problems);
    bool ok = trace && pc_profile_add_trace(profile, trace, problems);
    stall_trace_close(trace);
    return ok;
}

static int largest_first(const void *left, const void *right)
{
    const struct pc_place *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    return order != 0 || !a->instruction ? order : strcmp(a->instruction, b->instruction);
}

static int hottest_first(const void *left, const void *right)
{
    const struct pc_loop *a = left, *b = right;
    if (a->own_cycles != b->own_cycles)
        return a->own_cycles > b->own_cycles ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

static void sort_places(struct pc_places *places)
{
    if (places->count > 0)
        qsort(places->items, places->count, sizeof *places->items, largest_first);
}

void pc_profile_sort(struct pc_profile *profile)
{
    sort_places(&profile->instructions);
    sort_places(&profile->groups);
    if (profile->loop_count > 0)
        qsort(profile->loops, profile->loop_count, sizeof *profile->loops, hottest_first);
}

static void destroy_places(struct pc_places *places)
{
    for (size_t i = 0; i < places->count; i++) {
        free(places->items[i].name);
        free(places->items[i].instruction);
    }
    free(places->items);
    string_map_destroy(&places->indices);
}

void pc_profile_destroy(struct pc_profile *profile)
{
    destroy_places(&profile->instructions);
    destroy_places(&profile->groups);
    string_list_destroy(&profile->kinds);
    free(profile->loops);
}
