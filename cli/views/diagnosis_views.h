/* A report's verdicts and findings. docs/diagnosis.md describes them. */
#pragma once

#include "cli/analysis/report/summary.h"
#include "cli/render/render.h"

/* For people: what bounds the first groups, and then the findings. */
void show_diagnosis(struct renderer *out, const struct report *report, bool shows_all);

/* Members of the open object: a group's bound, bound_text, bound_figures and settle_with; the table "findings". */
void show_bound_members(struct renderer *out, const struct report *report, const struct group *group);
void show_findings_member(struct renderer *out, const struct report *report);
