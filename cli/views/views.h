/* What a verdict and a report show, for each shape of form. docs/check.md and docs/report.md describe them. */
#pragma once

#include "cli/analysis/check/verdict.h"
#include "cli/analysis/report/summary.h"
#include "cli/render/render.h"

/* For text and Markdown; and for XML, as JUnit has it. */
void show_verdict(struct renderer *out, const struct verdict *verdict);

struct comparison;

struct presentation {
    const struct report *report;
    const struct report *baseline;       /* or NULL */
    bool shows_all;                      /* where people read it: no limit on groups, figures and findings */
    const struct comparison *comparison; /* with a baseline; else NULL */
    const struct string_list *sections;  /* the values of --section, but for the roofline; or NULL */
    bool shows_roofline;
};

/* For text, Markdown, CSV and JSON. */
void show_report(struct renderer *out, const struct presentation *presentation);
/* For HTML. */
void show_report_page(struct renderer *out, const struct presentation *presentation);

/* The parts of those. The figure tables set the first groups side by side. */
void show_report_prose(struct renderer *out, const struct presentation *presentation);
void show_figure_tables(struct renderer *out, const struct presentation *presentation);
void show_report_rows(struct renderer *out, const struct presentation *presentation);
/* Fills the object that is open with all but the groups and the descriptions of metrics. */
void show_report_summary(struct renderer *out, const struct report *report);
