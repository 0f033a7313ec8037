#include "cli/workers/loaded_mpi.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/settings.h"

#include <dlfcn.h>
#include <pthread.h>

enum { MPICH_WORLD = 0x44000000, MPICH_BYTE = 0x4c00010d, MPICH_BITWISE_AND = 0x58000006 };
enum { THREAD_SERIALIZED = 2, STATUS_WORDS = 8, MESSAGE_BYTE_LIMIT = 1 << 30, EAGER_POLLS = 64 };

/* An int in MPICH and a pointer in Open MPI. Either is passed as a word. */
typedef uintptr_t world_handle;

static struct {
    int (*Init_thread)(int *count, char ***words, int required, int *provided);
    int (*Finalize)(void);
    int (*Abort)(world_handle world, int status);
    int (*Comm_rank)(world_handle world, int *rank);
    int (*Comm_size)(world_handle world, int *size);
    int (*Allreduce)(const void *in, void *out, int count, world_handle type, world_handle how, world_handle world);
    int (*Isend)(const void *bytes, int count, world_handle type, int rank, int tag, world_handle world, void *request);
    int (*Irecv)(void *bytes, int count, world_handle type, int rank, int tag, world_handle world, void *request);
    int (*Test)(void *request, int *is_done, void *status);
    int (*Iprobe)(int rank, int tag, world_handle world, int *is_there, void *status);
    world_handle world, byte, bitwise_and;
    int size;
} mpi;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A library that does not speak the launcher's protocol would make each rank a job of its own, or abort. */
static const struct {
    const char *variable, *library;
} libraries[] = {
    {"OMPI_COMM_WORLD_RANK", "libmpi.so.40"}, {"PMI_RANK", "libmpi_cray.so.12"},
    {"PALS_RANKID", "libmpi_cray.so.12"},     {"PMI_RANK", "libmpi.so.12"},
    {"PMI_RANK", "libmpich.so.12"},           {"PMI_PORT", "libmpi.so.12"},
    {"PMI_PORT", "libmpich.so.12"},           {"PMIX_RANK", "libmpi.so.40"},
    {"FLUX_TASK_RANK", "libmpi.so.40"},
};

static void *open_library(void)
{
    const char *named = settings_variable(SETTING_MPI_LIB);
    void *library = named ? dlopen(named, RTLD_NOW | RTLD_GLOBAL) : NULL;
    for (size_t i = 0; !named && !library && i < COUNT_OF(libraries); i++)
        library = getenv(libraries[i].variable) ? dlopen(libraries[i].library, RTLD_NOW | RTLD_GLOBAL) : NULL;
    return library;
}

#define FIND(name) (mpi.name = dlsym(library, "PMPI_" #name))

static bool load(void)
{
    void *library = open_library();
    if (!library)
        return false;
    world_handle open_world = (world_handle)dlsym(library, "ompi_mpi_comm_world");
    mpi.world = open_world ? open_world : MPICH_WORLD;
    mpi.byte = open_world ? (world_handle)dlsym(library, "ompi_mpi_byte") : MPICH_BYTE;
    mpi.bitwise_and = open_world ? (world_handle)dlsym(library, "ompi_mpi_op_band") : MPICH_BITWISE_AND;
    return FIND(Init_thread) && FIND(Finalize) && FIND(Abort) && FIND(Comm_rank) && FIND(Comm_size) &&
           FIND(Allreduce) && FIND(Isend) && FIND(Irecv) && FIND(Test) && FIND(Iprobe);
}

bool world_start(int rank)
{
    int provided = 0, own_rank = -1;
    /* Cray's would insist on a library for GPUs, which the job before this needed. */
    unsetenv("MPICH_GPU_SUPPORT_ENABLED");
    if (!load() || mpi.Init_thread(NULL, NULL, THREAD_SERIALIZED, &provided) != 0)
        return false;
    mpi.Comm_rank(mpi.world, &own_rank);
    mpi.Comm_size(mpi.world, &mpi.size);
    if (provided >= THREAD_SERIALIZED && own_rank == rank && mpi.size > 1)
        return true;
    mpi.Finalize();
    return false;
}

void world_finish(void)
{
    mpi.Finalize();
}

void world_abort(int status)
{
    pthread_mutex_lock(&lock);
    mpi.Abort(mpi.world, status);
    _exit(status);
}

int world_size(void)
{
    return mpi.size;
}

bool world_agrees(uint64_t number)
{
    uint64_t own[] = {number, ~number}, all[COUNT_OF(own)];
    mpi.Allreduce(own, all, sizeof own, mpi.byte, mpi.bitwise_and, mpi.world);
    return all[0] == ~all[1];
}

static void wait_for(world_handle *request)
{
    uint64_t status[STATUS_WORDS];
    int is_done = 0;
    for (uint64_t polls = 0; !is_done; polls++) {
        if (polls > EAGER_POLLS)
            clock_nap(polls * MICROSECOND < MILLISECOND ? polls * MICROSECOND : MILLISECOND);
        pthread_mutex_lock(&lock);
        mpi.Test(request, &is_done, status);
        pthread_mutex_unlock(&lock);
    }
}

static void transfer(bool sends, int rank, int tag, char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += MESSAGE_BYTE_LIMIT) {
        int count = size - done < MESSAGE_BYTE_LIMIT ? (int)(size - done) : MESSAGE_BYTE_LIMIT;
        world_handle request = 0;
        pthread_mutex_lock(&lock);
        if (sends)
            mpi.Isend(bytes + done, count, mpi.byte, rank, tag, mpi.world, &request);
        else
            mpi.Irecv(bytes + done, count, mpi.byte, rank, tag, mpi.world, &request);
        pthread_mutex_unlock(&lock);
        wait_for(&request);
    }
}

void world_send(int rank, int tag, const void *bytes, size_t size)
{
    transfer(true, rank, tag, (char *)bytes, size);
}

void world_receive(int rank, int tag, void *bytes, size_t size)
{
    transfer(false, rank, tag, bytes, size);
}

bool world_has_message(int rank, int tag)
{
    uint64_t status[STATUS_WORDS];
    int is_there = 0;
    pthread_mutex_lock(&lock);
    mpi.Iprobe(rank, tag, mpi.world, &is_there, status);
    pthread_mutex_unlock(&lock);
    return is_there;
}
