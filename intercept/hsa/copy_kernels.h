/* The runtime does some copies and fills with kernels on a queue of its own, which no tool sees. This flags the counted
 * kernels that are on the GPU with them. */
#pragma once

#include "intercept/hsa/async_copy.h"

void copy_kernels_prepare(void);

/* In the place of hsa_memory_copy and hsa_amd_memory_fill. */
hsa_status_t copy_kernels_copy(void *to, const void *from, size_t bytes);
hsa_status_t copy_kernels_fill(void *memory, uint32_t value, size_t count);

/* Bracket the runtime's call. The first may put a list of its own in the place of the program's dependencies. */
struct runtime_copy *copy_kernels_begin(struct async_copy *asked);
void copy_kernels_end(struct runtime_copy *copy, bool is_accepted);

/* Lets the copies go that are ready, and forgets those that have ended or whose signal is `going`, if that is one.
 * Returns whether any moved. */
bool copy_kernels_advance(hsa_signal_t going);
bool copy_kernels_are_pending(void);
void copy_kernels_forget(void);
