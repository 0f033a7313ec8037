/* The members of a report that its records fill: aggregates, breakdown, timelines, stretches and flags. */
#pragma once

#include "cli/analysis/report/summary.h"

/* For a report with its view, results and breakdown. */
void report_sums_init(struct report *report);
/* Adds all records, by workers if they are many. */
enum results_status report_sums_read(struct report *report, bool with_timeline);
/* But for the breakdown. */
void report_sums_release(struct report *report);

extern const struct task report_task;
