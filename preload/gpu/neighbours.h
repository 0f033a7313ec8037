/* Tells whether another process of this run is using the same GPU, with no message between them and no file to clean
 * up: each holds a read lock on one byte, chosen by the run and the GPU, of a folder that all on the node can see. */
#pragma once

#include <stdint.h>

#include "common/held_file.h"

struct neighbours {
    struct held_file folder;
    int64_t byte;
    uint64_t looked_at;
    bool were_there;
    uint64_t there_until;
};

/* Lets the others know that this process uses the GPU, until it ends or leaves. Partitions may share an address,
 * and old runtimes give no id, so it takes both to tell GPUs apart. */
void neighbours_join(struct neighbours *neighbours, const char *run_id, const char *pci, uint32_t driver_id);
void neighbours_leave(struct neighbours *neighbours);

/* Whether another may have been there at some time from `since` to `now`. Looks at most once a millisecond. One thread
 * at a time. */
bool neighbours_were_there(struct neighbours *neighbours, uint64_t since, uint64_t now);
