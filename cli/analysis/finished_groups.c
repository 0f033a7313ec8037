/* After the last dispatch: the groups get their sums, names and order. */
#include "cli/analysis/aggregate_inside.h"
#include "common/memory.h"

#include <inttypes.h>

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->times.total_ns != b->times.total_ns)
        return a->times.total_ns > b->times.total_ns ? -1 : 1;
    if (a->calls != b->calls)
        return a->calls > b->calls ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    uint64_t grid_a = a->shapes[0]->grid_size, grid_b = b->shapes[0]->grid_size;
    return order ? order : (grid_a > grid_b) - (grid_a < grid_b);
}

static void sort_groups(struct group **groups, size_t count)
{
    if (count > 1)
        qsort(groups, count, sizeof *groups, compare_groups);
}

static void sum_shapes(struct group *group)
{
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct shape *shape = group->shapes[i];
        group->calls += shape->calls;
        group->flagged += shape->flagged;
        group->polluted += shape->polluted;
        times_add(&group->times, shape->times.count, shape->times.total_ns, shape->times.squared_deviations);
        if (group->shape_count == 1)
            group->times.distribution = shape->times.distribution;
        else
            distribution_include(&group->times.distribution, &shape->times.distribution);
    }
}

/* Counter passes may have seen launches that the trace, which gives the calls, did not. */
static void drop_what_was_never_called(struct aggregate *aggregate)
{
    size_t groups = 0;
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *group = aggregate->groups[i];
        size_t shapes = 0;
        for (size_t j = 0; j < group->shape_count; j++) {
            if (group->shapes[j]->calls > 0)
                group->shapes[shapes++] = group->shapes[j];
            else
                shape_destroy(aggregate, group->shapes[j]);
        }
        group->shape_count = shapes;
        if (shapes > 0)
            aggregate->groups[groups++] = group;
        else
            group_destroy(aggregate, group);
    }
    aggregate->group_count = groups;
}

static void note_limits(const struct aggregate *aggregate, struct problems *problems)
{
    if (aggregate->dropped_dispatches > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s has %" PRIu64 " dispatches, and only the longest %zu are listed; select others with "
                     "--kernels or --dispatches, or get every row with pmctap export",
                     aggregate->description->path, aggregate->dropped_dispatches + aggregate->group_count,
                     aggregate->group_count);
    if (aggregate->unmatched_rows > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s has %" PRIu64 " rows of counters from other runs that belong to no listed dispatch; "
                     "--by shape uses them",
                     aggregate->description->path, aggregate->unmatched_rows);
    if (aggregate->mixed_calls > 0)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "%s has more launch shapes than are kept apart, so %" PRIu64 " dispatches of the later ones are "
            "taken together, and the figures that need them apart are left out; select fewer with --kernels or --ranks",
            aggregate->description->path, aggregate->mixed_calls);
}

struct group *const *aggregate_finish(struct aggregate *aggregate, size_t *group_count, struct problems *problems)
{
    drop_what_was_never_called(aggregate);
    for (size_t i = 0; i < aggregate->group_count; i++) {
        for (size_t j = 0; j < aggregate->groups[i]->shape_count; j++)
            shape_weigh_draws(aggregate, aggregate->groups[i]->shapes[j]);
        sum_shapes(aggregate->groups[i]);
    }
    give_names(aggregate->description, aggregate->options.grouping, aggregate->groups, aggregate->group_count);
    find_unlike_work(aggregate->description, aggregate->groups, aggregate->group_count);
    sort_groups(aggregate->groups, aggregate->group_count);
    note_limits(aggregate, problems);
    *group_count = aggregate->group_count;
    return aggregate->groups;
}

struct group *const *aggregate_split(struct aggregate *aggregate, size_t *part_count)
{
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *whole = aggregate->groups[i];
        whole->parts = allocate(whole->shape_count, sizeof *whole->parts);
        for (size_t j = 0; j < whole->shape_count; j++) {
            struct group *part = whole->parts[j] = allocate(1, sizeof *part);
            *part = (struct group){.kernel = whole->shapes[j]->kernel,
                                   .rank = whole->rank,
                                   .where = whole->where,
                                   .shapes = &whole->shapes[j],
                                   .shape_count = 1,
                                   .whole = whole};
            sum_shapes(*APPEND(aggregate->parts, aggregate->part_count) = part);
        }
        give_names(aggregate->description, GROUP_BY_SHAPE, whole->parts, whole->shape_count);
        sort_groups(whole->parts, whole->shape_count);
    }
    sort_groups(aggregate->parts, aggregate->part_count);
    *part_count = aggregate->part_count;
    return aggregate->parts;
}
