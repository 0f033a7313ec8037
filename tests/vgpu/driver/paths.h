/* Leads the paths of the driver's files to things that the host's kernel can open. Nothing is written to disk. */
#pragma once

#include "tests/vgpu/chips.h"
#include "tests/vgpu/driver/files.h"

/* As file_find(), for any path. The first call that could concern the driver makes its files. */
const struct file *path_look_up(const char *path, bool follow_last_link);

struct detour {
    const struct file *file; /* NULL if the path is the host's */
    int temporary;           /* a descriptor that the path goes through, or -1 */
    char path[sizeof "/proc/thread-self/fd/-2147483648"];
};

/* Returns the path to use in place of `path`, which is mostly `path` itself. It is good until detour_end().
 * All folders lead to one of the host's, whose entries listings.c replaces. */
const char *detour_begin(struct detour *detour, const char *path);

/* Preserves errno. */
void detour_end(struct detour *detour);

/* The chip whose render node this thread opened last. All nodes are one file, so nothing else tells them apart. */
const struct virtual_chip *last_opened_chip(void);

/* The driver's folder that this thread's last detour led to, if `descriptor` is what came of that. Otherwise NULL. */
const struct file *last_opened_folder(int descriptor);
