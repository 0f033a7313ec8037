/* The memory that a replay takes for itself, and copies to and from it. For one thread at a time. */
#pragma once

#include "intercept/hsa/replay/ledger.h"

/* Memory, and the GPU that has it or NULL for the host. */
struct placed {
    char *memory;
    struct hsa_gpu *gpu;
};

/* These give NULL where taking the memory could leave others short. It lasts until stash_release. The first is on that
 * GPU if it has room, and else on the host. The second is the host's, for all GPUs, from `pool` unless that is 0. The
 * third is zeroed, and for the CPU alone. */
struct placed stash_take_near(struct hsa_gpu *gpu, size_t bytes);
void *stash_take_pinned(struct hsa_gpu *gpu, hsa_amd_memory_pool_t pool, size_t bytes);
void *stash_take_plain(size_t bytes);

/* On that GPU or not at all. A few megabytes may come out of what is left for others. */
void *stash_take_on_gpu(struct hsa_gpu *gpu, size_t bytes, bool may_use_reserve);

/* Begins a replay. A GPU keeps room for the scratch memory of that kernel, which the runtime has yet to allocate. */
void stash_begin(const struct memory_survey *survey, uint32_t scratch_per_item);

/* Ends it, keeping some small pieces for the next; and gives those back too. */
void stash_release(void);
void stash_give_back(void);

/* These wait until the copy is done. Memory that the program has freed reads as zeros, and is not written. */
bool stash_save(struct placed to, const struct memory_extent *from, size_t offset, size_t bytes);
bool stash_restore(const struct memory_extent *to, size_t offset, struct placed from, size_t bytes);

/* Brings up to STAGED_BYTES to the CPU, followed by zeros up to a whole page. Valid until the next call; NULL on
 * failure. */
enum { STAGED_BYTES = 4 << 20, PAGE_BYTES = 4096 };
const void *stash_stage(const struct memory_extent *from, size_t offset, size_t bytes);

/* Reads the host's memory, of which the program may have unmapped any page: those read as zeros. False if the system
 * lets us read none. */
bool read_host_memory(void *to, uint64_t from, size_t bytes);

/* Naps for a time that grows with each call. Start from 0. */
void nap_longer(uint64_t *nap);
