/* A figure for people, with the marks that say how far it was measured; and their legend. */
#pragma once

#include "cli/analysis/report/measures.h"
#include "cli/render/render.h"

/* Those that have been used. Start from {0}. */
struct figure_marks {
    bool has_sampled, has_uncovered, has_estimate, has_margin;
};

/* Such as "(3) ~1.20 MiB +-3%", as render_words() gives it; NULL if it was not measured. The dispatches behind it go
 * unsaid if they are all, or the number `told` already. */
const char *figure_words(struct renderer *out, const struct measure *measure, const struct group *group, uint64_t told,
                         struct figure_marks *marks);

bool figure_marks_any(struct figure_marks marks);
void show_figure_marks(struct renderer *out, struct figure_marks marks);
