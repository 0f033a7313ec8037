#include "counters/plan/whole_pass.h"

#include <string.h>

#include "common/memory.h"
#include "counters/plan/packing.h"

bool *counters_find_repeating(const struct formula_set *set)
{
    bool *must_repeat = allocate(set->counter_count + 1, sizeof *must_repeat);
    for (size_t i = 0; i < set->counter_count; i++)
        must_repeat[i] = catalog_repeatability(set->catalog, set->counters[i].name) == REPEATS_EXACTLY;
    return must_repeat;
}

/* A block with one instance costs few samples. Instructions tell more than waves, which follow from the grid. */
static int choose_witness(const struct plan *plan)
{
    const struct formula_set *set = &plan->set;
    int witness = NO_COUNTER;
    for (size_t i = 0; i < set->counter_count; i++) {
        if (!plan->must_repeat[i] || set->blocks[set->counters[i].block].instances != 1)
            continue;
        if (witness == NO_COUNTER || strcmp(set->counters[i].name, "SQ_INSTS_VALU") == 0)
            witness = (int)i;
    }
    return witness;
}

void pass_add_witness(struct pass *pass)
{
    const struct formula_set *set = &pass->plan->set;
    int witness = choose_witness(pass->plan);
    if (witness == NO_COUNTER)
        return;
    OWNED struct need *items = allocate(set->counter_count, sizeof *items);
    struct needs needs = {.items = items};
    for (int i = 0; i < (int)set->counter_count; i++) {
        if (i == witness || pass->places[i].instances)
            items[needs.count++] = (struct need){i, i == witness ? 1 : pass->places[i].instances};
    }
    OWNED char *overflow = packing_explain_overflow(set, &needs);
    if (!overflow)
        pass->places[witness].instances = 1;
}

static bool is_accumulator(const struct pass *pass, const struct pass_column *column)
{
    return pass->level_counter && strcmp(column->name, FINE_ACCUMULATOR) == 0;
}

static void add_columns(struct plan *plan, struct pass *whole, bool has_several_levels)
{
    OWNED size_t *next = allocate(plan->pass_count, sizeof *next);
    for (size_t position = 0; position < plan->column_count; position++) {
        size_t before = whole->column_count;
        for (size_t i = 0; i < plan->pass_count; i++) {
            const struct pass *pass = &plan->passes[i];
            for (; next[i] < pass->column_count && pass->columns[next[i]].position == position; next[i]++) {
                struct pass_column column = pass->columns[next[i]];
                column.places = &whole->places[i * plan->set.counter_count];
                if (has_several_levels && is_accumulator(pass, &column)) {
                    OWNED char *name = format_string(ACCUMULATOR_PREFIX "%s", pass->level_counter);
                    string_list_add(&plan->strings, name);
                    column.name = plan->strings.items[plan->strings.count - 1];
                } else if (whole->column_count > before) {
                    continue;
                }
                *APPEND(whole->columns, whole->column_count) = column;
            }
        }
    }
}

struct pass *whole_pass_create(struct plan *plan)
{
    size_t counter_count = plan->set.counter_count, levels = 0;
    struct pass *whole = allocate(1, sizeof *whole);
    whole->plan = plan;
    whole->places = allocate(plan->pass_count * counter_count + 1, sizeof *whole->places);
    for (size_t i = 0; i < plan->pass_count; i++) {
        const struct pass *pass = &plan->passes[i];
        for (size_t counter = 0; counter < counter_count; counter++)
            whole->places[i * counter_count + counter] = (struct counter_place){
                whole->event_count + pass->places[counter].first_event, pass->places[counter].instances};
        for (size_t event = 0; event < pass->event_count; event++)
            *APPEND(whole->events, whole->event_count) = pass->events[event];
        if (pass->level_counter)
            whole->level_counter = levels++ == 0 ? pass->level_counter : NULL;
    }
    add_columns(plan, whole, levels > 1);
    return whole;
}

static uint64_t total_at(const struct counter_place *place, const uint64_t *samples, const uint32_t *first_sample)
{
    uint64_t total = 0;
    uint32_t end = first_sample[place->first_event + instance_set_count(place->instances)];
    for (uint32_t i = first_sample[place->first_event]; i < end; i++)
        total += samples[i];
    return total;
}

bool whole_pass_agrees(const struct pass *whole, const uint64_t *samples, const uint32_t *first_sample)
{
    const struct plan *plan = whole->plan;
    const struct formula_set *set = &plan->set;
    for (size_t counter = 0; counter < set->counter_count; counter++) {
        const struct counter_place *first = NULL;
        for (size_t i = 0; plan->must_repeat[counter] && i < plan->pass_count; i++) {
            const struct counter_place *place = &whole->places[i * set->counter_count + counter];
            /* Only the total repeats: work may fall on other instances. */
            if (instance_set_count(place->instances) != set->blocks[set->counters[counter].block].instances)
                continue;
            if (first && total_at(first, samples, first_sample) != total_at(place, samples, first_sample))
                return false;
            first = place;
        }
    }
    return true;
}
