/* An aggregate by dispatch, which keeps the longest once it is full. */
#include "cli/analysis/aggregate_inside.h"
#include "common/memory.h"

static double dispatch_time(const struct group *group)
{
    return group->shapes[0]->times.total_ns;
}

/* Puts `group` at `place` in the heap, or as far below as it belongs. */
static void sink(struct group **heap, size_t count, size_t place, struct group *group)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && dispatch_time(heap[child + 1]) < dispatch_time(heap[child]);
        if (dispatch_time(heap[child]) >= dispatch_time(group))
            break;
        heap[place] = heap[child];
    }
    heap[place] = group;
}

/* Another pass has another PID, and may have had another GPU. */
static struct string_map_entry *dispatch_entry(struct aggregate *aggregate, const struct group *group, bool adds)
{
    struct group_identity key = {
        group->kernel, group->rank, {.dispatch = group->where.dispatch, .process = group->where.process}};
    return adds ? string_map_insert(&aggregate->groups_by_key, &key, sizeof key, NULL)
                : string_map_find(&aggregate->groups_by_key, &key, sizeof key);
}

static struct shape *find_earlier_dispatch(struct aggregate *aggregate, const struct record *dispatch)
{
    if (aggregate->groups_by_key.count == 0)
        for (size_t i = 0; i < aggregate->group_count; i++)
            dispatch_entry(aggregate, aggregate->groups[i], true)->pointer = aggregate->groups[i]->shapes[0];
    struct group_identity own = group_identify(aggregate, dispatch);
    const struct string_map_entry *entry =
        dispatch_entry(aggregate, &(struct group){.kernel = own.kernel, .rank = own.rank, .where = own.where}, false);
    struct shape *shape = entry ? entry->pointer : NULL;
    if (shape && shape->grid_size == dispatch->numbers[FIELD_GRID_SIZE].count)
        return shape;
    aggregate->unmatched_rows++;
    return NULL;
}

/* NULL if there is no room, and all that are kept took longer. */
static struct shape *add_dispatch(struct aggregate *aggregate, const struct record *dispatch)
{
    struct group **heap = aggregate->groups;
    size_t count = aggregate->group_count;
    bool is_full = count >= DISPATCH_LIMIT || aggregate->bytes > aggregate->options.memory_budget;
    if (is_full && aggregate->dropped_dispatches++ == 0)
        for (size_t i = count / 2; i-- > 0;)
            sink(heap, count, i, heap[i]);
    if (is_full && !(dispatch->has_duration && dispatch->duration_ns > dispatch_time(heap[0])))
        return NULL;
    string_map_destroy(&aggregate->groups_by_key);
    struct group *group = group_create(aggregate, dispatch);
    struct shape *shape = *APPEND(group->shapes, group->shape_count) = shape_create(aggregate, dispatch);
    if (is_full) {
        group_destroy(aggregate, heap[0]);
        shape->times.total_ns = dispatch->duration_ns;
        sink(heap, count, 0, group);
        shape->times.total_ns = 0;
    } else {
        *APPEND(aggregate->groups, aggregate->group_count) = group;
    }
    return shape;
}

struct shape *aggregate_find_dispatch(struct aggregate *aggregate, const struct record *dispatch)
{
    return dispatch->is_later_pass ? find_earlier_dispatch(aggregate, dispatch) : add_dispatch(aggregate, dispatch);
}
