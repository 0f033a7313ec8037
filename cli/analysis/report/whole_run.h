/* What an output folder's process.json files tell beside the rows: the totals of --run-counters, and what was not
 * counted. */
#pragma once

#include "common/settings.h"
#include "common/string_list.h"
#include "common/string_map.h"
#include "record/result.h"

/* Of one rank or host. Its processes' counts are added up, and replay passes and runs are averaged. */
struct run_reading {
    char *owner; /* the rank's number or the host's name; "" for a process without a rank */
    long double value;
    unsigned passes;
};

struct run_measure {
    char *key, *label;
    const char *unit;
    bool is_per_host; /* else per rank */
    bool adds_up;     /* whether a total over them means anything */
    struct run_reading *readings;
    size_t reading_count;
    struct string_map by_owner;
};

struct run_summary {
    long double total, mean, least, greatest;
};

/* Start from {0}. */
struct whole_run {
    struct run_measure *measures;
    size_t measure_count;
    size_t unfinished;              /* processes that ended before their totals were read */
    struct string_list not_counted; /* names */
};

/* Finds nothing unless the result is a folder of pmctap's, or a database exported from one. Of the selection, --ranks
 * counts. */
void whole_run_gather(struct whole_run *run, const struct results_description *description,
                      const struct settings *settings);
void whole_run_destroy(struct whole_run *run);

/* These two give NULL if there is none. */
const struct run_measure *whole_run_find(const struct whole_run *run, const char *key);
const struct run_reading *run_measure_find(const struct run_measure *measure, const char *owner);

struct run_summary run_measure_summary(const struct run_measure *measure);
