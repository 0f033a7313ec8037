/* One copy as the program asked for it. The runtime may do it in several pieces, with copy engines or with kernels, or
 * on the CPU. Each piece holds a reference, and the row is written when the last has gone. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "intercept/host/launch.h"

struct numbered_gpu;
struct traced_copy;
struct traced_row;

/* Where a copy reads or writes. */
struct copy_place {
    bool is_gpu;
    const struct numbered_gpu *gpu; /* NULL for the host, and where only the pieces can tell. */
};

/* What the source of GPU rows does for us. */
struct copy_runtime {
    /* False for memory that it does not know, such as malloc's. */
    bool (*locate)(const void *memory, struct copy_place *place);
    /* Sees to it that traced_copies_flush is called until one more row has been settled. */
    void (*expect_row)(void);
};

void traced_copies_use(const struct copy_runtime *runtime);
struct copy_place traced_copies_locate(const void *memory, bool is_presumed_on_gpu);

/* NULL if it gets no row. It is owed from now, until one of the next two gives the caller's reference up. */
struct traced_copy *traced_copy_begin(struct range_state around);
void traced_copy_end(struct traced_copy *copy, struct copy_place to, struct copy_place from, uint64_t bytes);
void traced_copy_cancel(struct traced_copy *copy);

/* For the caller to add what else it knows, before the end. */
struct traced_row *traced_copy_row(struct traced_copy *copy);

/* While a thread is in a call of HIP, the runtime's copies are not the program's own: they are pieces of `copy`, or
 * with NULL nothing at all. */
void traced_copies_enter(struct traced_copy *copy);
void traced_copies_leave(void);
bool traced_copies_are_entered(void);

/* A piece's reference: to the copy that the calling thread has entered, if any, or to `copy`. */
struct traced_copy *traced_copy_join(void);
struct traced_copy *traced_copy_retain(struct traced_copy *copy);

/* Gives one back. Never waits. */
void traced_copy_release(struct traced_copy *copy);

/* Whether the GPU has been given anything to do during the call. */
bool traced_copy_is_shared(const struct traced_copy *copy);

/* The GPU is being given a piece, or was not after all. The row is lost if a piece is never added. */
void traced_copy_await_piece(struct traced_copy *copy);
void traced_copy_withdraw_piece(struct traced_copy *copy);

/* An awaited piece has ended on that GPU. Its times are 0 if it has none, and then the whole copy has none. */
void traced_copy_add_piece(struct traced_copy *copy, const struct numbered_gpu *gpu, uint64_t start_ns, uint64_t end_ns,
                           unsigned flags);

/* Writes the rows that were finished by traced_copy_release. Waits while the disk is behind. */
void traced_copies_flush(void);

/* Of the rows that the runtime was told to expect. Safe in a signal handler. */
uint64_t traced_copies_settled(void);
bool traced_copies_are_expected(void);

void traced_copies_after_fork(void);
