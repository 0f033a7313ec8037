#include "cli/formats/lanes.h"

#include "common/memory.h"

#include <string.h>

/* These bound the time and the memory. Past them a slice may get a further lane that it did not need. */
enum { TRIED_LANES = 64, EDGE_LIMIT = 1 << 18 };

/* The start or the end of a slice. */
struct slice_edge {
    uint64_t time, other_end;
};

struct slice_lane {
    uint64_t floor;           /* before this it is taken, or forgotten */
    struct slice_edge *edges; /* in the order of time */
    size_t count;
};

static size_t first_edge_from(const struct slice_lane *lane, uint64_t time)
{
    size_t low = 0, high = lane->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (lane->edges[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A viewer takes events of the same time in the file's order. So of two slices that start together the outer must come
 * first, and one that starts as another ends must come second. */
static bool collides(struct slice_edge edge, uint64_t start, uint64_t end)
{
    if (edge.time == start)
        return edge.other_end > start && edge.other_end < end;
    if (edge.time == end)
        return edge.other_end > end;
    return edge.other_end < start || edge.other_end > end;
}

static bool fits(const struct slice_lane *lane, uint64_t start, uint64_t end)
{
    if (start < lane->floor)
        return false;
    for (size_t i = first_edge_from(lane, start); i < lane->count && lane->edges[i].time <= end; i++)
        if (collides(lane->edges[i], start, end))
            return false;
    return true;
}

static void add_edge(struct slice_lane *lane, struct slice_edge edge)
{
    if (lane->count == EDGE_LIMIT) {
        lane->count /= 2;
        lane->floor = lane->edges[lane->count - 1].time + 1;
        memcpy(lane->edges, &lane->edges[lane->count], lane->count * sizeof edge);
    }
    size_t at = first_edge_from(lane, edge.time);
    (void)APPEND(lane->edges, lane->count);
    memmove(&lane->edges[at + 1], &lane->edges[at], (lane->count - 1 - at) * sizeof edge);
    lane->edges[at] = edge;
}

size_t lanes_place(struct slice_lanes *lanes, uint64_t start, uint64_t end, bool may_nest)
{
    size_t at = 0;
    while (at < lanes->count && !fits(&lanes->items[at], start, end))
        at = at + 1 == TRIED_LANES && lanes->count > TRIED_LANES ? lanes->count - 1 : at + 1;
    struct slice_lane *lane = at < lanes->count ? &lanes->items[at] : APPEND(lanes->items, lanes->count);
    if (may_nest) {
        add_edge(lane, (struct slice_edge){start, end});
        add_edge(lane, (struct slice_edge){end, start});
    } else {
        lane->floor = end;
    }
    return at;
}

void lanes_destroy(struct slice_lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        free(lanes->items[i].edges);
    free(lanes->items);
}
