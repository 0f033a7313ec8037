#include "counters/plan/packing.h"

#include <stdlib.h>

#include "common/memory.h"

/* How many wrong turns a search may take before it tries one pass more. A count, so that plans are reproducible. */
enum { WRONG_TURN_LIMIT = 3000 };

/* A number for each instance of one block. */
typedef int per_instance[INSTANCE_LIMIT];

/* What a set of counters asks of the chip. */
struct demand {
    per_instance *slots; /* by block */
    size_t accumulators;
};

static struct demand demand_create(const struct formula_set *set, const struct need *needs, size_t count)
{
    struct demand demand = {.slots = allocate(set->block_count + 1, sizeof *demand.slots)};
    for (size_t i = 0; i < count; i++) {
        const struct counter *counter = &set->counters[needs[i].counter];
        demand.accumulators += counter->level != NO_COUNTER && needs[i].instances;
        for (instance_set rest = needs[i].instances; rest; rest &= rest - 1)
            demand.slots[counter->block][instance_set_first(rest)]++;
    }
    return demand;
}

static size_t busiest(const per_instance slots)
{
    int most = 0;
    for (size_t i = 0; i < INSTANCE_LIMIT; i++)
        most = slots[i] > most ? slots[i] : most;
    return (size_t)most;
}

char *packing_explain_overflow(const struct formula_set *set, const struct needs *needs)
{
    if (needs->count < 2)
        return NULL;
    struct demand demand = demand_create(set, needs->items, needs->count);
    char *reason = NULL;
    for (size_t b = 0; !reason && b < set->block_count; b++)
        if (busiest(demand.slots[b]) > set->blocks[b].slots)
            reason = format_string("%zu %s counters, where a pass has %u", busiest(demand.slots[b]),
                                   set->blocks[b].name, set->blocks[b].slots);
    if (!reason && demand.accumulators > 1)
        reason = format_string("%zu accumulated LEVEL counters, where a pass has 1", demand.accumulators);
    free(demand.slots);
    return reason;
}

struct bin {
    instance_set *held; /* by counter: its instances */
    per_instance *used; /* by block */
    int accumulators;
    size_t group_count;
};

struct search {
    const struct formula_set *set;
    struct counter_group **order; /* those of several counters first, the largest of them first */
    size_t group_count;
    struct bin *bins;
    size_t bin_count;
    per_instance *copies; /* by counter: in how many bins */
    per_instance *spare;  /* by block: the slots that second copies may take before some counter finds none */
    size_t wrong_turns;
    bool is_exhaustive;
};

/* Puts instances of a counter into a bin, or with a `step` of -1 takes them out. Returns whether all limits hold. */
static bool change(struct search *search, struct bin *bin, int index, instance_set instances, int step)
{
    const struct counter *counter = &search->set->counters[index];
    bool fits = true;
    bin->held[index] ^= instances;
    if (counter->level != NO_COUNTER && instances)
        bin->accumulators += step;
    for (instance_set rest = instances; rest; rest &= rest - 1) {
        int instance = instance_set_first(rest);
        int *copies = &search->copies[index][instance];
        if (*copies > (step < 0))
            search->spare[counter->block][instance] -= step;
        *copies += step;
        bin->used[counter->block][instance] += step;
        fits &= bin->used[counter->block][instance] <= (int)search->set->blocks[counter->block].slots &&
                search->spare[counter->block][instance] >= 0;
    }
    return fits && bin->accumulators <= 1;
}

static void take_out(struct search *search, const struct counter_group *group, const instance_set *added)
{
    struct bin *bin = &search->bins[group->pass];
    for (size_t i = 0; i < group->needs.count; i++)
        change(search, bin, group->needs.items[i].counter, added[i], -1);
    bin->group_count--;
}

/* Notes in `added` what was new to the bin. Changes nothing if the group does not fit. */
static bool put_in(struct search *search, struct counter_group *group, size_t pass, instance_set *added)
{
    struct bin *bin = &search->bins[pass];
    bool fits = true;
    for (size_t i = 0; i < group->needs.count; i++) {
        const struct need *need = &group->needs.items[i];
        added[i] = need->instances & ~bin->held[need->counter];
        fits &= change(search, bin, need->counter, added[i], 1);
    }
    bin->group_count++;
    group->pass = pass;
    if (!fits)
        take_out(search, group, added);
    return fits;
}

static size_t count_new(const struct bin *bin, const struct counter_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->needs.count; i++)
        count += (group->needs.items[i].instances & ~bin->held[group->needs.items[i].counter]) != 0;
    return count;
}

static bool place_single(struct search *search, struct counter_group *group, instance_set *added)
{
    for (size_t new_counters = 0; new_counters <= 1; new_counters++)
        for (size_t pass = 0; pass < search->bin_count; pass++)
            if (count_new(&search->bins[pass], group) == new_counters && put_in(search, group, pass, added))
                return true;
    return false;
}

/* Single counters need no search, since `spare` has kept a slot for each. They can only fail where a counter needs
 * several instances whose free slots lie in different passes. */
static bool place_singles(struct search *search, size_t first)
{
    OWNED instance_set *added = allocate(search->group_count + 1, sizeof *added);
    size_t next = first;
    while (next < search->group_count && place_single(search, search->order[next], &added[next]))
        next++;
    bool is_done = next == search->group_count;
    search->is_exhaustive &= is_done;
    while (!is_done && next-- > first)
        take_out(search, search->order[next], &added[next]);
    return is_done;
}

static bool place_from(struct search *search, size_t next);

/* Tries the passes to which the group adds just that many counters. Empty passes are alike, so it tries one. */
static bool place_adding(struct search *search, size_t next, size_t new_counters, instance_set *added)
{
    struct counter_group *group = search->order[next];
    for (size_t pass = 0; pass < search->bin_count && search->wrong_turns < WRONG_TURN_LIMIT; pass++) {
        bool was_empty = search->bins[pass].group_count == 0;
        if (count_new(&search->bins[pass], group) == new_counters && put_in(search, group, pass, added)) {
            if (place_from(search, next + 1))
                return true;
            take_out(search, group, added);
            search->wrong_turns++;
        }
        if (was_empty)
            break;
    }
    return false;
}

static bool place_from(struct search *search, size_t next)
{
    /* A group that some pass holds already can do no better than to join it. */
    for (; next < search->group_count && search->order[next]->needs.count > 1; next++) {
        struct counter_group *group = search->order[next];
        group->pass = 0;
        while (group->pass < search->bin_count && count_new(&search->bins[group->pass], group) > 0)
            group->pass++;
        if (group->pass == search->bin_count)
            break;
    }
    if (next == search->group_count || search->order[next]->needs.count <= 1)
        return place_singles(search, next);

    size_t size = search->order[next]->needs.count;
    OWNED instance_set *added = allocate(size, sizeof *added);
    for (size_t new_counters = 1; new_counters <= size; new_counters++)
        if (place_adding(search, next, new_counters, added))
            return true;
    return false;
}

static bool try_passes(struct search *search, const struct demand *demand, size_t pass_count)
{
    const struct formula_set *set = search->set;
    search->bin_count = pass_count;
    search->bins = allocate(pass_count, sizeof *search->bins);
    for (size_t i = 0; i < pass_count; i++) {
        search->bins[i].held = allocate(set->counter_count + 1, sizeof *search->bins[i].held);
        search->bins[i].used = allocate(set->block_count + 1, sizeof *search->bins[i].used);
    }
    for (size_t b = 0; b < set->block_count; b++)
        for (size_t i = 0; i < INSTANCE_LIMIT; i++)
            search->spare[b][i] = (int)(pass_count * set->blocks[b].slots) - demand->slots[b][i];
    search->wrong_turns = 0;

    bool is_done = place_from(search, 0);
    search->is_exhaustive &= is_done || search->wrong_turns < WRONG_TURN_LIMIT;
    for (size_t i = 0; i < pass_count; i++) {
        free(search->bins[i].held);
        free(search->bins[i].used);
    }
    free(search->bins);
    return is_done;
}

static size_t weigh(const struct counter_group *group)
{
    if (group->needs.count == 1)
        return instance_set_count(group->needs.items[0].instances);
    return group->needs.count * INSTANCE_LIMIT;
}

static int compare_groups(const void *left, const void *right)
{
    const struct counter_group *a = *(struct counter_group *const *)left;
    const struct counter_group *b = *(struct counter_group *const *)right;
    if (weigh(a) != weigh(b))
        return weigh(a) > weigh(b) ? -1 : 1;
    return (a > b) - (a < b);
}

static struct demand demand_of_all(const struct formula_set *set, const struct counter_group *groups, size_t count)
{
    OWNED struct need *all = allocate(set->counter_count + 1, sizeof *all);
    for (size_t g = 0; g < count; g++) {
        for (size_t i = 0; i < groups[g].needs.count; i++) {
            const struct need *need = &groups[g].needs.items[i];
            all[need->counter].counter = need->counter;
            all[need->counter].instances |= need->instances;
        }
    }
    return demand_create(set, all, set->counter_count);
}

size_t packing_assign(const struct formula_set *set, struct counter_group *groups, size_t count, bool *is_fewest)
{
    struct demand demand = demand_of_all(set, groups, count);
    size_t pass_count = demand.accumulators > 0 ? demand.accumulators : 1;
    for (size_t b = 0; b < set->block_count; b++) {
        size_t least = (busiest(demand.slots[b]) + set->blocks[b].slots - 1) / set->blocks[b].slots;
        pass_count = least > pass_count ? least : pass_count;
    }

    struct search search = {
        .set = set,
        .order = allocate(count + 1, sizeof(struct counter_group *)),
        .group_count = count,
        .copies = allocate(set->counter_count + 1, sizeof *search.copies),
        .spare = allocate(set->block_count + 1, sizeof *search.spare),
    };
    for (size_t i = 0; i < count; i++)
        search.order[i] = &groups[i];
    qsort(search.order, count, sizeof(struct counter_group *), compare_groups);

    /* If one pass fewer is proven impossible, so is every smaller number. */
    *is_fewest = true;
    for (search.is_exhaustive = true; !try_passes(&search, &demand, pass_count); search.is_exhaustive = true) {
        *is_fewest = search.is_exhaustive;
        pass_count++;
    }
    free(search.spare);
    free(search.copies);
    free(search.order);
    free(demand.slots);

    size_t used = 1;
    for (size_t i = 0; i < count; i++)
        used = groups[i].pass >= used ? groups[i].pass + 1 : used;
    return used;
}
