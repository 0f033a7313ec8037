/* Tells a change between two runs from noise: by the spread of their dispatches and, the fewer those are, by how well
 * each counter is known to repeat. */
#pragma once

#include "cli/analysis/better.h"
#include "cli/analysis/report/summary.h"

enum certainty {
    CHANGE_UNMEASURED, /* a side has no figure */
    CHANGE_NONE,
    CHANGE_NOISE,
    CHANGE_UNCLEAR, /* it may be noise, but a side has a single dispatch and so no spread */
    CHANGE_REAL,
};

struct change {
    double before, now; /* NaN where there is none */
    double margin;      /* of the difference, which noise may reach */
    enum certainty certainty;
};

/* Of the mean time of a dispatch. Either group may be NULL. */
struct change time_change(const struct group *before, const struct group *now);

struct noise_model;

/* Both reports must outlive it. */
struct noise_model *noise_model_create(const struct report *report, const struct report *baseline);
void noise_model_destroy(struct noise_model *model);

/* For one of the report's measures. Quickest if all measures of two groups are asked for in a row. */
struct change figure_change(struct noise_model *model, const struct measure *measure, const struct group *before,
                            const struct group *now);
enum better_way figure_better_way(struct noise_model *model, const struct measure *measure);
