/* What a GPU program of ours hands back to the command that started it. Both are this executable, so the files are
 * plain arrays. */
#pragma once

#include "record/device.h"

/* In HIP's order. */
struct test_gpu {
    struct device model;
    uint32_t llc_bytes; /* of a cache between the L2 and memory, or 0 */
    bool can_cooperate;
};

/* Says why if it fails. */
bool exchange_write(const char *folder, const char *name, const void *items, size_t count, size_t size);

/* NULL, with a count of 0, if the file is missing or empty. The caller frees the items. */
void *exchange_read(const char *folder, const char *name, size_t *count, size_t size);
