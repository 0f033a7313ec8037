/* What a kernel can write: its module's variables, what its arguments point to, and whatever any of that points to.
 * Any aligned word that holds an address counts as a pointer. All other memory is guarded. */
#pragma once

#include "intercept/hsa/partners.h"
#include "intercept/hsa/replay/areas.h"
#include "intercept/hsa/replay/guards.h"

struct reach_request {
    struct hsa_gpu *gpu;
    const struct memory_survey *survey;
    uint64_t object;
    struct kernel_arguments arguments;
    bool may_poll, may_vary;
    bool is_runtimes_own; /* It follows no stored pointer. */
};

struct kernel_reach {
    struct areas areas;
    struct guards guards;
    uint64_t arguments; /* Those that lead to the shadows. */
    void *filler;       /* What takes its place in the L2 before each run. */
    bool has_gpu_memory;
    bool has_open_memory; /* Another GPU may use some of it. */
};

/* Finds and saves it all. Start from {0}, and destroy it either way. */
enum refusal reach_save(struct kernel_reach *reach, const struct reach_request *request);
void kernel_reach_destroy(struct kernel_reach *reach);
