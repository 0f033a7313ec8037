#include "cli/analysis/wall/sweep.h"

#include "common/memory.h"

struct last_launch {
    bool is_awaited, is_needed; /* a copy or a message came after it, which may need its results */
    double idle_before;
};

/* What the host is in just now, or NULL. Brings `*next` forward to where that ends. */
static struct activity *innermost(struct wall_sweep *sweep, enum record_kind kind, uint64_t *next)
{
    struct open_intervals *open = &sweep->open[kind];
    while (open->count > 0 && open->items[open->count - 1].end_ns <= sweep->now)
        open->count--;
    if (open->count == 0)
        return NULL;
    const struct interval *last = &open->items[open->count - 1];
    *next = last->end_ns < *next ? last->end_ns : *next;
    return &sweep->activities->items[last->name];
}

static bool is_under_way(const struct wall_sweep *sweep, unsigned role, uint64_t *next)
{
    if (sweep->until[role] <= sweep->now)
        return false;
    *next = sweep->until[role] < *next ? sweep->until[role] : *next;
    return true;
}

/* Counting also works inside of the calls that launch, and makes those that wait last longer. */
static bool is_slowed(const struct wall_sweep *sweep, const struct activity *call)
{
    return sweep->is_counted && call && (call->sort == SORT_LAUNCH || call->sort == SORT_SYNCHRONISE);
}

/* Moves on to `next`, or to where something ends before that. */
static void step(struct wall_sweep *sweep, uint64_t next)
{
    struct wall_split *split = sweep->split;
    bool has_kernel = is_under_way(sweep, RECORD_KERNEL, &next), has_copy = is_under_way(sweep, RECORD_COPY, &next);
    struct activity *mpi = innermost(sweep, RECORD_MPI_CALL, &next), *call = innermost(sweep, RECORD_HOST_CALL, &next);
    struct activity *range = innermost(sweep, RECORD_RANGE, &next), *host = mpi ? mpi : call ? call : range;
    bool is_counting = is_under_way(sweep, ROLE_COUNTING, &next) || is_slowed(sweep, call) ||
                       (call && is_under_way(sweep, ROLE_READING, &next));
    bool is_copying = has_copy || (!is_counting && is_under_way(sweep, ROLE_HOST_COPY, &next));
    enum wall_part part = has_kernel    ? WALL_KERNELS
                          : is_copying  ? WALL_COPIES
                          : is_counting ? WALL_COUNTING
                          : mpi         ? WALL_MPI
                                        : WALL_IDLE;
    double length = (double)(next - sweep->now);
    sweep->now = next;
    split->parts[part] += length;
    split->wall += length;
    split->hidden_copies += has_copy && has_kernel ? length : 0;
    split->hidden_mpi += mpi && part < WALL_COUNTING ? length : 0;
    split->waiting += mpi && part == WALL_MPI && mpi->sort != SORT_OTHER ? length : 0;
    if (part < WALL_COUNTING) {
        split->working += length;
        *(sweep->has_worked ? &split->working : &split->starting) += sweep->unworked;
        sweep->has_worked = true;
        sweep->unworked = 0;
    } else if (part > WALL_COUNTING) {
        sweep->unworked += length;
        split->starting_runtime += call && !sweep->has_worked ? length : 0;
        *(host ? &host->idle_ns : &split->own_code) += length;
    }
}

/* The part of it that no earlier one of that key has covered. */
static double fresh_time(struct string_map *ends, uint64_t key, const struct interval *interval)
{
    uint64_t *end = &string_map_insert(ends, &key, sizeof key, NULL)->number;
    uint64_t start = interval->start_ns > *end ? interval->start_ns : *end;
    *end = interval->end_ns > *end ? interval->end_ns : *end;
    return (double)(*end - start);
}

/* The range or call that began last speaks for the host, but not a call that another one makes. */
static void enter(struct open_intervals *open, const struct interval *interval)
{
    while (open->count > 0) {
        const struct interval *last = &open->items[open->count - 1];
        if (interval->role != RECORD_RANGE && last->place == interval->place && last->end_ns >= interval->end_ns)
            return;
        if (last->end_ns > interval->end_ns)
            break;
        open->count--;
    }
    if (open->count == open->capacity)
        open->items = reallocate(open->items, open->capacity = 2 * open->capacity + 1, sizeof *open->items);
    open->items[open->count++] = *interval;
}

static void follow_launches(struct wall_sweep *sweep, const struct interval *call)
{
    struct wall_split *split = sweep->split;
    enum call_sort sort = sweep->activities->items[call->name].sort;
    struct string_map_entry *entry = string_map_insert(&sweep->threads, &call->place, sizeof call->place, NULL);
    struct last_launch *last = entry->pointer;
    if (sort != SORT_LAUNCH && last) {
        last->is_awaited |= sort == SORT_SYNCHRONISE;
        last->is_needed |= sort == SORT_COPY || sort == SORT_POINT_TO_POINT || sort == SORT_COLLECTIVE;
    }
    if (sort != SORT_LAUNCH)
        return;
    double idle = split->parts[WALL_IDLE] + split->parts[WALL_COUNTING];
    if (!last)
        last = entry->pointer = allocate(1, sizeof *last);
    if (last->is_awaited && !last->is_needed) {
        split->synchronised++;
        split->synchronised_idle += idle - last->idle_before;
    }
    split->launches++;
    *last = (struct last_launch){.idle_before = idle};
}

void sweep_add(struct wall_sweep *sweep, const struct interval *interval)
{
    unsigned role = interval->role;
    if (!sweep->has_begun && sweep->born_ns == 0)
        sweep->now = interval->start_ns;
    else if (sweep->now < sweep->born_ns)
        sweep->now = sweep->born_ns;
    while (sweep->now < interval->start_ns)
        step(sweep, interval->start_ns);
    if (role < ROLE_COUNTING) {
        sweep->split->rowless += sweep->has_begun ? 0 : sweep->unworked;
        sweep->has_begun = true;
        sweep->end = interval->end_ns > sweep->end ? interval->end_ns : sweep->end;
    }
    sweep->until[role] = interval->end_ns > sweep->until[role] ? interval->end_ns : sweep->until[role];
    if (role == RECORD_KERNEL)
        sweep->split->gpu_kernels += fresh_time(&sweep->gpus, interval->place, interval);
    if (role == RECORD_RANGE)
        sweep->activities->items[interval->name].total_ns +=
            fresh_time(&sweep->ranges, (uint64_t)interval->name * UINT32_MAX + interval->place, interval);
    if (role == RECORD_HOST_CALL || role == RECORD_MPI_CALL)
        follow_launches(sweep, interval);
    if (role == RECORD_HOST_CALL || role == RECORD_MPI_CALL || role == RECORD_RANGE)
        enter(&sweep->open[role], interval);
}

void sweep_finish(struct wall_sweep *sweep)
{
    struct wall_split *split = sweep->split;
    while (sweep->now < sweep->end)
        step(sweep, sweep->end);
    double until_last_row = sweep->unworked;
    while (sweep->now < sweep->ended_ns)
        step(sweep, sweep->ended_ns);
    split->rowless += sweep->unworked - until_last_row;
    split->ending = sweep->has_worked ? sweep->unworked : 0;
    split->gpus = (double)sweep->gpus.count;
    split->gpu_wall = split->gpus * split->wall;
    for (size_t i = 0; i < sweep->threads.count; i++) {
        OWNED struct last_launch *last = sweep->threads.entries[i].pointer;
        split->synchronised += last && last->is_awaited && !last->is_needed;
    }
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        free(sweep->open[kind].items);
    string_map_destroy(&sweep->gpus);
    string_map_destroy(&sweep->ranges);
    string_map_destroy(&sweep->threads);
}
