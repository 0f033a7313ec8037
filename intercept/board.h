/* Where one user's processes on a GPU take turns: a seat for each, in shared memory. Nobody ever waits for a lock
 * there, so a process may be killed or stopped at any point. All but opening and closing is called with the GPU's lock
 * held, and makes no system call. Every function takes NULL for a process that has no board. */
#pragma once

#include "intercept/gpu_source.h"

/* What a process has on the GPU. */
enum presence {
    PRESENCE_BUSY = 1,     /* Work that a counted kernel waits for. */
    PRESENCE_COUNTING = 2, /* Some of it is counted, so all others wait. */
    PRESENCE_LOOSE = 4,    /* Work that nobody waits for, and that adds to others' counts. */
};

/* Stands for the GPU in every process. */
uint64_t board_key(const struct source_gpu *gpu);

/* NULL if the board cannot be had, or is not this user's alone. */
struct board *board_open(uint64_t key);
void board_close(struct board *board);

/* The same number for all who share the board. */
uint32_t board_identity(const struct board *board);

/* Whether another process has been seen there. Needs no lock. */
bool board_has_company(const struct board *board);

/* For the collector, whose life a seat is tied to. The first takes a seat if need be, shows that this process runs, and
 * clears the seats of the dead. */
void board_attend(struct board *board, uint64_t now);
void board_leave(struct board *board);

/* Makes this process present for one more batch, or else notes that it waits. `may_be_awaited` if a kernel that it has
 * on the GPU may need that batch. */
bool board_take_turn(struct board *board, bool is_counted, bool may_be_awaited, uint64_t now);

/* For a process without a seat: opens the board, and waits for one turn of uncounted work. The same thread then leaves
 * and closes it. */
struct board *board_visit(uint64_t key);

/* Tells what is left on the GPU. It can add only PRESENCE_LOOSE. */
void board_settle(struct board *board, unsigned presence, uint64_t now);

/* Whether this process has nothing on the board that the collector must see to. */
bool board_is_idle(const struct board *board);

/* Whether another process waits with counted work, or with other work. */
bool board_has_waiter(const struct board *board, bool is_counted, uint64_t now);

/* A stamp from the last turn taken, and whether another process may have been on the GPU since that turn began. The
 * second needs no lock. */
uint32_t board_stamp(const struct board *board);
bool board_was_disturbed(const struct board *board, uint32_t stamp);
