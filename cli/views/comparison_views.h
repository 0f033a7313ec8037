/* What a report shows of its comparison with a baseline. docs/compare.md describes it. */
#pragma once

#include "cli/analysis/report/comparison.h"
#include "cli/views/views.h"

/* For people: the groups by how much they changed, the renamed kernels, the verdicts and findings that changed, and the
 * figures that did, or all those of the chosen sections. */
void show_comparison_prose(struct renderer *out, const struct presentation *presentation);

/* The member "comparison" of the object that is open; nothing for NULL. Every pair is in it, but once they have taken
 * `byte_limit` they come without "metrics" and "counters". */
void show_comparison_member(struct renderer *out, const struct comparison *comparison, size_t byte_limit);

/* What the files of these two views share. Each `count` is of the first pairs. */

/* Adds each pair's short name to `now`, and its name in the baseline to `before`, which may be NULL. */
void name_pairs(const struct view *view, const struct group_pair *pairs, size_t count, size_t width,
                struct string_list *now, struct string_list *before);
/* Sentences on how the pairs were made, and on how far their changes can be trusted. */
void add_comparison_notes(const struct comparison *comparison, size_t count, size_t renames_told,
                          struct string_list *notes);
/* Its first sentence, which names the cause. The caller frees it. */
char *finding_title(const struct finding *finding);
/* "+3.0% (noise)", as render_words() gives it. */
const char *change_words(struct renderer *out, struct change change);
void show_changed_figures(struct renderer *out, const struct presentation *presentation, size_t count);
