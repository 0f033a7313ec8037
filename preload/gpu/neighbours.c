#include "preload/gpu/neighbours.h"

#include <fcntl.h>
#include <sys/sem.h>
#include <unistd.h>

#include "common/clock.h"
#include "intercept/board.h"

/* Ranks in separate containers share it too, as MPI needs that. Nobody can want a write lock on a folder. */
#define MEETING_PLACE "/dev/shm"

/* A circle is one of a GPU's bytes, and one of its semaphores, of which old kernels allow 250. */
enum { CIRCLE_COUNT = 1 << 24, SEMAPHORE_COUNT = 250 };

/* `count` is never 0, which would mean all that follow. */
static struct flock lock_on(const struct neighbours *neighbours, short type, int64_t first, int64_t count)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = neighbours->first_byte + first, .l_len = count};
}

static bool hold_lock(struct neighbours *neighbours)
{
    struct flock lock = lock_on(neighbours, F_RDLCK, 1 + (int64_t)neighbours->circle, 1);
    return held_file_is_intact(&neighbours->folder) ||
           (held_file_take(&neighbours->folder, open(MEETING_PLACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) &&
            fcntl(neighbours->folder.descriptor, F_OFD_SETLK, &lock) == 0);
}

/* These two return whether they could look. */
static bool look_at_locks(struct neighbours *neighbours, bool *are_there)
{
    struct flock below = lock_on(neighbours, F_WRLCK, 0, 1 + (int64_t)neighbours->circle);
    struct flock above =
        lock_on(neighbours, F_WRLCK, 2 + (int64_t)neighbours->circle, CIRCLE_COUNT - neighbours->circle);
    if (!hold_lock(neighbours) || fcntl(neighbours->folder.descriptor, F_OFD_GETLK, &below) != 0 ||
        fcntl(neighbours->folder.descriptor, F_OFD_GETLK, &above) != 0)
        return false;
    *are_there |= below.l_type != F_UNLCK || above.l_type != F_UNLCK;
    return true;
}

static bool look_at_semaphores(const struct neighbours *neighbours, bool *are_there)
{
    unsigned short members[SEMAPHORE_COUNT] = {0};
    if (neighbours->semaphores < 0 || semctl(neighbours->semaphores, 0, GETALL, members) != 0)
        return false;
    for (uint32_t i = 0; i < SEMAPHORE_COUNT; i++)
        *are_there |= members[i] > 0 && i != neighbours->circle % SEMAPHORE_COUNT;
    return true;
}

static bool add_members(const struct neighbours *neighbours, short count)
{
    struct sembuf change = {neighbours->circle % SEMAPHORE_COUNT, count, SEM_UNDO | IPC_NOWAIT};
    return semop(neighbours->semaphores, &change, 1) == 0;
}

/* Any user may have made the set, and GETALL writes as many values as it has. */
static void join_semaphores(struct neighbours *neighbours, uint64_t key)
{
    struct semid_ds status;
    neighbours->semaphores = semget((key_t)(key >> 33 | 1), SEMAPHORE_COUNT, IPC_CREAT | 0666);
    if (neighbours->semaphores < 0 || semctl(neighbours->semaphores, 0, IPC_STAT, &status) != 0 ||
        status.sem_nsems != SEMAPHORE_COUNT || !add_members(neighbours, 1))
        neighbours->semaphores = -1;
}

static void look(struct neighbours *neighbours, uint64_t now)
{
    bool are_there = false;
    bool has_locks = look_at_locks(neighbours, &are_there);
    neighbours->is_blind = !look_at_semaphores(neighbours, &are_there) && !has_locks;
    /* One that has gone may have stayed until just now. */
    if (are_there || neighbours->were_there)
        neighbours->there_until = are_there ? UINT64_MAX : now;
    neighbours->were_there = are_there;
    neighbours->looked_at = now;
}

/* For a process that is a circle by itself. It keeps off the semaphore of its own user's board. */
static uint32_t lone_circle(uint64_t key)
{
    uint32_t circle = (uint32_t)(clock_now() % (CIRCLE_COUNT - 1));
    struct board *board = board_open(key);
    circle += circle % SEMAPHORE_COUNT == board_identity(board) % CIRCLE_COUNT % SEMAPHORE_COUNT;
    board_close(board);
    return circle;
}

void neighbours_join(struct neighbours *neighbours, struct source_gpu *gpu)
{
    uint64_t key = board_key(gpu);
    gpu->board = gpu->counts ? board_open(key) : NULL;
    *neighbours = (struct neighbours){
        .board = gpu->board,
        .circle = gpu->board ? board_identity(gpu->board) % CIRCLE_COUNT : lone_circle(key),
        .first_byte = (int64_t)(key >> 2),
        .joined_by = getpid(),
    };
    join_semaphores(neighbours, key);
    look(neighbours, clock_now());
}

void neighbours_leave(struct neighbours *neighbours)
{
    if (neighbours->joined_by == getpid() && neighbours->semaphores >= 0)
        add_members(neighbours, -1);
    held_file_close(&neighbours->folder);
    board_close(neighbours->board);
    *neighbours = (struct neighbours){0};
}

bool neighbours_were_there(struct neighbours *neighbours, uint64_t since, uint64_t now)
{
    if (now >= neighbours->looked_at + MILLISECOND)
        look(neighbours, now);
    return neighbours->there_until > since;
}
