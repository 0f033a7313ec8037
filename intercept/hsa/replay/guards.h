/* The memory that a kernel could write, though none of its pointers lead there. Any number can be made into an address,
 * so all of it is read before and after the first run, and after each run of a kernel that can vary. The kernel is run
 * again only if none has changed. */
#pragma once

#include "intercept/hsa/replay/ledger.h"
#include "intercept/hsa/replay/refusal.h"

struct guard {
    const struct memory_extent *extent;
    uint64_t digest;
};

struct guards {
    struct guard *items;
    size_t count;
    bool has_open_memory; /* Another GPU may use some of it. */
};

/* Lists the extents whose byte in `is_reached` is 0, and refuses more than --replay-check. Start from {0}, and free
 * `items` either way. */
enum refusal guards_choose(struct guards *guards, const struct hsa_gpu *gpu, const struct memory_survey *survey,
                           const unsigned char *is_reached);

/* Just before the first run, and just after any. They return `*stop` as soon as that is set. */
enum refusal guards_post(struct guards *guards, const struct hsa_gpu *gpu, const _Atomic enum refusal *stop);
enum refusal guards_check(const struct guards *guards, const struct hsa_gpu *gpu, const _Atomic enum refusal *stop);
