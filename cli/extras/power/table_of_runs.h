/* A user's own table, with a row for each run and columns of any name. */
#pragma once

#include "cli/extras/power/frame.h"
#include "cli/formats/csv/table.h"

/* NULL on failure. */
struct table *table_of_runs_open(const char *path, struct problems *problems);

/* Adds its rows. A NULL `group` takes a column with one of the usual names. */
bool table_of_runs_read(struct frame *frame, struct table *table, const char *group, struct problems *problems);
