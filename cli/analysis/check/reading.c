#include "cli/analysis/check/reading.h"

#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>

struct aggregate *check_aggregate_create(const struct results *results)
{
    /* More than a report's, since shapes that are taken together cannot be judged. */
    const struct aggregate_options options = {.grouping = GROUP_BY_SHAPE,
                                              .medians = true,
                                              .clean_times = true,
                                              .memory_budget = (size_t)8 * AGGREGATE_MEMORY_BUDGET};
    return aggregate_create(results, &options);
}

static bool lost_detail(const struct shape *shape, size_t counter_count)
{
    for (size_t i = 0; i < counter_count; i++)
        if (shape->distributions[i].is_coarse)
            return true;
    return shape->mixed || shape->times.distribution.is_coarse;
}

void check_find_gaps(const struct results *results, struct group *const *groups, size_t group_count,
                     struct string_list *gaps)
{
    const struct results_description *description = results_describe(results);
    for (size_t i = 0; i < description->missing.count; i++) {
        char *gap = gap_describe(&description->missing.items[i]);
        string_list_take(gaps, format_string("%s is partial: %s", description->path, gap));
        free(gap);
    }
    if (group_count == 0)
        string_list_take(gaps, format_string("%s has no dispatch%s", description->path,
                                             description->rows_read > 0 ? " that the selection takes" : "es"));
    bool has_clean_row = false, has_lost_detail = false;
    for (size_t i = 0; i < group_count; i++) {
        const struct shape *shape = groups[i]->shapes[0];
        has_clean_row |= shape->polluted < shape->rows;
        has_lost_detail |= lost_detail(shape, description->counter_count);
    }
    if (group_count > 0 && !has_clean_row)
        string_list_take(gaps, format_string("%s has only dispatches that are flagged " POLLUTING_FLAGS
                                             ", whose counts may hold other work; run it with the GPU to itself",
                                             description->path));
    if (has_lost_detail)
        string_list_take(gaps, format_string("%s has too many launch shapes to keep apart; select fewer with --kernels",
                                             description->path));
}

char *describe_pollution(uint64_t dispatches)
{
    return format_string("%" PRIu64 " dispatch%s left out, being flagged " POLLUTING_FLAGS, dispatches,
                         dispatches == 1 ? " is" : "es are");
}

char *describe_devices(const struct device *devices, size_t count)
{
    struct text text = {0};
    for (size_t i = 0; i < count; i++) {
        text_format(&text, "%s%s%s%s", i == 0 ? " on " : " and ", devices[i].product, *devices[i].product ? ", " : "",
                    devices[i].arch);
    }
    return text_release(&text);
}
