/* The code objects that are loaded while samples are taken. Not thread-safe. */
#pragma once

#include "intercept/sdk/samples.h"

struct kept_code {
    struct sampled_code code; /* Its mapping is NULL if it could not be kept, or has been taken. */
    uint64_t first_address;   /* In the object's own terms, of what the samples' offsets count from. */
    uint64_t unloaded_in;     /* A round of its owner's, or 0. */
    bool is_sampled;
};

/* Holds on to the bytes, which the program may free and whose file it may remove. A file is mapped, and memory copied.
 * The caller frees the result, but not its mapping. */
struct kept_code *kept_code_create(const struct sdk_code *loaded);
