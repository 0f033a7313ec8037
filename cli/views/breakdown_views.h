/* Where the time went: the split of wall time, the copies, the calls and the ranges. */
#pragma once

#include "cli/analysis/report/summary.h"
#include "cli/render/render.h"

#include <math.h>

/* For people: the mean of all processes, as one of the report's first lines. */
void show_wall_line(struct renderer *out, const struct breakdown *breakdown);
/* For people too. Without `shows_all`, a few lines stand for many processes, and the longest calls for all. */
void show_wall_table(struct renderer *out, const struct breakdown *breakdown, bool shows_all);
void show_copies_and_calls(struct renderer *out, const struct breakdown *breakdown, bool shows_all);
void show_regions(struct renderer *out, const struct report *report, bool shows_all);

/* For a tree: members of the object that is open. No list gets more than `limit` items. */
void show_breakdown_members(struct renderer *out, const struct breakdown *breakdown, size_t limit);
void show_region_members(struct renderer *out, const struct region_total *region);

static inline long double cell_or_nan(struct cell cell)
{
    return cell.kind == CELL_EMPTY ? NAN : cell_value(&cell);
}

/* The key of a part of the wall time: "kernel_time". */
const char *wall_part_key(enum wall_part part);
