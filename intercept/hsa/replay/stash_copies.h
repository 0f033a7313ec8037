/* Copies between the program's memory and a replay's stash. For one thread at a time. */
#pragma once

#include "intercept/hsa/replay/stash.h"

/* These wait until the copy is done. Memory that the program has freed reads as zeros, and is not written. */
bool stash_save(struct placed to, const struct memory_extent *from, size_t offset, size_t bytes);
bool stash_restore(const struct memory_extent *to, size_t offset, struct placed from, size_t bytes);

/* Brings up to STAGED_BYTES to the CPU, followed by zeros up to a whole page. Valid until the next call; NULL on
 * failure. */
enum { PAGE_BYTES = 4096 };
const void *stash_stage(const struct memory_extent *from, size_t offset, size_t bytes);

/* Reads the host's memory, of which the program may have unmapped any page: those read as zeros. False if the system
 * lets us read none. */
bool read_host_memory(void *to, uint64_t from, size_t bytes);

/* Gives back the signal that the copies are awaited with. */
void stash_end_copies(void);
