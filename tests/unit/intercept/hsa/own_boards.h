#pragma once

#include <sys/shm.h>
#include <unistd.h>

/* A board outlives its processes, but this one goes when they have left it. */
static void doom_own_boards(void)
{
    struct shm_info unused;
    struct shmid_ds status;
    for (int place = shmctl(0, SHM_INFO, (struct shmid_ds *)&unused); place >= 0; place--) {
        int id = shmctl(place, SHM_STAT, &status);
        if (id >= 0 && status.shm_cpid == getpid())
            shmctl(id, IPC_RMID, NULL);
    }
}
