/* How far each figure may move before check fails. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"
#include "counters/metrics/catalog.h"

#define CALLS_FIGURE "calls"

struct named_tolerance {
    char *figure;
    double percent;
    bool was_used;
};

/* Start from {0}. */
struct tolerances {
    bool has_general;
    double general_percent; /* for all counters that gate by default */
    struct named_tolerance *named;
    size_t named_count;
};

/* Takes each [COUNTER=]PCT. */
bool tolerances_parse(struct tolerances *tolerances, const struct string_list *values, struct problems *problems);
void tolerances_destroy(struct tolerances *tolerances);

struct gate {
    bool is_on;
    double rise_percent, fall_percent; /* of the baseline's value */
    double noise;                      /* a difference up to this passes, whatever its share */
};

/* For a counter, TIME_VALUE or CALLS_FIGURE. */
struct gate tolerances_gate(struct tolerances *tolerances, const struct catalog *catalog, const char *figure);
bool gate_passes(const struct gate *gate, long double expected, long double found);
