/* What an expert would point out. docs/report.md lists the thresholds. */
#pragma once

struct report;

/* Fills in the report's findings from the rest of it. */
void findings_make(struct report *report);
