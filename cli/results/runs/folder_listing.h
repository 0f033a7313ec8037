/* All that the file system is asked of a process folder before its rows are read. On a parallel one each question takes
 * long, so workers ask those of a large job. */
#pragma once

#include "cli/workers/sharing.h"
#include "common/string_list.h"

/* Start from the path. */
struct folder_listing {
    const char *path;
    struct text description; /* its process.json; empty if that cannot be read */
    struct string_map sizes; /* of its tables of any kind, in the order of their names */
};

void folder_listing_find_tables(struct folder_listing *listing);
void folder_listing_destroy(struct folder_listing *listing);

/* Calls `take` for each of the paths in turn. False if that is, or if a worker fails. */
bool folders_list(const struct string_list *paths,
                  bool (*take)(void *context, const struct folder_listing *listing, struct problems *problems),
                  void *context, struct problems *problems);

extern const struct task listing_task;
