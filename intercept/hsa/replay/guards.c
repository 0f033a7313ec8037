#include "intercept/hsa/replay/guards.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/memory.h"
#include "intercept/hsa/replay/digests.h"
#include "intercept/hsa/turns.h"

enum { MIB_SHIFT = 20 };

/* It is unmapped without a word to the runtime, and its addresses may since have gone to memory that no GPU reaches. */
static bool is_freed_managed_memory(const struct hsa_gpu *gpu, const struct memory_extent *extent)
{
    if (!(extent->traits & EXTENT_MANAGED))
        return false;
    void *page = (void *)(uintptr_t)(extent->on_host - extent->on_host % (uint64_t)getpagesize());
    if (msync(page, 1, MS_ASYNC) != 0 && errno == ENOMEM)
        return true;
    hsa_amd_svm_attribute_pair_t access = {HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, gpu->agent.handle};
    return hsa.amd_svm_attributes_get(page, (size_t)getpagesize(), &access, 1) == HSA_STATUS_SUCCESS &&
           access.attribute == HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS;
}

static bool can_be_written(const struct hsa_gpu *gpu, const struct memory_extent *extent)
{
    if (extent->traits & (EXTENT_CONSTANT | EXTENT_ARGUMENTS | EXTENT_OF_COPY))
        return false;
    if (!extent->owner)
        return !is_freed_managed_memory(gpu, extent);
    return extent->owner == gpu || extent->traits & (EXTENT_OPEN | EXTENT_SHARED);
}

enum refusal guards_choose(struct guards *guards, const struct hsa_gpu *gpu, const struct memory_survey *survey,
                           const unsigned char *is_reached)
{
    uint64_t bytes = 0;
    guards->items = allocate(survey->count + 1, sizeof *guards->items);
    /* The host's come last, and are checked first, so that a CPU has the least time to change them. */
    for (int of_host = 0; of_host < 2; of_host++) {
        for (size_t i = 0; i < survey->count; i++) {
            const struct memory_extent *extent = &survey->extents[i];
            if (is_reached[i] || (extent->owner == NULL) != of_host || !can_be_written(gpu, extent))
                continue;
            guards->items[guards->count++].extent = extent;
            guards->has_open_memory |= extent->traits & EXTENT_OPEN;
            bytes += extent->bytes;
        }
    }
    return bytes >> MIB_SHIFT > intercept_callbacks.options()->replay_check_mib ? REFUSAL_TOO_MUCH_TO_CHECK
                                                                                : REFUSAL_NONE;
}

static enum refusal take_digest(const struct memory_extent *extent, const struct hsa_gpu *gpu,
                                const _Atomic enum refusal *stop, uint64_t *digest)
{
    /* Other processes that count on a peer must hear of our copies there. */
    struct hsa_gpu *peer = extent->owner != gpu ? extent->owner : NULL;
    enum refusal refusal = REFUSAL_NONE;
    turns_begin_unseen(peer);
    for (size_t offset = 0; offset < extent->bytes && refusal == REFUSAL_NONE; offset += STAGED_BYTES) {
        bool is_read = digest_add(digest, extent, offset, MIN(extent->bytes - offset, STAGED_BYTES));
        refusal = is_read ? *stop : REFUSAL_RUNTIME_FAILED;
    }
    turns_end_unseen(peer);
    return refusal;
}

enum refusal guards_post(struct guards *guards, const struct hsa_gpu *gpu, const _Atomic enum refusal *stop)
{
    enum refusal refusal = REFUSAL_NONE;
    for (size_t i = 0; i < guards->count && refusal == REFUSAL_NONE; i++)
        refusal = take_digest(guards->items[i].extent, gpu, stop, &guards->items[i].digest);
    return refusal;
}

static void note_arguments(struct memory_extent *extent, const void *holds_arguments)
{
    *(bool *)holds_arguments |= extent->traits & EXTENT_ARGUMENTS;
}

/* It has been freed meanwhile, or a new queue has begun to keep its arguments there. */
static bool is_excused(const struct memory_extent *extent)
{
    bool holds_arguments = false;
    bool is_known = ledger_change(extent->address, extent->bytes, note_arguments, &holds_arguments);
    return !is_known || holds_arguments || ledger_has_lost(extent);
}

enum refusal guards_check(const struct guards *guards, const struct hsa_gpu *gpu, const _Atomic enum refusal *stop)
{
    for (size_t i = guards->count; i-- > 0;) {
        const struct guard *guard = &guards->items[i];
        uint64_t digest = 0;
        enum refusal refusal = take_digest(guard->extent, gpu, stop, &digest);
        if (refusal != REFUSAL_NONE)
            return refusal;
        if (digest != guard->digest && !is_excused(guard->extent))
            return guard->extent->owner ? REFUSAL_CHANGED_ELSEWHERE : REFUSAL_HOST_CHANGED_ELSEWHERE;
    }
    return REFUSAL_NONE;
}
