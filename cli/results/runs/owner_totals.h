/* The totals of --run-counters, for each rank or each host. */
#pragma once

#include "common/number_set.h"
#include "common/string_map.h"
#include "record/process.h"

/* Only processes that read energy count for a host. */
enum totals_owner { TOTALS_OF_RANKS, TOTALS_OF_HOSTS };

/* What the processes of one owner measured in one pass of one run. */
struct owner_totals {
    const struct process *longest; /* which is the wrapper script if there is one */
    struct string_map counts;      /* each event's sum */
    size_t unread;                 /* processes that ended before their totals were read */
};

struct gathered_totals {
    struct owner_totals *items;
    size_t count;
};

/* Where some have a rank, one without is the script that started the job, and is left out. `ranks` may be NULL. */
struct gathered_totals totals_gather(const struct process *processes, size_t count, enum totals_owner owner,
                                     const struct number_set *ranks);
void gathered_totals_destroy(struct gathered_totals *gathered);

/* Whether any of its processes came as far as reading them. */
bool owner_totals_are_read(const struct owner_totals *totals);
/* 0 for an empty one. */
double totals_value(struct cell cell);
