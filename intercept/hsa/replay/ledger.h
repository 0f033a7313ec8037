/* All memory of the program that a kernel can reach, by the address that the kernel sees. Any thread, unless stated. */
#pragma once

#include "intercept/hsa/gpu.h"

enum extent_trait {
    EXTENT_SHARED = 1,       /* With another process or device. */
    EXTENT_OPEN = 2,         /* To a GPU other than its owner. */
    EXTENT_FINE_GRAINED = 4, /* So the host or a peer may use it while a kernel runs. */
    EXTENT_CONSTANT = 8,     /* No kernel writes it. */
    EXTENT_MAPPED = 16,      /* Virtual memory, which the program may use as one with the mappings beside it. */
    EXTENT_NO_ACCESS = 32,   /* A mapping that no GPU may use yet. */
    EXTENT_ARGUMENTS = 64,   /* Kernels' arguments lie in it, so the host writes it at any time. */
    EXTENT_OF_COPY = 128, /* Pageable memory that HIP has pinned for a copy, and may keep so. It is not for kernels. */
    EXTENT_MANAGED = 256,
    EXTENT_WRITTEN_BY_OTHERS = 512, /* A GPU's, in which a CPU or a network card has been seen to write. */
};

struct memory_extent {
    uint64_t address, bytes;
    struct hsa_gpu *owner;      /* NULL for the host's memory. */
    uint64_t on_host;           /* Where the CPU has the host's memory. */
    hsa_amd_memory_pool_t pool; /* Or 0. */
    uint64_t key;               /* What it is given up by: an address, a handle of virtual memory, or an executable. */
    uint64_t code, code_bytes;  /* For a module's variables, the whole of its code object. */
    unsigned traits;
    bool is_gone; /* In a survey, and for ledger_pin alone: freed since. */
};

static inline uint64_t extent_end(const struct memory_extent *extent)
{
    return extent->address + extent->bytes;
}

void ledger_add(const struct memory_extent *extent);

/* These come before the memory is freed, and wait while it is pinned. The first takes one extent with that key, the
 * second those of an executable, and the third all that overlap. */
void ledger_remove(uint64_t key);
void ledger_remove_module(hsa_executable_t executable);
void ledger_remove_range(uint64_t address, uint64_t bytes);

/* Calls `change` for each extent that overlaps the range, or with 0 bytes for each that has `address` as its key.
 * Returns whether there was any. */
bool ledger_change(uint64_t address, uint64_t bytes, void (*change)(struct memory_extent *extent, const void *context),
                   const void *context);

/* The same, to add traits. */
bool ledger_mark(uint64_t address, uint64_t bytes, unsigned traits);

void ledger_clear(void);

/* The ledger at one moment: in order, with neighbouring host memory joined, and without what no GPU may use. */
struct memory_survey {
    struct memory_extent *extents;
    size_t count;
};

/* For one thread, and valid until its next call. */
const struct memory_survey *ledger_survey(void);

/* NULL if none holds that address. */
const struct memory_extent *survey_find(const struct memory_survey *survey, uint64_t address);

/* The same, but also for an address just past one, or up to a page before it, as for an array that counts from 1. */
const struct memory_extent *survey_find_near(const struct memory_survey *survey, uint64_t address);

/* Keeps an extent of the survey from being freed, until the second call. False, and not pinned, if it has been. Hold it
 * only for work that ends by itself. */
bool ledger_pin(const struct memory_extent *extent);
void ledger_unpin(void);

/* Whether a GPU's extent of the survey has been freed. */
bool ledger_has_lost(const struct memory_extent *extent);
