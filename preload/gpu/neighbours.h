/* Tells whether a process that takes no turns with this one is using the same GPU: one of another user, or one that
 * counts nothing there. Processes that share a board are a circle. Each shows its circle in two ways that end with the
 * process, since file locks fail on some machines, and semaphores do not reach into every container. */
#pragma once

#include <stdint.h>

#include "common/held_file.h"
#include "intercept/gpu_source.h"

struct neighbours {
    struct board *board;
    uint32_t circle;
    struct held_file folder;
    int64_t first_byte;
    int semaphores; /* Or -1. */
    pid_t joined_by;
    bool is_blind; /* Neither way works. */
    uint64_t looked_at;
    bool were_there;
    uint64_t there_until;
};

/* Lets the others know that this process uses the GPU, until it ends or leaves, and gives a GPU that counts its board.
 */
void neighbours_join(struct neighbours *neighbours, struct source_gpu *gpu);

/* Only once the collector has stopped, or in a forked child. */
void neighbours_leave(struct neighbours *neighbours);

/* Whether one of another circle may have been there at some time from `since` to `now`. Looks at most once a
 * millisecond. One thread at a time. */
bool neighbours_were_there(struct neighbours *neighbours, uint64_t since, uint64_t now);
