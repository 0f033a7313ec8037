/* What changed between two saved lists of events. */
#pragma once

#include "cli/extras/event_lists/saved_list.h"
#include "common/string_list.h"

enum change_kind {
    CHANGE_REMOVED,
    CHANGE_ADDED,
    CHANGE_RENAMED,     /* a name has gone, and a new one has its code; the description is not compared */
    CHANGE_REDESCRIBED, /* the same name with other words */
    CHANGE_RECODED,     /* the same name for another code */
    CHANGE_KIND_COUNT
};

struct list_diff {
    struct string_list changes[CHANGE_KIND_COUNT]; /* a line each */
};

/* Lists of one device each are compared whatever their devices, and other lists device by device. */
struct list_diff list_diff_create(const struct saved_list *before, const struct saved_list *after);

/* The changes under headings, then their numbers. A file of renames may hold this text as it is. */
void list_diff_write(const struct list_diff *diff, struct text *out);

void list_diff_destroy(struct list_diff *diff);
