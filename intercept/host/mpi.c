/* Learns the rank from MPI, whichever MPI it is and whichever binding the program calls. Sends no message.
 *
 * No MPI header is used, as one binary serves all. Both the MPI_ and the PMPI_ forms are wrapped, because several
 * Fortran bindings call only the second. */
#include <errno.h>
#include <stdint.h>

#include "common/job.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/host/mpi_call.h"

typedef int init_function(int *argc, char ***argv);
typedef int init_thread_function(int *argc, char ***argv, int required, int *provided);
typedef int finalize_function(void);

/* An MPI_ call often comes back as its PMPI_ form, through the MPI itself or through another tool. */
static _Thread_local int nesting;

static bool ask_world(uintptr_t world, const char *question, int *answer)
{
    int (*ask)(uintptr_t, int *) = (int (*)(uintptr_t, int *))next_symbol(question);
    return ask && ask(world, answer) == MPI_SUCCEEDED;
}

static int after_init(int status)
{
    if (--nesting > 0 || status != MPI_SUCCEEDED)
        return status;
    int saved_errno = errno;
    enum mpi_family family = mpi_find_family();
    mpi_handle world = mpi_find_world(family);
    struct job job;
    if (!world || !ask_world(world, "PMPI_Comm_rank", &job.rank) || !ask_world(world, "PMPI_Comm_size", &job.size))
        job_describe(&job);
    intercept_callbacks.mpi_started(job.rank, job.size);
    mpi_start_tracing(family);
    errno = saved_errno;
    return status;
}

static int init(const char *name, int *argc, char ***argv)
{
    init_function *real = (init_function *)next_symbol(name);
    nesting++;
    return after_init(real ? real(argc, argv) : MPI_FAILED);
}

static int init_thread(const char *name, int *argc, char ***argv, int required, int *provided)
{
    init_thread_function *real = (init_thread_function *)next_symbol(name);
    nesting++;
    return after_init(real ? real(argc, argv, required, provided) : MPI_FAILED);
}

static int finalize(const char *name)
{
    finalize_function *real = (finalize_function *)next_symbol(name);
    if (nesting++ == 0) {
        int saved_errno = errno;
        mpi_stop_tracing();
        intercept_callbacks.mpi_finalizing();
        errno = saved_errno;
    }
    int status = real ? real() : MPI_FAILED;
    nesting--;
    return status;
}

#define WRAP(prefix)                                                                                                   \
    EXPORTED int prefix##_Init(int *argc, char ***argv)                                                                \
    {                                                                                                                  \
        return init(__func__, argc, argv);                                                                             \
    }                                                                                                                  \
    EXPORTED int prefix##_Init_thread(int *argc, char ***argv, int required, int *provided)                            \
    {                                                                                                                  \
        return init_thread(__func__, argc, argv, required, provided);                                                  \
    }                                                                                                                  \
    EXPORTED int prefix##_Finalize(void)                                                                               \
    {                                                                                                                  \
        return finalize(__func__);                                                                                     \
    }

WRAP(MPI)
WRAP(PMPI)
