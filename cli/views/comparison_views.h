/* What a report shows of its comparison with a baseline. docs/compare.md describes it. */
#pragma once

#include "cli/analysis/report/comparison.h"
#include "cli/render/render.h"

/* For people: the groups by how much they changed, the renamed kernels, the verdicts and findings that changed, and the
 * figures that did. */
void show_comparison(struct renderer *out, const struct comparison *comparison, bool shows_all);

/* The member "comparison" of the object that is open; nothing for NULL. Every pair is in it, but once they have taken
 * `byte_limit` they come without "metrics" and "counters". */
void show_comparison_member(struct renderer *out, const struct comparison *comparison, size_t byte_limit);
