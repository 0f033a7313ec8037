/* A table in memory as results, for the unit tests and the fuzzers. */
#pragma once

#include "cli/results/results.h"
#include "common/files.h"
#include "common/memory.h"

#include <sys/mman.h>
#include <unistd.h>

static inline struct results *results_in_memory(const void *bytes, size_t length, struct problems *problems)
{
    int file = memfd_create("results", MFD_CLOEXEC);
    if (file < 0 || write_all(file, bytes, length) != length)
        abort();
    OWNED char *path = format_string("/proc/self/fd/%d", file);
    struct results *results = results_open(path, NULL, problems);
    close(file);
    return results;
}
