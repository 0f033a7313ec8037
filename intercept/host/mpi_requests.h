/* What is remembered of a request or a matched message until a later call names its handle. Any thread; no lock, and
 * memory only for as many as the program has had at once. */
#pragma once

#include "intercept/host/mpi_abi.h"

struct mpi_request {
    mpi_handle handle;
    bool is_known;
    bool is_active;                       /* A persistent one is only from its start to its completion. */
    struct mpi_members *members;          /* A reference of its own, for a receive's source. */
    bool is_receive;                      /* Its status will tell the size and the source. */
    uint64_t bytes, bytes_received, peer; /* Of each start of a persistent one. */
};

void mpi_requests_put(const struct mpi_request *request);

/* Removes it. Once MPI has freed a handle it may give it to another thread, so take it before such a call, and put it
 * back if it is still there afterwards. */
struct mpi_request mpi_requests_take(mpi_handle handle);
