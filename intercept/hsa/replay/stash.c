#include "intercept/hsa/replay/stash.h"

#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "intercept/hsa/replay/room.h"

/* Allocating costs several calls of the driver. */
enum { KEPT_PIECES = 16, KEPT_BYTES = 64 << 20, SMALL_BYTES = 64 << 10 };

struct piece {
    void *memory;
    size_t bytes;
    hsa_amd_memory_pool_t pool; /* 0 for plain memory. */
    struct hsa_gpu *gpu;
    bool is_used;
};

static struct {
    struct piece *pieces;
    size_t count;
    const struct memory_survey *survey;
    uint32_t scratch_per_item;
    size_t host_room; /* What is left of it, once it has been asked for; else SIZE_MAX. */
    size_t host_taken;
    char *staged;
    hsa_agent_t cpu;
} stash;

static void *reuse(hsa_amd_memory_pool_t pool, size_t bytes)
{
    for (struct piece *piece = stash.pieces; piece && piece < stash.pieces + stash.count; piece++) {
        if (!piece->is_used && piece->pool.handle == pool.handle && bytes <= piece->bytes &&
            piece->bytes <= 2 * bytes + SMALL_BYTES) {
            piece->is_used = true;
            return piece->memory;
        }
    }
    return NULL;
}

static void *add_piece(void *memory, size_t bytes, hsa_amd_memory_pool_t pool, struct hsa_gpu *gpu)
{
    *APPEND(stash.pieces, stash.count) = (struct piece){memory, bytes, pool, gpu, true};
    return memory;
}

/* Asking takes a few files' reading, which a little memory is not worth. */
static bool take_host_room(size_t bytes)
{
    if (stash.host_taken + bytes > KEPT_BYTES && stash.host_room == SIZE_MAX)
        stash.host_room = room_on_host();
    bool fits = stash.host_taken + bytes <= stash.host_room;
    stash.host_taken += fits ? bytes : 0;
    return fits;
}

void *stash_take_plain(size_t bytes)
{
    const hsa_amd_memory_pool_t no_pool = {0};
    bytes += bytes == 0;
    void *memory = reuse(no_pool, bytes);
    if (memory)
        return memset(memory, 0, bytes);
    memory = take_host_room(bytes) ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                   : MAP_FAILED;
    return memory == MAP_FAILED ? NULL : add_piece(memory, bytes, no_pool, NULL);
}

void *stash_take_pinned(struct hsa_gpu *gpu, hsa_amd_memory_pool_t pool, size_t bytes)
{
    pool = pool.handle ? pool : gpu->host_pool;
    void *memory = reuse(pool, bytes);
    if (memory || !take_host_room(bytes) || hsa.amd_memory_pool_allocate(pool, bytes, 0, &memory) != HSA_STATUS_SUCCESS)
        return memory;
    OWNED hsa_agent_t *agents = allocate(hsa_gpu_count, sizeof *agents);
    for (size_t i = 0; i < hsa_gpu_count; i++)
        agents[i] = hsa_gpus[i].agent;
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    if (hsa.amd_agents_allow_access((uint32_t)hsa_gpu_count, agents, NULL, memory) != HSA_STATUS_SUCCESS ||
        hsa.amd_pointer_info(memory, &info, NULL, NULL, NULL) != HSA_STATUS_SUCCESS) {
        hsa.amd_memory_pool_free(memory);
        return NULL;
    }
    stash.cpu = info.agentOwner;
    return add_piece(memory, bytes, pool, NULL);
}

void *stash_take_on_gpu(struct hsa_gpu *gpu, size_t bytes, bool may_use_reserve)
{
    void *memory = gpu->own_pool.handle ? reuse(gpu->own_pool, bytes) : NULL;
    if (memory || gpu->own_pool.handle == 0)
        return memory;
    size_t in_use = 0;
    for (size_t i = 0; i < stash.survey->count; i++)
        in_use += stash.survey->extents[i].owner == gpu ? stash.survey->extents[i].bytes : 0;
    for (size_t i = 0; i < stash.count; i++)
        in_use += stash.pieces[i].gpu == gpu ? stash.pieces[i].bytes : 0;
    if ((!may_use_reserve && bytes > room_on_gpu(gpu, in_use, stash.scratch_per_item)) ||
        hsa.amd_memory_pool_allocate(gpu->own_pool, bytes, 0, &memory) != HSA_STATUS_SUCCESS)
        return NULL;
    return add_piece(memory, bytes, gpu->own_pool, gpu);
}

struct placed stash_take_near(struct hsa_gpu *gpu, size_t bytes)
{
    char *memory = stash_take_on_gpu(gpu, bytes, false);
    return memory ? (struct placed){memory, gpu}
                  : (struct placed){stash_take_pinned(gpu, (hsa_amd_memory_pool_t){0}, bytes), NULL};
}

char *stash_staging_piece(struct hsa_gpu *gpu)
{
    if (!stash.staged)
        stash.staged = stash_take_pinned(gpu, (hsa_amd_memory_pool_t){0}, STAGED_BYTES);
    return stash.staged;
}

hsa_agent_t stash_agent_of(struct placed memory)
{
    return memory.gpu ? memory.gpu->agent : stash.cpu;
}

void stash_begin(const struct memory_survey *survey, uint32_t scratch_per_item)
{
    stash.survey = survey;
    stash.scratch_per_item = scratch_per_item;
    stash.host_room = SIZE_MAX;
    stash.host_taken = 0;
}

/* The newest are the likeliest to be wanted again. */
static void keep_at_most(size_t count, size_t bytes)
{
    struct piece *kept = NULL;
    size_t kept_count = 0;
    for (size_t i = stash.count; i-- > 0;) {
        struct piece piece = stash.pieces[i];
        piece.is_used = false;
        if (kept_count < count && piece.bytes <= bytes) {
            bytes -= piece.bytes;
            *APPEND(kept, kept_count) = piece;
        } else if (piece.pool.handle) {
            hsa.amd_memory_pool_free(piece.memory);
        } else {
            munmap(piece.memory, piece.bytes);
        }
    }
    free(stash.pieces);
    stash.pieces = kept;
    stash.count = kept_count;
    stash.staged = NULL;
}

void stash_release(void)
{
    keep_at_most(KEPT_PIECES, KEPT_BYTES);
}

void stash_give_back(void)
{
    keep_at_most(0, 0);
}
