/* A metric for each channel of a cache, from the counters that were recorded as NAME[*]. */
#pragma once

#include "cli/analysis/report/summary.h"

/* Of `count` columns, those for channels that the group's GPUs have: a table of several models has those of the
 * largest, and some tools write more. The second also keeps any others up to the last whose mean is not 0. */
size_t channels_of_gpus(const struct group *group, size_t count);
size_t channels_in_use(const struct group *group, const double *means, size_t count);

struct channel_figure {
    size_t channel;
    double value;
};

struct channel_figures {
    struct channel_figure *items; /* the least first, without the channels in which it divides by zero */
    size_t count;
};

/* None unless the group has all of the metric's counters of the L2 by channel. Other counters stand as they are. */
struct channel_figures channel_figures_find(const struct report *report, const struct group *group, const char *key);
void channel_figures_destroy(struct channel_figures *figures);
