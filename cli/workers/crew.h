/* Inside cli/workers: the workers of either sort, and how messages reach them. */
#pragma once

#include "cli/workers/sharing.h"

struct crew {
    size_t count; /* of workers, which are numbered from 0. To a worker, the command is 0. */
    bool (*send)(struct crew *crew, size_t peer, const void *bytes, size_t size);
    bool (*receive)(struct crew *crew, size_t peer, void *bytes, size_t size); /* each `send` takes one */
    /* NULL for workers that stay for more work, and so must be heard out. */
    void (*disband)(struct crew *crew);
};

/* NULL if one core is all that this process may use. */
struct crew *crew_of_cores(const struct task *task);
/* NULL unless this is the first rank of a team. */
struct crew *crew_of_ranks(struct problems *problems);

/* A worker's life. `tasks` end with NULL. Returns whether it was dismissed in good order. */
bool crew_serve(struct crew *crew, const struct task *const *tasks);
void crew_dismiss(struct crew *crew);

/* What PMCTAP_WORKERS allows. */
size_t crew_limit(void);
