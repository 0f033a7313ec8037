/* One result, read once and summed up for all of the report's formats. */
#pragma once

#include "cli/analysis/report/findings.h"
#include "cli/analysis/report/measures.h"
#include "cli/analysis/report/regions.h"
#include "cli/analysis/report/roofline.h"
#include "cli/analysis/report/timeline.h"
#include "cli/analysis/report/whole_run.h"
#include "cli/analysis/wall/breakdown.h"

/* What the dispatches are grouped by. */
struct view {
    const char *name; /* as --by spells it */
    const char *plural;
    const char *prefix; /* of a short name that would else be a bare number */
    const char *heading;
    enum grouping grouping;
    enum field field;
    const char *nameless; /* stands for the group of the dispatches that have none */
    const char *remedy;   /* for a result that lacks the column */
};

/* NULL for an unknown name. */
const struct view *view_find(const char *name);
/* Whether each of its groups has one kernel. */
bool view_is_of_kernels(const struct view *view);
bool view_is_of_processes(const struct view *view);

struct groups {
    struct aggregate *aggregate; /* or NULL */
    struct group *const *items;  /* the longest total time first */
    size_t count;
};

struct report {
    const struct view *view;
    struct results *results;
    const struct results_description *description;
    struct vocabulary *vocabulary;
    struct measures measures;
    struct roofline roofline;
    struct groups groups, kernels, ranks; /* by the view; the other two may be the same, and ranks may be empty */
    struct groups shapes; /* the `parts` of all kernels; group_channels() takes kernels.aggregate for them */
    uint64_t calls, flagged, polluted;
    struct times times;       /* count and total only */
    struct string_list flags; /* the distinct ones */
    struct stretches stretches;
    struct timeline timelines[RECORD_KIND_COUNT];
    struct breakdown breakdown;
    struct regions regions; /* by region */
    struct whole_run run;
    struct string_list gaps;  /* why the result is partial */
    struct string_list notes; /* what else a reader must know */
    struct rulebook *rulebook;
    struct finding *findings; /* the greatest saving first; those without one last, by their kernel's time */
    size_t finding_count;
    struct finding *sought; /* the kinds and kernels that the result could decide, whether found or not */
    size_t sought_count;
};

struct report_request {
    const struct view *view;
    const struct settings *settings;
    const struct string_list *definitions; /* files, or NULL */
    bool with_timeline;
};

/* NULL after a PROBLEM_MISTAKE. `problems` must outlive the report. */
struct report *report_create(const char *path, const struct report_request *request, struct problems *problems);
void report_destroy(struct report *report);

/* The group's part of the time of all dispatches, in percent; NaN if it has no times. */
double report_share(const struct report *report, const struct group *group);

/* Short names for groups that stand side by side. */
void name_groups(const struct view *view, struct group *const *groups, size_t count, size_t width,
                 struct string_list *names);

/* The same for `count` of the groups from `first` on, told apart from the others at the top of the list too. */
void name_some_groups(const struct view *view, const struct groups *groups, size_t first, size_t count, size_t width,
                      struct string_list *names);

/* A kernel's short name, likewise. The caller frees it. */
char *report_kernel_name(const struct report *report, const char *kernel, size_t width);

/* The products' names, joined; "" if the result names none. The caller frees it. */
char *report_products(const struct report *report);
