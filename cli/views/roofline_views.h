/* What is shown of the roofline. docs/roofline.md describes it. */
#pragma once

#include "cli/analysis/report/roofline.h"
#include "cli/render/render.h"

/* For a tree: the member "roofs" of the report, and the member "roofline" of a group, which is left out if the group
 * has no rate. */
void show_roofs_member(struct renderer *out, const struct roofline *roofline);
void show_roofline_member(struct renderer *out, const struct roofline *roofline, const struct group *group);

/* For people: the roofs, and the places of these groups, each under its name in `names`. */
void show_roofline_section(struct renderer *out, const struct roofline *roofline, struct group *const *groups,
                           const struct string_list *names);
