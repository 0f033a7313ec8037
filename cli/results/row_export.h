/* An export whose rows workers format. */
#pragma once

#include "cli/files/output_file.h"
#include "cli/results/summing.h"

/* After the format's begin(), and before the first record. It writes as many rows as workers can, which for most
 * results and formats is none; results_next() then gives the rest, or tells of a failure. */
void results_export_rows(struct results *results, const struct format *format, struct output_file *output);

extern const struct task export_task;
