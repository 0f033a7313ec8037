/* What differs between the families of MPI, and the questions that tracing asks of the one in use. All but
 * mpi_abi_adopt are for any thread, between MPI_Init and MPI_Finalize, and with handles that MPI has accepted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MPI_SUCCEEDED = 0, MPI_FAILED = 1 /* The classes' numbers differ, but 0 is always success. */ };

/* Integer and pointer handles travel in the same registers. */
typedef uintptr_t mpi_handle;

enum mpi_family { FAMILY_UNKNOWN, FAMILY_STANDARD, FAMILY_MPICH, FAMILY_OPEN_MPI };

struct mpi_abi {
    size_t handle_size, status_size, source_offset;
    uintptr_t ignored_status, in_place;
    int no_process, root;
    mpi_handle world, byte;
    const void *library; /* Where it is loaded. */
};

/* A status of either family fits. */
struct mpi_status {
    uint64_t words[4];
};

/* Valid once mpi_abi_adopt has succeeded. */
extern struct mpi_abi mpi_abi;

/* Of the MPI that has been started. Its MPI_COMM_WORLD is 0 if it is unknown, as it would abort on a wrong handle. */
enum mpi_family mpi_find_family(void);
mpi_handle mpi_find_world(enum mpi_family family);

/* False if calls of that MPI cannot be traced. */
bool mpi_abi_adopt(enum mpi_family family);

mpi_handle mpi_handle_at(const void *array, size_t index);

/* These are TRACE_UNKNOWN if MPI does not tell. The type of 0 items may be any number. */
uint64_t mpi_bytes(int64_t count, mpi_handle type);
uint64_t mpi_bytes_received(const void *status);

/* Negative if no message came: from MPI_PROC_NULL, to an inactive request, or to one that was cancelled. */
int mpi_source(const void *status, bool may_be_cancelled);

/* A communicator's processes. It lives as long as the communicator, or as a reference to it. */
struct mpi_members {
    _Atomic uint32_t references;
    bool is_inter;
    int rank, size;
    int peer_count; /* The remote size of an intercommunicator. */
    mpi_handle peers;
    _Atomic int world_ranks_plus_one[]; /* 0 until asked for. */
};

/* NULL if MPI does not tell. The other three take that too. */
struct mpi_members *mpi_members_of(mpi_handle communicator);
struct mpi_members *mpi_members_retain(struct mpi_members *members);
void mpi_members_release(struct mpi_members *members);

/* TRACE_UNKNOWN for a wildcard, and for a process outside MPI_COMM_WORLD. */
uint64_t mpi_world_rank(struct mpi_members *members, int peer);
