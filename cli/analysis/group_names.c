/* Names the groups of one list, each with no more than it takes to tell them apart. */
#include "cli/analysis/aggregate_inside.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

#include <inttypes.h>

struct differences {
    bool rank, pid, host, run, process;
};

static struct differences find_differences(struct group *const *groups, size_t count)
{
    struct differences in = {0};
    for (size_t i = 1; i < count; i++) {
        in.rank |= groups[i]->rank != groups[0]->rank;
        in.pid |= groups[i]->where.pid != groups[0]->where.pid;
        in.host |= groups[i]->where.host != groups[0]->where.host;
        in.process |= groups[i]->where.process != groups[0]->where.process;
        in.run |= groups[i]->where.run != groups[0]->where.run;
    }
    return in;
}

static void describe_shape(struct text *out, const struct shape *shape, bool with_device)
{
    if (shape->mixed)
        text_append(out, "other shapes");
    else if (shape->grid_size == 0)
        text_append(out, "any shape");
    else
        text_format(out, "%" PRIu64 "/%" PRIu64, shape->grid_size, shape->workgroup_size);
    if (with_device && shape->device)
        text_format(out, " on %s", device_name(shape->device));
}

static void describe_place(struct text *out, const struct group *group, enum grouping grouping, struct differences in)
{
    const struct whereabouts *where = &group->where;
    int64_t number = grouping == GROUP_BY_DISPATCH  ? where->dispatch
                     : grouping == GROUP_BY_GPU     ? where->gpu
                     : grouping == GROUP_BY_PROCESS ? where->pid
                                                    : group->rank;
    if (number >= 0)
        text_format(out, "%s%" PRId64, grouping == GROUP_BY_DISPATCH ? "#" : "", number);
    if (where->process && (in.process || grouping == GROUP_BY_PROCESS))
        text_format(out, "%s%s", out->length > 0 ? ", " : "", where->process);
    if (grouping != GROUP_BY_RANK && in.rank && group->rank >= 0)
        text_format(out, ", rank %" PRId64, group->rank);
    else if (grouping == GROUP_BY_DISPATCH && in.pid && where->pid >= 0)
        text_format(out, ", PID %" PRId64, where->pid);
    if (in.host && where->host && group->rank < 0)
        text_format(out, " on %s", where->host);
    if (in.run && where->run)
        text_format(out, ", run %s", where->run);
}

void give_names(const struct results_description *description, enum grouping grouping, struct group *const *groups,
                size_t count)
{
    struct differences in = find_differences(groups, count);
    SCOPED(string_map) taken = {0};
    for (size_t i = 0; i < count; i++) {
        struct group *group = groups[i];
        if (grouping == GROUP_BY_KERNEL)
            group->name = copy_string(group->kernel);
        if (group->name)
            continue;
        SCOPED(text) detail = {0};
        if (grouping == GROUP_BY_SHAPE)
            describe_shape(&detail, group->shapes[0], description->device_count > 1);
        else
            describe_place(&detail, group, grouping, in);
        /* Tables that were pasted together repeat their numbers, and two models of GPU can share a name. */
        OWNED char *key =
            format_string("%zu %s", group->kernel ? group->shapes[0]->kernel_index : 0, text_string(&detail));
        uint64_t times = ++string_map_insert(&taken, key, strlen(key), NULL)->number;
        if (times > 1)
            text_format(&detail, " (%" PRIu64 ")", times);
        group->detail = group->kernel ? copy_string(text_string(&detail)) : NULL;
        group->name =
            group->kernel ? format_string("%s [%s]", group->kernel, group->detail) : copy_string(text_string(&detail));
    }
}
