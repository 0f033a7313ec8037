/* Joins the processes' tables of copies, calls, ranges and causes, each kind in one table of the same name. */
#pragma once

#include "cli/files/output_file.h"
#include "cli/results/runs/survey.h"

/* Adds them to `outputs`, and sets `written` to what they hold. */
bool write_joined_traces(struct output_set *outputs, const struct output_folder *folder, struct survey *survey,
                         struct traced_count written[RECORD_KIND_COUNT], struct problems *problems);
