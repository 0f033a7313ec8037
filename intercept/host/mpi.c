/* Learns the rank from MPI, whichever MPI it is and whichever binding the program calls. Sends no message.
 *
 * No MPI header is used, as one binary serves all. Both the MPI_ and the PMPI_ forms are wrapped, because several
 * Fortran bindings call only the second. */
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "common/job.h"
#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"

enum {
    MPI_SUCCEEDED = 0,
    MPI_FAILED = 1, /* the classes' numbers differ between MPIs, but 0 is always success */
    VERSION_TEXT_SIZE = 32768,
    MPICH_WORLD = 0x44000000,
    STANDARD_ABI_WORLD = 0x101,
};

typedef int init_function(int *argc, char ***argv);
typedef int init_thread_function(int *argc, char ***argv, int required, int *provided);
typedef int finalize_function(void);

/* What the members of the MPICH ABI initiative call themselves. */
static const char *const mpich_family[] = {"MPICH", "MVAPICH", "Intel(R) MPI", "ParaStation"};

/* An MPI_ call often comes back as its PMPI_ form, through the MPI itself or through another tool. */
static _Thread_local int nesting;

static bool has_standard_abi(void)
{
    int (*get_version)(int *, int *) = (int (*)(int *, int *))next_symbol("PMPI_Abi_get_version");
    int major, minor;
    return get_version && get_version(&major, &minor) == MPI_SUCCEEDED && major >= 1;
}

static bool has_mpich_abi(void)
{
    int (*get_version)(char *, int *) = (int (*)(char *, int *))next_symbol("PMPI_Get_library_version");
    OWNED char *version = allocate(VERSION_TEXT_SIZE, 1);
    int length;
    bool found = false;
    if (get_version && get_version(version, &length) == MPI_SUCCEEDED)
        for (size_t i = 0; i < COUNT_OF(mpich_family); i++)
            found |= strstr(version, mpich_family[i]) != NULL;
    return found;
}

/* MPI_COMM_WORLD, or 0 for an unknown MPI, which would abort on a wrong handle. Integer and pointer handles travel in
 * the same register. */
static uintptr_t find_world(void)
{
    if (has_standard_abi())
        return STANDARD_ABI_WORLD;
    if (has_mpich_abi())
        return MPICH_WORLD;
    /* The executable may hold the live copy of this object, so the global order comes first. */
    void *world = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    return (uintptr_t)(world ? world : next_symbol("ompi_mpi_comm_world"));
}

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
    uintptr_t world = find_world();
    struct job job;
    if (!world || !ask_world(world, "PMPI_Comm_rank", &job.rank) || !ask_world(world, "PMPI_Comm_size", &job.size))
        job_describe(&job);
    intercept_callbacks.mpi_started(job.rank, job.size);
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
