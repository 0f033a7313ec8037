/* The memory that a replay takes for itself. For one thread at a time. */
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

/* Pinned memory to look at copies in, and the same piece throughout a replay. */
enum { STAGED_BYTES = 4 << 20 };
char *stash_staging_piece(struct hsa_gpu *gpu);

/* Whom the runtime's copies must name as its owner. Some pinned memory must have been taken. */
hsa_agent_t stash_agent_of(struct placed memory);

/* Begins a replay. A GPU keeps room for the scratch memory of that kernel, which the runtime has yet to allocate. */
void stash_begin(const struct memory_survey *survey, uint32_t scratch_per_item);

/* Ends it, keeping some small pieces for the next; and gives those back too. */
void stash_release(void);
void stash_give_back(void);
