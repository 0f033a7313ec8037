/* What an expert would point out. Most of it is data, in counters/metrics/data/findings; detectors.c has the rest. */
#pragma once

#include "cli/analysis/aggregate.h"

struct report;

struct finding {
    const char *kind;   /* for scripts: "uneven-channels" */
    const char *kernel; /* NULL for the whole run, as are the next two */
    const struct shape *shape;
    const struct group *part; /* the shape's group among the report's `shapes` */
    char *text;               /* sentences, which name neither the kernel nor the saving */
    double value;             /* the figure that gave rise to it */
    double saving_ns;         /* what mending it could save at most, in all of the shape's calls; or NaN */
    struct cell rank;         /* the one that it names, if any */
    bool is_masked;           /* among those `sought`: it is there, but a verdict or another finding took its place */
};

/* Fills in the findings from the rest of the report. False after a PROBLEM_MISTAKE in one that the user defines. */
bool report_add_findings(struct report *report, struct problems *problems);
void report_drop_findings(struct report *report);

/* Whether the lack of such a finding means that the kernel, or with NULL the whole run, is free of it. */
bool report_looked_for(const struct report *report, const char *kernel, const char *kind);
