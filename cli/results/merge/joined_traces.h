/* Joins the processes' tables of copies, calls, ranges and causes, each kind in one table of the same name. */
#pragma once

#include "cli/results/runs/survey.h"

/* Replaces those in `path`, each only once it is whole, and sets `written` to what they hold. */
bool write_joined_traces(const char *path, const struct output_folder *folder, struct survey *survey,
                         struct traced_count written[RECORD_KIND_COUNT], struct problems *problems);
