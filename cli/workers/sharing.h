/* Work that is cut into shares. Workers, which are forked processes or the other ranks of an MPI job, each do one at a
 * time, and the command takes their replies in the order of the shares. So no output depends on their number, provided
 * that the shares do not. A worker knows only what it is sent. Main thread only. */
#pragma once

#include "cli/workers/wire.h"
#include "common/problems.h"

struct reply {
    struct wire wire;
    struct problems problems; /* the command gets them with the piece that is begun */
};

/* The worker's side. main.c lists them all, for ranks to find by name. */
struct task {
    const char *name;
    /* Both arguments outlive what it returns. */
    void *(*begin)(struct wire *setup, struct problems *problems); /* NULL, with `end`, if it has no state */
    /* False after a PROBLEM_MISTAKE. */
    bool (*work)(void *state, struct wire *request, struct reply *reply);
    void (*end)(void *state);
};

/* Call it where a reply may be cut. What is too much for memory then waits in a temporary file. */
void reply_may_end_piece(struct reply *reply);
/* Writing past `ulimit -f` would end the process by a signal. */
bool file_may_reach(uint64_t size);

/* The command's side. */
struct shared_work {
    const struct task *task;
    void *context;
    void (*set_up)(void *context, struct wire *setup); /* NULL for a task without state */
    /* For the next share; false, from then on, if there is none. If its worker has had one before, the command has by
     * now taken the replies before that one's, and nothing of that. */
    bool (*ask)(void *context, struct wire *request);
    bool is_also_for_one_core; /* without workers, the command does the shares itself */
};

/* The bytes of input that make a share, and whether that many are enough for workers or for a whole allocation. */
uint64_t share_bytes(void);
uint64_t share_bytes_of(uint64_t total); /* more where there are plenty, for work that costs something for each */
uint64_t share_bytes_held(void);         /* the most of which a worker keeps the rows in memory */
bool is_worth_sharing(uint64_t bytes);
bool is_worth_a_job(uint64_t bytes);

struct sharing;

/* NULL if there are no workers, or they are busy: the caller then does without. */
struct sharing *sharing_begin(const struct shared_work *work, struct problems *problems);
/* The next piece of a reply, which is valid until the one after it. NULL after the last, and after a failure. */
struct wire *sharing_next(struct sharing *sharing);
/* Whether that piece is the first of its share. */
bool sharing_has_new_share(const struct sharing *sharing);
/* At any time. Returns false if a share or a worker failed, which the problems then tell. */
bool sharing_end(struct sharing *sharing);
