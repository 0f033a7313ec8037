#include "cli/analysis/report/regions.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

static struct region_total *find_or_add(struct regions *regions, const char *path, size_t length)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&regions->by_path, path, length, &is_new);
    if (is_new)
        *APPEND(regions->items, regions->count) = (struct region_total){.path = entry->key};
    return &regions->items[entry - regions->by_path.entries];
}

/* A range's name may hold a slash, which its row tells. Without one, the range was still open at the end. */
static size_t parent_length(const struct region_total *region)
{
    const char *slash = strrchr(region->path, '/');
    return region->ranges ? region->ranges->parent_length : slash ? (size_t)(slash - region->path) : 0;
}

static void add_group(struct regions *regions, const struct group *group)
{
    struct region_total *region = find_or_add(regions, group->name, strlen(group->name));
    region->group = group;
    for (;;) {
        region->inclusive_calls += group->calls;
        region->inclusive_kernel_ns += group->times.total_ns;
        size_t length = parent_length(region);
        if (length == 0)
            return;
        region = find_or_add(regions, group->name, length);
    }
}

void regions_init(struct regions *regions, const struct activities *activities, struct group *const *groups,
                  size_t group_count, bool has_kernel_times)
{
    SCOPED(activity_list) ranges = activities_of_kind(activities, RECORD_RANGE);
    *regions = (struct regions){0};
    for (size_t i = 0; i < ranges.count; i++)
        find_or_add(regions, ranges.items[i]->name, strlen(ranges.items[i]->name))->ranges = ranges.items[i];
    for (size_t i = 0; i < group_count && ranges.count > 0; i++)
        add_group(regions, groups[i]);
    for (size_t i = 0; i < regions->count && !has_kernel_times; i++)
        regions->items[i].inclusive_kernel_ns = NAN;
}

void regions_destroy(struct regions *regions)
{
    free(regions->items);
    string_map_destroy(&regions->by_path);
}

const struct region_total *regions_find(const struct regions *regions, const char *path)
{
    const struct string_map_entry *entry = string_map_find(&regions->by_path, path, strlen(path));
    return entry ? &regions->items[entry - regions->by_path.entries] : NULL;
}

double region_ranges(const struct region_total *region)
{
    return region->ranges ? (double)region->ranges->calls : NAN;
}

double region_time(const struct region_total *region)
{
    return region->ranges ? region->ranges->total_ns : NAN;
}
