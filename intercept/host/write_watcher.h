/* Calls of the program's in which a CPU or a network card may write to a GPU's memory, unseen by the runtime. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Any thread. Each may wait, and preserves errno. */
struct write_watcher {
    void (*enter_copy)(void); /* These bracket a copy call of HIP, and may nest. */
    void (*leave_copy)(void);
    void (*give_to_mpi)(const uintptr_t *arguments, size_t count);
};

/* NULL unless kernels are replayed. */
extern const struct write_watcher *_Atomic write_watcher;

static inline const struct write_watcher *write_watcher_find(void)
{
    return atomic_load_explicit(&write_watcher, memory_order_relaxed);
}

/* The second takes what the first returned. */
static inline const struct write_watcher *write_watcher_enter_copy(void)
{
    const struct write_watcher *watcher = write_watcher_find();
    if (watcher)
        watcher->enter_copy();
    return watcher;
}

static inline void write_watcher_leave_copy(const struct write_watcher *const *entered)
{
    if (*entered)
        (*entered)->leave_copy();
}
