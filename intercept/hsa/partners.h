/* Signs that one kernel waits for another. They decide how long it is waited for and whether it is replayed, so a wrong
 * guess costs time, a replay or a flagged row, and never gives a wrong count. */
#pragma once

#include "counters/metrics/chip.h"

/* Whether the kernel that starts at `code` has any instruction with which it could see another's writes while it runs.
 * Reads no more than `count` words. True for a chip whose instructions are not known. */
bool partners_may_poll(const uint32_t *code, size_t count, const struct chip *chip);

/* Likewise, whether it reads the time or its place on the GPU, and so may not do the same in each run. */
bool partners_reads_clock(const uint32_t *code, size_t count, const struct chip *chip);

struct kernel_arguments {
    uint64_t address;
    uint32_t bytes;
};

/* Whether both have a pointer into the same page. False if they cannot be read. Makes system calls. */
bool partners_share_memory(struct kernel_arguments one, struct kernel_arguments other);
