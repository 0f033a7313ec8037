#include "preload/gpu/neighbours.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/string_map.h"

/* Ranks in separate containers share it too, as MPI needs that. Nobody can want a write lock on a folder. */
#define MEETING_PLACE "/dev/shm"

static struct flock lock_on(const struct neighbours *neighbours, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = neighbours->byte, .l_len = 1};
}

static bool hold_lock(struct neighbours *neighbours)
{
    struct flock lock = lock_on(neighbours, F_RDLCK);
    return held_file_is_intact(&neighbours->folder) ||
           (held_file_take(&neighbours->folder, open(MEETING_PLACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) &&
            fcntl(neighbours->folder.descriptor, F_OFD_SETLK, &lock) == 0);
}

static void look(struct neighbours *neighbours, uint64_t now)
{
    struct flock other = lock_on(neighbours, F_WRLCK);
    bool are_there = hold_lock(neighbours) && fcntl(neighbours->folder.descriptor, F_OFD_GETLK, &other) == 0 &&
                     other.l_type != F_UNLCK;
    /* One that has gone may have stayed until just now. */
    if (are_there || neighbours->were_there)
        neighbours->there_until = are_there ? UINT64_MAX : now;
    neighbours->were_there = are_there;
    neighbours->looked_at = now;
}

void neighbours_join(struct neighbours *neighbours, const char *run_id, const char *pci, uint32_t driver_id)
{
    char *key = format_string("%s %s %u", run_id, pci, driver_id);
    *neighbours = (struct neighbours){.byte = (int64_t)(hash_bytes(key, strlen(key)) >> 2)};
    free(key);
    look(neighbours, clock_now());
}

void neighbours_leave(struct neighbours *neighbours)
{
    held_file_close(&neighbours->folder);
}

bool neighbours_were_there(struct neighbours *neighbours, uint64_t since, uint64_t now)
{
    if (now >= neighbours->looked_at + MILLISECOND)
        look(neighbours, now);
    return neighbours->there_until > since;
}
