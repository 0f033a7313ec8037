/* The symbols and debugging information of an executable or library on this machine. Never uses the network. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { INLINE_DEPTH_LIMIT = 64 };

enum binary_status { BINARY_FOUND, BINARY_MISSING, BINARY_REBUILT };

/* The strings live as long as the binary, and any may be NULL. */
struct source_frame {
    const char *function; /* mangled, where the language mangles */
    const char *file;
    int line; /* 0 if unknown */
};

struct binary;

/* Opens `path` and its separate debugging file, taking neither unless it has that build-id (in hexadecimal; "" takes
 * the file on trust). NULL unless `*status` is BINARY_FOUND. */
struct binary *binary_open(const char *path, const char *build_id, enum binary_status *status);
void binary_close(struct binary *binary);

/* The function at `address`, then each one that it was inlined into. Returns how many: at least one. */
size_t binary_frames_at(struct binary *binary, uint64_t address, struct source_frame frames[INLINE_DEPTH_LIMIT]);
