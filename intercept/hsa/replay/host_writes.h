/* What writes to the program's memory without a copy engine or a kernel.
 *
 * HIP does small copies and the staging of large ones with the CPU, at the start of the call or once it has waited for
 * the stream. A replay cannot wait for the whole call, which may be waiting for the held kernel. So a thread counts as
 * storing only until it gives the GPU work or waits for it, and is held back each time that it begins again.
 *
 * Nothing holds back a network card, so memory that MPI has been given counts as shared. */
#pragma once

#include <sys/types.h>

#include "intercept/hsa/api.h"

void host_writes_add_hooks(struct hsa_functions *hooks);

/* The calling thread is giving the GPU work, or is about to wait. Takes no lock. */
void host_writes_pause(void);

/* Whether no thread is storing. One that has been for long is taken to be waiting, for a lock of HIP's. */
bool host_writes_are_quiet(void);

/* Whether a thread other than that one has lately made a copy call, and so may be filling pinned memory for the next.
 */
bool host_writes_has_other_copier(pid_t thread);

/* Whether the calling thread is in a copy call. */
bool host_writes_is_copying(void);
