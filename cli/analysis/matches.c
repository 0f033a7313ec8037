#include "cli/analysis/matches.h"

#include "cli/render/width.h"
#include "common/kernel_name.h"
#include "common/memory.h"

enum { NAME_WIDTH = 48, NAMES_LISTED = 3 };

char *kernel_stem(const char *name)
{
    OWNED char *qualified = kernel_name_qualified(name);
    char *bare = kernel_name_without_namespaces(qualified);
    bare[strcspn(bare, "<")] = '\0';
    return bare;
}

static bool is_whole_name(const char *name, const char *given)
{
    return strcmp(name, given) == 0;
}

static bool is_stem(const char *name, const char *given)
{
    OWNED char *stem = kernel_stem(name);
    return strcmp(stem, given) == 0;
}

static bool is_shown_site(const char *name, const char *given)
{
    OWNED char *site = short_site_name(name, TERMINAL_WIDTH);
    return strcmp(site, given) == 0;
}

/* Such as solver.cpp:17, with any number of its folders. */
static bool is_place_of_site(const char *name, const char *given)
{
    const char *path = strstr(name, " at ");
    if (!path || strlen(path += strlen(" at ")) < strlen(given))
        return false;
    const char *end = path + strlen(path) - strlen(given);
    return strcmp(end, given) == 0 && (end == path || end[-1] == '/');
}

/* The places of the names that `given` fits most closely. The caller frees them. */
static size_t *find_fitting(struct match_side side, const char *given, size_t *count)
{
    static bool (*const fits[])(const char *, const char *) = {is_whole_name, kernel_name_is_shown_as, is_stem,
                                                               is_shown_site, is_place_of_site};
    size_t *places = NULL;
    *count = 0;
    for (size_t way = 0; way < COUNT_OF(fits) && *count == 0; way++)
        for (size_t i = 0; i < side.count; i++)
            if (fits[way](side.names[i], given))
                *APPEND(places, *count) = i;
    return places;
}

static void name_shortly(struct match_side side, const size_t *places, size_t count, struct string_list *names)
{
    OWNED const char **whole = allocate(count, sizeof *whole);
    OWNED char **cut = allocate(count, sizeof *cut);
    for (size_t i = 0; i < count; i++)
        whole[i] = side.names[places[i]];
    short_kernel_names(whole, count, NAME_WIDTH, cut);
    for (size_t i = 0; i < count; i++)
        string_list_take(names, cut[i]);
}

static size_t distance_to(const char *name, const char *given)
{
    OWNED char *stem = kernel_stem(name);
    OWNED char *cut = short_kernel_name(name, NAME_WIDTH);
    size_t distance = spelling_distance(stem, given), of_cut = spelling_distance(cut, given);
    size_t of_whole = spelling_distance(name, given);
    distance = of_cut < distance ? of_cut : distance;
    return of_whole < distance ? of_whole : distance;
}

static size_t *find_nearest(struct match_side side, const char *given, size_t *count)
{
    size_t *places = allocate(side.count, sizeof *places), least = SIZE_MAX;
    *count = 0;
    for (size_t i = 0; i < side.count; i++) {
        if (!*side.names[i])
            continue;
        size_t distance = distance_to(side.names[i], given);
        if (distance < least)
            *count = 0;
        if (distance <= least)
            places[(*count)++] = i, least = distance;
    }
    return places;
}

static char *list_names(const struct string_list *names)
{
    struct short_list list = {.limit = NAMES_LISTED};
    for (size_t i = 0; i < names->count; i++)
        short_list_add(&list, names->items[i]);
    return short_list_release(&list);
}

/* Returns NULL, or what is wrong with `given`, which the caller frees. */
static char *find_name(struct match_side side, const char *given, const char *owner, const char *noun, size_t *place)
{
    if (side.prefix && strncmp(given, side.prefix, strlen(side.prefix)) == 0)
        given += strlen(side.prefix);
    size_t fitting, count;
    OWNED size_t *places = find_fitting(side, given, &fitting);
    OWNED size_t *nearest = fitting == 0 ? find_nearest(side, given, &count) : NULL;
    SCOPED(string_list) names = {0};
    name_shortly(side, fitting ? places : nearest, fitting ? fitting : count, &names);
    ptrdiff_t shown = fitting == 1 ? 0 : string_list_find(&names, given);
    if (fitting > 0 && shown >= 0) {
        *place = places[shown];
        return NULL;
    }
    OWNED char *list = list_names(&names);
    if (fitting > 0)
        return format_string("%s fits several %ss of the %s: %s; give the whole name", given, noun, owner, list);
    return format_string("the %s has no %s %s%s%s", owner, noun, given,
                         count == 0 ? "" : (count == 1 ? "; the nearest is " : "; the nearest are "), list);
}

/* A name may hold an equals sign too, so each is tried. Returns as find_name() does. */
static char *resolve(const char *value, struct match_side before, struct match_side now, const char *noun,
                     struct name_match *match)
{
    char *fault = NULL;
    for (const char *equals = value; *equals && (equals = strchr(equals + 1, '=')) && equals[1];) {
        OWNED char *old = copy_bytes(value, equals - value);
        char *old_fault = find_name(before, old, "baseline", noun, &match->before);
        if (old_fault && fault) {
            free(old_fault);
            continue;
        }
        free(fault);
        if (!(fault = old_fault ? old_fault : find_name(now, equals + 1, "result", noun, &match->now)))
            return NULL;
    }
    return fault ? fault : format_string("expected OLD=NEW: a %s of the baseline, and one of the result", noun);
}

bool matches_resolve(const struct string_list *values, struct match_side before, struct match_side now,
                     const char *noun, struct name_match *matches, struct problems *problems)
{
    for (size_t i = 0; i < values->count; i++) {
        OWNED char *fault = resolve(values->items[i], before, now, noun, &matches[i]);
        for (size_t j = 0; j < i && !fault; j++)
            if ((matches[j].before == matches[i].before) != (matches[j].now == matches[i].now))
                fault = format_string("--match %s has paired one of these %ss already", values->items[j], noun);
        if (fault) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--match %s: %s", values->items[i], fault);
            return false;
        }
    }
    return true;
}
