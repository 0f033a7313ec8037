/* What `pmctap list --save` writes: a CSV table of the events that a machine or a chip has. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/problems.h"
#include "common/text.h"

struct table;

enum { SAVED_EVENT_LIMIT = 100000 };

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

void saved_list_write(const struct saved_list *list, struct text *out);

/* These return false, with a PROBLEM_MISTAKE, for what is no saved list. */
bool saved_list_read(struct saved_list *list, const char *path, struct problems *problems);
bool saved_list_read_bytes(struct saved_list *list, const char *name, const void *bytes, size_t length,
                           struct problems *problems);

void saved_list_destroy(struct saved_list *list);
