#include "intercept/host/mpi_abi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/host/trace.h"

enum { VERSION_TEXT_SIZE = 32768, STANDARD_WORLD = 0x101, MPICH_WORLD = 0x44000000, MPICH_BYTE = 0x4c00010d };

/* What the members of the MPICH ABI initiative call themselves. */
static const char *const mpich_family[] = {"MPICH", "MVAPICH", "Intel(R) MPI", "ParaStation"};

static const struct mpi_abi mpich_abi = {.handle_size = sizeof(int),
                                         .status_size = 5 * sizeof(int),
                                         .source_offset = 2 * sizeof(int),
                                         .ignored_status = 1,
                                         .in_place = UINTPTR_MAX,
                                         .no_process = -1,
                                         .root = -3};
static const struct mpi_abi open_mpi_abi = {.handle_size = sizeof(void *),
                                            .status_size = 4 * sizeof(int) + sizeof(size_t),
                                            .source_offset = 0,
                                            .ignored_status = 0,
                                            .in_place = 1,
                                            .no_process = -2,
                                            .root = -4};

typedef int attribute_copier(mpi_handle communicator, int key, void *context, void *value, void *copy, int *is_copied);
typedef int attribute_deleter(mpi_handle communicator, int key, void *value, void *context);

static struct {
    int (*Type_size_x)(mpi_handle type, int64_t *size);
    int (*Get_elements_x)(const void *status, mpi_handle type, int64_t *count);
    int (*Test_cancelled)(const void *status, int *is_cancelled);
    int (*Comm_rank)(mpi_handle communicator, int *rank);
    int (*Comm_size)(mpi_handle communicator, int *size);
    int (*Comm_test_inter)(mpi_handle communicator, int *is_inter);
    int (*Comm_group)(mpi_handle communicator, void *group);
    int (*Comm_remote_group)(mpi_handle communicator, void *group);
    int (*Group_size)(mpi_handle group, int *size);
    int (*Group_translate_ranks)(mpi_handle from, int count, const int *ranks, mpi_handle to, int *translated);
    int (*Group_free)(void *group);
    int (*Comm_create_keyval)(attribute_copier *copier, attribute_deleter *deleter, int *key, void *context);
    int (*Comm_get_attr)(mpi_handle communicator, int key, void *value, int *is_set);
    int (*Comm_set_attr)(mpi_handle communicator, int key, void *value);
} mpi;

struct mpi_abi mpi_abi;
static struct mpi_members world_members;
static int members_key;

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

enum mpi_family mpi_find_family(void)
{
    if (has_standard_abi())
        return FAMILY_STANDARD;
    if (has_mpich_abi())
        return FAMILY_MPICH;
    return mpi_find_world(FAMILY_OPEN_MPI) ? FAMILY_OPEN_MPI : FAMILY_UNKNOWN;
}

/* The executable may hold the live copy of one of Open MPI's objects. */
mpi_handle mpi_find_world(enum mpi_family family)
{
    if (family == FAMILY_OPEN_MPI)
        return (mpi_handle)any_symbol("ompi_mpi_comm_world");
    return family == FAMILY_MPICH ? MPICH_WORLD : family == FAMILY_STANDARD ? STANDARD_WORLD : 0;
}

#define FIND(name) (mpi.name = next_symbol("PMPI_" #name))

static bool find_functions(void)
{
    return FIND(Type_size_x) && FIND(Get_elements_x) && FIND(Test_cancelled) && FIND(Comm_rank) && FIND(Comm_size) &&
           FIND(Comm_test_inter) && FIND(Comm_group) && FIND(Comm_remote_group) && FIND(Group_size) &&
           FIND(Group_translate_ranks) && FIND(Group_free) && FIND(Comm_create_keyval) && FIND(Comm_get_attr) &&
           FIND(Comm_set_attr);
}

static int copy_nothing(mpi_handle communicator, int key, void *context, void *value, void *copy, int *is_copied)
{
    (void)communicator, (void)key, (void)context, (void)value, (void)copy;
    *is_copied = 0;
    return MPI_SUCCEEDED;
}

static int delete_members(mpi_handle communicator, int key, void *members, void *context)
{
    (void)communicator, (void)key, (void)context;
    mpi_members_release(members);
    return MPI_SUCCEEDED;
}

bool mpi_abi_adopt(enum mpi_family family)
{
    Dl_info library;
    if ((family != FAMILY_MPICH && family != FAMILY_OPEN_MPI) || !find_functions() ||
        !dladdr((void *)mpi.Comm_create_keyval, &library))
        return false;
    mpi_abi = family == FAMILY_MPICH ? mpich_abi : open_mpi_abi;
    mpi_abi.world = mpi_find_world(family);
    mpi_abi.byte = family == FAMILY_MPICH ? MPICH_BYTE : (mpi_handle)any_symbol("ompi_mpi_byte");
    mpi_abi.library = library.dli_fbase;
    mpi.Comm_rank(mpi_abi.world, &world_members.rank);
    mpi.Comm_size(mpi_abi.world, &world_members.size);
    world_members.peer_count = world_members.size;
    return mpi_abi.byte && mpi.Comm_create_keyval(copy_nothing, delete_members, &members_key, NULL) == MPI_SUCCEEDED;
}

mpi_handle mpi_handle_at(const void *array, size_t index)
{
    return mpi_abi.handle_size == sizeof(uint32_t) ? ((const uint32_t *)array)[index]
                                                   : ((const mpi_handle *)array)[index];
}

uint64_t mpi_bytes(int64_t count, mpi_handle type)
{
    int64_t size = 0;
    if (count < 0 || (count > 0 && mpi.Type_size_x(type, &size) != MPI_SUCCEEDED) || size < 0)
        return TRACE_UNKNOWN;
    return (uint64_t)count * (uint64_t)size;
}

/* Both families keep a status's size in bytes, whatever the type. */
uint64_t mpi_bytes_received(const void *status)
{
    int64_t bytes;
    return mpi.Get_elements_x(status, mpi_abi.byte, &bytes) == MPI_SUCCEEDED && bytes >= 0 ? (uint64_t)bytes
                                                                                           : TRACE_UNKNOWN;
}

int mpi_source(const void *status, bool may_be_cancelled)
{
    int is_cancelled = 0;
    if (may_be_cancelled)
        mpi.Test_cancelled(status, &is_cancelled);
    return is_cancelled ? -1 : *(const int *)((const char *)status + mpi_abi.source_offset);
}

static struct mpi_members *known_members(mpi_handle communicator)
{
    struct mpi_members *members = NULL;
    int is_set = 0;
    return mpi.Comm_get_attr(communicator, members_key, (void *)&members, &is_set) == MPI_SUCCEEDED && is_set ? members
                                                                                                              : NULL;
}

static struct mpi_members *attach_members(mpi_handle communicator)
{
    int is_inter = 0, peer_count = 0;
    mpi_handle peers = 0;
    mpi.Comm_test_inter(communicator, &is_inter);
    if ((is_inter ? mpi.Comm_remote_group : mpi.Comm_group)(communicator, &peers) != MPI_SUCCEEDED)
        return NULL;
    mpi.Group_size(mpi_handle_at(&peers, 0), &peer_count);
    struct mpi_members *members = allocate(1, sizeof *members + (size_t)peer_count * sizeof(int));
    members->references = 1;
    members->is_inter = is_inter;
    members->peer_count = peer_count;
    members->peers = peers;
    mpi.Comm_rank(communicator, &members->rank);
    mpi.Comm_size(communicator, &members->size);
    if (mpi.Comm_set_attr(communicator, members_key, members) == MPI_SUCCEEDED)
        return members;
    mpi_members_release(members);
    return NULL;
}

struct mpi_members *mpi_members_of(mpi_handle communicator)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if ((mpi_abi.handle_size == sizeof(uint32_t) ? (uint32_t)communicator : communicator) == mpi_abi.world)
        return &world_members;
    struct mpi_members *members = known_members(communicator);
    if (members || memory_is_short())
        return members;
    /* A second thread's attribute would delete the first's. */
    pthread_mutex_lock(&lock);
    members = known_members(communicator);
    members = members ? members : attach_members(communicator);
    pthread_mutex_unlock(&lock);
    return members;
}

struct mpi_members *mpi_members_retain(struct mpi_members *members)
{
    if (members && members != &world_members)
        members->references++;
    return members;
}

void mpi_members_release(struct mpi_members *members)
{
    if (!members || members == &world_members || --members->references > 0)
        return;
    mpi.Group_free(&members->peers);
    free(members);
}

uint64_t mpi_world_rank(struct mpi_members *members, int peer)
{
    if (!members || peer < 0 || peer >= members->peer_count)
        return TRACE_UNKNOWN;
    if (members == &world_members)
        return (uint64_t)peer;
    mpi_handle world = 0;
    if (members->world_ranks_plus_one[peer] == 0 && mpi.Comm_group(mpi_abi.world, &world) == MPI_SUCCEEDED) {
        int rank = -1;
        mpi.Group_translate_ranks(mpi_handle_at(&members->peers, 0), 1, &peer, mpi_handle_at(&world, 0), &rank);
        mpi.Group_free(&world);
        members->world_ranks_plus_one[peer] = rank < 0 ? -1 : rank + 1;
    }
    int rank = members->world_ranks_plus_one[peer] - 1;
    return rank < 0 ? TRACE_UNKNOWN : (uint64_t)rank;
}
