/* The page's groups. The JSON form spends tens of kilobytes on one; here a figure is a number in an array. */
#pragma once

#include "cli/views/views.h"

/* Wider than a terminal's, so that most template arguments stay. */
enum { PAGE_NAME_WIDTH = 72 };

/* The members "measures", "groups" and "comparison" of the open object, as page/groups.js reads them. `places` has the
 * names of the first kernels, in the order of their time. */
void show_page_groups(struct renderer *out, const struct presentation *presentation, const struct string_map *places);
