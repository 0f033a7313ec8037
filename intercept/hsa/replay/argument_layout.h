/* Which words of a kernel's arguments cannot be pointers. The runtime leaves padding, and the hidden arguments that a
 * kernel does not use, as it finds them: with addresses from earlier launches in them. Only the code object's metadata
 * tells where those are. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DESCRIBED_WORDS = 1024 };

/* {0} knows nothing. */
struct argument_layout {
    uint64_t no_pointers[DESCRIBED_WORDS / 64]; /* A bit for each word. */
};

/* `metadata` is the MessagePack of the code object's note, and need not be sound. `symbol` ends in ".kd". */
struct argument_layout argument_layout_find(const void *metadata, size_t bytes, const char *symbol);

/* Clears those words. */
void argument_layout_keep_pointers(const struct argument_layout *layout, uint64_t *words, size_t count);
