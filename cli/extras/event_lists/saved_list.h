/* What `pmctap list --save` writes: a CSV table of the events that a machine or a chip has. */
#pragma once

#include "cli/render/render.h"

struct saved_event {
    char *device; /* "cpu", or a GPU architecture */
    char *name;
    char *code; /* what is counted, under whatever name; may be "" */
    char *description;
};

/* Start from {0}. */
struct saved_list {
    struct saved_event *events;
    size_t count;
};

/* Copies the strings, with each run of white space as one blank. */
void saved_list_add(struct saved_list *list, const char *device, const char *name, const char *code,
                    const char *description);

bool saved_list_write(const struct saved_list *list, const char *path, struct problems *problems);

/* The changes under headings, then their numbers. A file of renames may hold this text as it is. Lists of one device
 * each are compared whatever their devices, and other lists device by device. */
void saved_list_show_changes(struct renderer *out, const struct saved_list *before, const struct saved_list *after);

/* False, with a PROBLEM_MISTAKE, for what is no saved list. */
bool saved_list_read(struct saved_list *list, const char *path, struct problems *problems);

void saved_list_destroy(struct saved_list *list);
