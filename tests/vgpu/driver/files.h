/* The driver's files in /sys, /dev and /proc, as a tree in memory. It is made once, and only read after that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum file_kind {
    FILE_HOST_FOLDER, /* the host's own, on the way to some of ours */
    FILE_FOLDER,      /* hides the host's folder of that name */
    FILE_TEXT,
    FILE_LINK,
    FILE_DEVICE,
    FILE_MISSING,
};

struct file {
    enum file_kind kind;
    const char *name;
    struct file *parent;
    struct file *first_child;
    struct file *next;
    union {
        const char *text;
        const struct file *target;
        int gpu; /* of a render node; -1 for /dev/kfd */
    };
};

/* Adds a file below `folder`, or finds it there. The folders on the way are made too. NULL is the root. */
__attribute__((format(printf, 3, 4))) struct file *file_add(struct file *folder, enum file_kind kind, const char *path,
                                                            ...);

/* Appends to a text file, which must be the last file that was added. */
__attribute__((format(printf, 2, 3))) void file_print(struct file *file, const char *format, ...);

/* What the absolute `path` names, or NULL if that is up to the host. Links on the way are always followed. */
const struct file *file_find(const char *path, bool follow_last_link);

/* Writes the file's absolute path, which has no links, and returns `buffer`. */
char *file_path(const struct file *file, char *buffer, size_t size);
