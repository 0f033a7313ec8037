/* Samples of program counters on their way from their source to the writer. */
#pragma once

#include <sys/mman.h>

#include "common/problems.h"
#include "record/pc_samples.h"

/* A code object that a sample points into. Its bytes are a mapping, which is for the taker to unmap. They may be a
 * file's, so leave reading them to system calls. */
struct sampled_code {
    uint64_t number;
    void *mapping;
    size_t skipped, size; /* The object lies `skipped` bytes into the mapping. */
};

static inline void sampled_code_unmap(struct sampled_code *code)
{
    if (code->mapping)
        munmap(code->mapping, code->skipped + code->size);
    code->mapping = NULL;
}

/* What is ready to be written. Start from {0}. */
struct sample_batch {
    struct sample_sum *sums; /* For whole dispatches. */
    size_t sum_count;
    uint64_t invalid;
    struct sampled_code *code;
    size_t code_count;
    struct sampled_gpu *gpus; /* Each comes once, with its first dispatch. */
    size_t gpu_count;
    struct problems problems;
};

#if PMCTAP_GPU
/* Takes what has come about since the last call. One thread. */
struct sample_batch samples_take(void);
#else
static inline struct sample_batch samples_take(void)
{
    return (struct sample_batch){0};
}
#endif
