#include "intercept/hsa/replay/digests.h"

#include <sys/param.h>

#include "common/memory.h"

uint64_t digest_stir(uint64_t state, uint64_t word)
{
    state += word * UINT64_C(0xD6E8FEB86659FD93);
    return (state << 29 | state >> 35) * UINT64_C(0x9E3779B97F4A7C15);
}

uint64_t digest_page(const uint64_t *words)
{
    uint64_t lanes[] = {1, 2, 3, 4};
    for (size_t i = 0; i < PAGE_WORDS; i += COUNT_OF(lanes)) {
        lanes[0] = digest_stir(lanes[0], words[i]);
        lanes[1] = digest_stir(lanes[1], words[i + 1]);
        lanes[2] = digest_stir(lanes[2], words[i + 2]);
        lanes[3] = digest_stir(lanes[3], words[i + 3]);
    }
    return digest_stir(digest_stir(digest_stir(digest_stir(0, lanes[0]), lanes[1]), lanes[2]), lanes[3]);
}

bool digest_add(uint64_t *digest, const struct memory_extent *extent, size_t offset, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += STAGED_BYTES) {
        size_t part = MIN(bytes - done, STAGED_BYTES);
        const uint64_t *words = stash_stage(extent, offset + done, part);
        if (!words)
            return false;
        for (size_t at = 0; at < part; at += PAGE_BYTES)
            *digest = digest_stir(*digest, digest_page(words + at / sizeof *words));
    }
    return true;
}
