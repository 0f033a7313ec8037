#include "cli/analysis/report/pairing.h"

#include "cli/analysis/matches.h"
#include "common/kernel_name.h"
#include "common/memory.h"

#include <inttypes.h>

enum { BEFORE, NOW, SIDES };
enum { SHORTEST_WORD = 3 };

/* In place of a group's place. */
#define NOBODY SIZE_MAX
#define SEVERAL (SIZE_MAX - 1)

struct pairing {
    const struct groups *sides[SIDES];
    size_t *partners[SIDES]; /* each group's place on the other side */
    const char **reasons;    /* for each group of now */
};

static size_t *create_places(size_t count)
{
    size_t *places = allocate(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = NOBODY;
    return places;
}

static struct pairing pairing_of(const struct groups *before, const struct groups *now)
{
    return (struct pairing){
        {before, now}, {create_places(before->count), create_places(now->count)}, allocate(now->count, sizeof(char *))};
}

static void pairing_destroy(struct pairing *pairing)
{
    free(pairing->partners[BEFORE]);
    free(pairing->partners[NOW]);
    free(pairing->reasons);
}

static void join(struct pairing *pairing, size_t before, size_t now, const char *reason)
{
    pairing->partners[BEFORE][before] = now;
    pairing->partners[NOW][now] = before;
    pairing->reasons[now] = reason;
}

static bool is_single(const struct pairing *pairing, size_t side, size_t place)
{
    return pairing->partners[side][place] == NOBODY;
}

static bool both_have_singles(const struct pairing *pairing)
{
    bool has[SIDES] = {false};
    for (size_t side = 0; side < SIDES; side++)
        for (size_t i = 0; i < pairing->sides[side]->count && !has[side]; i++)
            has[side] = is_single(pairing, side, i);
    return has[BEFORE] && has[NOW];
}

/* Each of these adds the keys by which a group may be known again. */

static void by_name(const struct group *group, struct string_list *keys)
{
    string_list_add(keys, group->name);
}

static void by_rank(const struct group *process, struct string_list *keys)
{
    if (process->rank >= 0)
        string_list_take(keys, format_string("%" PRId64, process->rank));
}

static void by_function(const struct group *kernel, struct string_list *keys)
{
    OWNED char *qualified = kernel_name_qualified(kernel->name);
    string_list_take(keys, kernel_name_without_namespaces(qualified));
}

static void by_letters(const struct group *kernel, struct string_list *keys)
{
    char *name = string_list_take(keys, kernel_name_qualified(kernel->name)), *end = name;
    for (const char *at = name; *at; at++)
        if (!ascii_is_digit(*at))
            *end++ = *at;
    *end = '\0';
}

static void by_template(const struct group *kernel, struct string_list *keys)
{
    string_list_take(keys, kernel_stem(kernel->name));
}

/* Of stencil_x_tiled or stencilXTiled: each word, and each beginning that ends with a word. */
static void by_words(const struct group *kernel, struct string_list *keys)
{
    OWNED char *stem = kernel_stem(kernel->name);
    for (size_t start = 0, end = 1; *stem && stem[end - 1]; end++) {
        bool is_hump = strchr("abcdefghijklmnopqrstuvwxyz", stem[end - 1]) && stem[end] >= 'A' && stem[end] <= 'Z';
        if (stem[end] && stem[end] != '_' && !is_hump)
            continue;
        OWNED char *word = ascii_make_upper(copy_bytes(stem + start, end - start));
        if (end - start >= SHORTEST_WORD && strcmp(word, "KERNEL") != 0)
            string_list_add(keys, word);
        if (start > 0)
            string_list_take(keys, ascii_make_upper(copy_bytes(stem, end)));
        start = end + (stem[end] == '_');
    }
}

static void by_launch(const struct group *kernel, struct string_list *keys)
{
    const char *parameters = kernel_name_parameters(kernel->name);
    const struct shape *first = kernel->shapes[0];
    if (strlen(parameters) > strlen("()") && first->grid_size > 0)
        string_list_take(keys, format_string("%s %" PRIu64 " %" PRIu64 " %" PRIu64, parameters, first->grid_size,
                                             first->workgroup_size, kernel->calls));
}

static void by_nothing(const struct group *kernel, struct string_list *keys)
{
    (void)kernel;
    string_list_add(keys, "");
}

static bool are_called_alike(const struct group *before, const struct group *now)
{
    const char *parameters = kernel_name_parameters(now->name);
    return (*parameters && strcmp(parameters, kernel_name_parameters(before->name)) == 0) ||
           before->shapes[0]->grid_size == now->shapes[0]->grid_size;
}

/* Two groups are paired if a key is theirs alone, and no other key speaks for another partner. */
struct clue {
    void (*add_keys)(const struct group *group, struct string_list *keys);
    const char *reason;
    bool is_weak; /* a key counts only if no kernel that is paired already has it either, as of a library's launcher */
    bool (*confirms)(const struct group *before, const struct group *now); /* or NULL */
};

static const struct clue same_name = {.add_keys = by_name};
static const struct clue same_rank = {by_rank, .reason = "they have the same rank"};
static const struct clue only_one = {by_nothing, "each run has only one", .is_weak = true};
static const struct clue renaming_clues[] = {
    {by_function, .reason = "only parameters or namespaces differ"},
    {by_letters, .reason = "only numbers in the name differ"},
    {by_template, "only template arguments differ", .is_weak = true},
    {by_nothing, "each is the only kernel of its run", .is_weak = true},
    {by_words, "no other name has their common part", .is_weak = true, are_called_alike},
    {by_launch, "no other has their parameters, launch shape and calls", .is_weak = true},
};

static void claim(size_t *holder, size_t place)
{
    *holder = *holder == NOBODY || *holder == place ? place : SEVERAL;
}

struct key_holders {
    size_t places[SIDES];
};

/* Start from {0}. */
struct key_table {
    struct string_map keys;
    struct key_holders *holders; /* for each key */
    size_t count;
};

static void key_table_destroy(struct key_table *table)
{
    string_map_destroy(&table->keys);
    free(table->holders);
}

static void hold_key(struct key_table *table, const char *key, size_t side, size_t place)
{
    const struct string_map_entry *entry = string_map_insert(&table->keys, key, strlen(key), NULL);
    size_t index = entry - table->keys.entries;
    while (table->count <= index)
        *APPEND(table->holders, table->count) = (struct key_holders){{NOBODY, NOBODY}};
    claim(&table->holders[index].places[side], place);
}

static void find_holders(const struct pairing *pairing, const struct clue *clue, struct key_table *table)
{
    for (size_t side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < pairing->sides[side]->count; i++) {
            const struct group *group = pairing->sides[side]->items[i];
            SCOPED(string_list) keys = {0};
            if ((clue->is_weak || is_single(pairing, side, i)) &&
                !(clue->reason && kernel_is_runtimes_own(group->name)))
                clue->add_keys(group, &keys);
            for (size_t k = 0; k < keys.count; k++)
                hold_key(table, keys.items[k], side, is_single(pairing, side, i) ? i : SEVERAL);
        }
    }
}

static void follow_clue(struct pairing *pairing, const struct clue *clue)
{
    if (!both_have_singles(pairing))
        return;
    SCOPED(key_table) table = {0};
    find_holders(pairing, clue, &table);
    OWNED size_t *of_before = create_places(pairing->sides[BEFORE]->count);
    OWNED size_t *of_now = create_places(pairing->sides[NOW]->count);
    for (size_t i = 0; i < table.count; i++) {
        size_t before = table.holders[i].places[BEFORE], now = table.holders[i].places[NOW];
        if (before < SEVERAL && now < SEVERAL) {
            claim(&of_before[before], now);
            claim(&of_now[now], before);
        }
    }
    for (size_t now = 0; now < pairing->sides[NOW]->count; now++) {
        size_t before = of_now[now];
        if (before < SEVERAL && of_before[before] == now &&
            (!clue->confirms || clue->confirms(pairing->sides[BEFORE]->items[before], pairing->sides[NOW]->items[now])))
            join(pairing, before, now, clue->reason);
    }
}

static const char **names_of(const struct groups *groups)
{
    const char **names = allocate(groups->count, sizeof *names);
    for (size_t i = 0; i < groups->count; i++)
        names[i] = groups->items[i]->name;
    return names;
}

static bool follow_matches(struct pairing *pairing, const struct string_list *values, const struct view *view,
                           struct problems *problems)
{
    if (!values || values->count == 0)
        return true;
    OWNED const char **before = names_of(pairing->sides[BEFORE]);
    OWNED const char **now = names_of(pairing->sides[NOW]);
    OWNED struct name_match *matches = allocate(values->count, sizeof *matches);
    if (!matches_resolve(values, (struct match_side){before, pairing->sides[BEFORE]->count, view->prefix},
                         (struct match_side){now, pairing->sides[NOW]->count, view->prefix}, view->name, matches,
                         problems))
        return false;
    for (size_t i = 0; i < values->count; i++)
        join(pairing, matches[i].before, matches[i].now,
             strcmp(before[matches[i].before], now[matches[i].now]) != 0 ? "--match" : NULL);
    return true;
}

/* A launch shape or dispatch follows its kernel. Without `by_detail`, it is paired if it alone is left on each side. */
static void pair_parts(struct pairing *parts, const struct pairs *kernels, bool by_detail)
{
    SCOPED(key_table) table = {0};
    OWNED const char **reasons = allocate(parts->sides[NOW]->count, sizeof *reasons);
    for (size_t side = 0; side < SIDES; side++) {
        SCOPED(string_map) kernel_places = {0};
        for (size_t i = 0; i < kernels->count; i++) {
            const struct group *kernel = side == NOW ? kernels->items[i].now : kernels->items[i].before;
            if (kernel)
                string_map_insert(&kernel_places, kernel->name, strlen(kernel->name), NULL)->number = i;
        }
        for (size_t i = 0; i < parts->sides[side]->count; i++) {
            const struct group *part = parts->sides[side]->items[i];
            if (!is_single(parts, side, i))
                continue;
            size_t kernel = string_map_find(&kernel_places, part->kernel, strlen(part->kernel))->number;
            OWNED char *key = format_string("%zu %s", kernel, by_detail ? part->detail : "");
            hold_key(&table, key, side, i);
            if (side == NOW)
                reasons[i] =
                    by_detail ? kernels->items[kernel].reason : "no other launch shape of the kernel came or went";
        }
    }
    for (size_t i = 0; i < table.count; i++) {
        size_t before = table.holders[i].places[BEFORE], now = table.holders[i].places[NOW];
        if (before < SEVERAL && now < SEVERAL)
            join(parts, before, now, reasons[now]);
    }
}

static void list_pairs(const struct pairing *pairing, struct pairs *pairs)
{
    const struct groups *before = pairing->sides[BEFORE], *now = pairing->sides[NOW];
    for (size_t i = 0; i < now->count; i++)
        *APPEND(pairs->items, pairs->count) =
            (struct group_pair){is_single(pairing, NOW, i) ? NULL : before->items[pairing->partners[NOW][i]],
                                now->items[i], .reason = pairing->reasons[i]};
    for (size_t i = 0; i < before->count; i++)
        if (is_single(pairing, BEFORE, i))
            *APPEND(pairs->items, pairs->count) = (struct group_pair){.before = before->items[i]};
}

bool pair_groups(const struct report *report, const struct report *baseline, const struct string_list *matches,
                 struct pairs *kernels, struct pairs *groups, struct problems *problems)
{
    enum grouping grouping = report->view->grouping;
    bool names_kernels = view_is_of_kernels(report->view);
    SCOPED(pairing) of_kernels = pairing_of(&baseline->kernels, &report->kernels);
    SCOPED(pairing) of_groups = pairing_of(&baseline->groups, &report->groups);
    if (!follow_matches(names_kernels ? &of_kernels : &of_groups, matches,
                        names_kernels ? view_find("kernel") : report->view, problems))
        return false;
    follow_clue(&of_kernels, &same_name);
    for (size_t i = 0; i < COUNT_OF(renaming_clues); i++)
        follow_clue(&of_kernels, &renaming_clues[i]);
    list_pairs(&of_kernels, kernels);
    if (!names_kernels)
        follow_clue(&of_groups, &same_name);
    else if (grouping != GROUP_BY_KERNEL)
        pair_parts(&of_groups, kernels, true);
    if (grouping == GROUP_BY_SHAPE)
        pair_parts(&of_groups, kernels, false);
    if (grouping == GROUP_BY_PROCESS)
        follow_clue(&of_groups, &same_rank);
    if (grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_GPU)
        follow_clue(&of_groups, &only_one);
    list_pairs(grouping == GROUP_BY_KERNEL ? &of_kernels : &of_groups, groups);
    return true;
}
