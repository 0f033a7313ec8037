/* Fills a frame from tables, MuMMI's pages, output folders as runs, or one result's dispatches. */
#pragma once

#include "cli/extras/power/frame.h"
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

bool sources_read(struct frame *frame, const struct sources *sources, struct problems *problems);
