/* What both kinds of check share: how they read a result, and the verdict, with a case for each kernel or rule as a
 * test suite would list them. */
#pragma once

#include "cli/analysis/aggregate.h"
#include "common/string_list.h"

/* From the best to the worst. */
enum outcome { OUTCOME_PASSED, OUTCOME_UNJUDGED, OUTCOME_FAILED };

struct check_case {
    char *name;
    enum outcome outcome;
    bool has_improved;
    struct string_list findings;
};

/* Start from {0}. */
struct verdict {
    char *title;
    struct string_list notes;
    struct check_case **cases;
    size_t case_count;
    struct check_case *whole_run; /* set if the results cannot be judged at all, whatever the other cases say */
};

/* Takes `name`. The case has passed until a finding says otherwise. */
struct check_case *verdict_add_case(struct verdict *verdict, char *name);
void check_case_add(struct check_case *check_case, enum outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Records why nothing can be judged. */
#define verdict_set_unsound(verdict, ...) check_case_add(verdict_whole_run(verdict), OUTCOME_UNJUDGED, __VA_ARGS__)
struct check_case *verdict_whole_run(struct verdict *verdict);

enum outcome verdict_outcome(const struct verdict *verdict);
size_t verdict_count(const struct verdict *verdict, enum outcome outcome);
void verdict_destroy(struct verdict *verdict);

/* A whole number with all its digits, or any other with ten. */
struct figure_text {
    char text[32];
};
struct figure_text format_figure(long double value);

/* "kernel, grid 1024, workgroup 256", without the sizes that are 0. The caller frees it. */
char *describe_launch(const char *kernel, uint64_t grid_size, uint64_t workgroup_size);

/* By kernel and launch shape, with medians, which no polluted dispatch enters. */
struct aggregate *check_aggregate_create(const struct results *results);

/* Adds what keeps the result from being judged: its gaps, no clean dispatch, more shapes than could be kept apart. */
void check_find_gaps(const struct results *results, struct group *const *groups, size_t group_count,
                     struct string_list *gaps);

/* Says that so many polluted dispatches are left out. The caller frees it. */
char *describe_pollution(uint64_t dispatches);

/* The names of the GPUs, for the verdict's title: " on X and Y", or "". The caller frees it. */
char *describe_devices(const struct device *devices, size_t count);
