#include "cli/results/runs/owner_totals.h"

#include "cli/results/runs/folder.h"
#include "common/memory.h"

#include <string.h>

double totals_value(struct cell cell)
{
    return cell.kind == CELL_EMPTY ? 0 : (double)cell_value(&cell);
}

bool owner_totals_are_read(const struct owner_totals *totals)
{
    return totals->longest->totals.seconds.kind != CELL_EMPTY;
}

static void add_process(struct owner_totals *owner, const struct process *process)
{
    const struct process_totals *totals = &process->totals;
    if (!owner->longest || !owner_totals_are_read(owner) ||
        totals_value(totals->seconds) > totals_value(owner->longest->totals.seconds))
        owner->longest = process;
    owner->unread += totals->seconds.kind == CELL_EMPTY;
    for (size_t i = 0; i < totals->event_count; i++) {
        const struct named_count *event = &totals->events[i];
        if (event->count.kind != CELL_COUNT)
            continue;
        uint64_t *sum = &string_map_insert(&owner->counts, event->name, strlen(event->name), NULL)->number;
        *sum += event->count.count <= UINT64_MAX - *sum ? event->count.count : 0;
    }
}

struct gathered_totals totals_gather(const struct process *processes, size_t count, enum totals_owner owner,
                                     const struct number_set *ranks)
{
    struct gathered_totals gathered = {.items = allocate(count, sizeof *gathered.items)};
    SCOPED(string_map) places = {0};
    bool has_ranks = processes_have_ranks(processes, count);
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &processes[i];
        if (!(owner == TOTALS_OF_HOSTS ? process->totals.has_energy : process->totals.is_planned) ||
            (process->rank != NOT_GIVEN) != has_ranks ||
            (ranks && !number_set_contains(ranks, has_ranks ? process->rank : 0)))
            continue;
        int64_t key[] = {(int64_t)process->run, process->replay_pass,
                         owner == TOTALS_OF_HOSTS ? (intptr_t)process->host : process->rank};
        const struct string_map_entry *place = string_map_insert(&places, key, sizeof key, NULL);
        add_process(&gathered.items[place - places.entries], process);
    }
    gathered.count = places.count;
    return gathered;
}

void gathered_totals_destroy(struct gathered_totals *gathered)
{
    for (size_t i = 0; i < gathered->count; i++)
        string_map_destroy(&gathered->items[i].counts);
    free(gathered->items);
}
