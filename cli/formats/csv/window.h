/* A window on the bytes of a file, gzipped or not, which grows when a row does not fit. */
#pragma once

#include "common/problems.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct window {
    char *path;
    struct gzFile_s *file;
    uint64_t inode;
    char *bytes; /* followed by SPLIT_PADDING times `padding` */
    size_t at;   /* the first byte that is still needed */
    size_t length;
    size_t capacity;
    uint64_t offset; /* of bytes[0] in the file */
    char padding;
    bool ended;
    bool cut_short; /* the compressed stream stops before its end */
};

/* The caller closes the window whatever these return. */
bool window_open(struct window *window, const char *path, struct problems *problems);
void window_open_bytes(struct window *window, const char *name, const void *bytes, size_t length);
void window_close(struct window *window);

void window_set_padding(struct window *window, char padding);
/* Reads on, keeping the bytes from `at`, which may move. */
bool window_read_more(struct window *window, struct problems *problems);
bool window_seek(struct window *window, uint64_t offset, struct problems *problems);
