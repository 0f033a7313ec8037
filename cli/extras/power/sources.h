/* Fills a frame from tables, MuMMI's pages, output folders as runs, or one result's dispatches. */
#pragma once

#include "cli/extras/power/frame.h"
#include "cli/formats/csv/table.h"
#include "common/settings.h"
#include "common/string_list.h"

struct sources {
    const struct string_list *paths;
    const char *target;
    const struct string_list *names; /* of the columns asked for; a result also gives those that are metrics */
    const char *group;               /* NULL takes a column with one of the usual names */
    const char *missing;             /* the columns that MuMMI pages lack, or NULL */
    const struct settings *settings; /* selects dispatches */
};

/* Columns that results give beside their counters. */
#define SECONDS_COLUMN "seconds"
#define DURATION_COLUMN "duration_ns"

bool sources_read(struct frame *frame, const struct sources *sources, struct problems *problems);

/* The parts of the above. */
bool source_read_table(struct frame *frame, struct table *table, const char *group, struct problems *problems);
bool source_read_dispatches(struct frame *frame, const char *path, const struct sources *sources,
                            struct problems *problems);
bool source_read_mummi_page(struct frame *frame, const char *path, const char *missing, struct problems *problems);
bool source_read_runs(struct frame *frame, const char *folder, const struct sources *sources,
                      struct problems *problems);

/* Whether the column is one that only a whole run has, such as its power. */
bool source_is_run_figure(const char *name);
