/* One call of an MPI function, described by the roles of its arguments, and the row that it gets. */
#pragma once

#include "intercept/host/mpi_abi.h"
#include "intercept/host/trace.h"

enum { MPI_ARGUMENT_LIMIT = 12 };

enum mpi_role {
    ROLE_SEND_BUFFER = 'b',
    ROLE_SEND_COUNT = 'n',
    ROLE_SEND_COUNTS = 'v',
    ROLE_SEND_TYPE = 't',
    ROLE_SEND_TYPES = 'w',
    ROLE_RECEIVE_BUFFER = 'B',
    ROLE_RECEIVE_COUNT = 'N',
    ROLE_RECEIVE_COUNTS = 'V',
    ROLE_RECEIVE_TYPE = 'T',
    ROLE_RECEIVE_TYPES = 'W',
    ROLE_DESTINATION = 'd',
    ROLE_SOURCE = 'S',
    ROLE_ROOT = 'r',
    ROLE_COMMUNICATOR = 'c',
    ROLE_NEW_REQUEST = 'q',
    ROLE_NEW_PERSISTENT = 'p',
    ROLE_NEW_WITHOUT_STATUS = 'u',
    ROLE_NEW_MESSAGE = 'm',
    ROLE_MESSAGE = 'M',
    ROLE_REQUESTS = 'Q',
    ROLE_REQUEST_COUNT = 'k',
    ROLE_STATUS = 's',
    ROLE_STATUSES = 'A',
    ROLE_INDICES = 'i',
    ROLE_DONE_COUNT = 'o',
    ROLE_POLLED_COUNT = 'O', /* This and the next are 0 after a poll that found nothing. */
    ROLE_POLLED_FLAG = 'f',
    ROLE_LIMIT = 128,
};

enum mpi_form { FORM_MESSAGE, FORM_PROBE, FORM_COLLECTIVE, FORM_START, FORM_COMPLETE, FORM_FREE };

/* Which ranks send or receive in a collective, and whether that is one block or one for each rank. */
enum mpi_share { NOTHING, ONE, EACH, EACH_LOCAL, ROOT_ONE, ROOT_EACH, OTHERS_ONE, LATER_ONE };

struct mpi_function {
    char name[sizeof "MPI_Reduce_scatter_block_init"];
    char roles[MPI_ARGUMENT_LIMIT + 1];
    uint8_t form, sends, receives;
    bool has_large_counts;
};

struct mpi_call {
    const struct mpi_function *function;
    uintptr_t *arguments;       /* MPI_ARGUMENT_LIMIT of them. */
    uint8_t places[ROLE_LIMIT]; /* Of each role's argument, from 1. */
};

/* What a row tells of a call. Each may be TRACE_UNKNOWN. */
struct mpi_traffic {
    uint64_t bytes, bytes_received, peer;
};

#define NO_TRAFFIC ((struct mpi_traffic){TRACE_UNKNOWN, TRACE_UNKNOWN, TRACE_UNKNOWN})

static inline bool call_has(const struct mpi_call *call, enum mpi_role role)
{
    return call->places[role] != 0;
}

static inline uintptr_t call_word(const struct mpi_call *call, enum mpi_role role)
{
    return call->arguments[call->places[role] - 1];
}

static inline int call_int(const struct mpi_call *call, enum mpi_role role)
{
    return (int)call_word(call, role);
}

static inline void *call_pointer(const struct mpi_call *call, enum mpi_role role)
{
    return (void *)call_word(call, role);
}

static inline int64_t call_count(const struct mpi_call *call, enum mpi_role role)
{
    return call->function->has_large_counts ? (int64_t)call_word(call, role) : call_int(call, role);
}

/* From mpi_collectives.c, for one that has succeeded. */
struct mpi_traffic mpi_collective_traffic(const struct mpi_call *call);

/* From mpi_call.c. */

/* Makes the call as it is. Arguments beyond a function's own do no harm. */
int mpi_call_plainly(void *real, const uintptr_t *arguments);

/* Makes it and gives it a row. It may change `arguments`. */
int mpi_call_traced(const struct mpi_function *function, void *real, uintptr_t *arguments);

/* From mpi_wrappers.c. */

/* For when MPI has started, and for when it is about to end. */
void mpi_start_tracing(enum mpi_family family);
void mpi_stop_tracing(void);

/* Whether that start has been seen under --trace mpi. */
bool mpi_has_started(void);
