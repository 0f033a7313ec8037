/* What --section shows: all the figures of a section, with their peaks and what they mean. */
#pragma once

#include "cli/views/views.h"

/* A section goes by its name for -c, its title, or a beginning that only one name has; `all` is every one. False after
 * a PROBLEM_MISTAKE that lists the names. In all of these `names` may be NULL. */
bool sections_check(const struct string_list *names, const struct report *report, struct problems *problems);

/* Whether the measure is in one of them, or none is named. */
bool sections_include(const struct string_list *names, const struct report *report, const struct measure *measure);
/* For each of the report's measures, whether CSV and JSON have it. The caller frees it. */
bool *choose_by_section(const struct presentation *presentation, const struct report *report);

bool has_sections(const struct presentation *presentation);
void show_sections(struct renderer *out, const struct presentation *presentation);

/* The part of that which figure_tables.c makes. */
void show_figures_of_section(struct renderer *out, const struct presentation *presentation, const char *title);
