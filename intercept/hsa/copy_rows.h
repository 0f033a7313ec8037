/* Under --trace copies, times what the runtime copies. The program keeps its own signals: the times are read from each
 * when it has fallen, and before the program can use it again. Any thread. */
#pragma once

#include "intercept/hsa/async_copy.h"
#include "intercept/hsa/gpu.h"
#include "intercept/hsa/partners.h"

/* When the runtime starts. Returns whether copies are traced, and if not, only copy_rows_see_kernel may follow. */
bool copy_rows_prepare(void);

/* Bracket the runtime's call. */
struct traced_copy *copy_rows_begin(const struct async_copy *asked);
void copy_rows_end(struct traced_copy *copy, const struct async_copy *asked, bool is_accepted);

/* Has `copy` do a copy that the program waits for. The GPU tells no times of those. */
hsa_status_t copy_rows_wait_for(__typeof__(hsa_memory_copy) *copy, void *to, const void *from, size_t bytes);

/* For the packet handler, before the dispatch is chosen. If it is one of the kernels with which HIP and OpenCL copy,
 * and no call has claimed it, it becomes a copy of its own. */
void copy_rows_see_kernel(struct submission *dispatch, struct kernel_arguments arguments);

/* The program is about to store into the signal, or to destroy it. */
void copy_rows_before_change(hsa_signal_t signal, bool is_going);

/* For the collector. The first writes the rows of the copies that have ended, and returns whether any had. If the
 * second returns false, the next copy will wake the collector. */
bool copy_rows_collect(void);
bool copy_rows_are_pending(void);

/* For when the runtime shuts down. The copies that have not ended are lost. */
void copy_rows_forget(void);
