/* The launch call that a thread is in: its CPU counts and its call site, for the packets that it reserves. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Brackets a call that launches `function`. For a call that launches any number of kernels, such as a graph, `function`
 * is NULL: its CPU counts belong to no single row, and are dropped. Calls may nest. Both preserve errno. */
void launch_begin(const void *function);
void launch_end(bool succeeded);

/* A reserved packet that waits for the CPU counts of the launch. */
struct launch_tie {
    /* Called on the launching thread. `values` is NULL if there are none. */
    void (*close)(const struct launch_tie *tie, const uint64_t *values);
    void *gpu;
    uint64_t index;
    uint32_t queue_id;
};

struct launch_context {
    const void *function;
    const char *call_site;
    bool counts_cpu; /* If so, the packet is to be tied. */
};

/* For a packet that the calling thread reserves now. All empty outside a launch call. */
struct launch_context launch_context(void);
void launch_add_tie(const struct launch_tie *tie);

/* Whether the packet that the calling thread reserves now was launched during a pause. `is_paused` is that thread's own
 * state, which says nothing if the thread is HIP's. */
bool launch_is_paused(bool is_paused);

/* One of the program's kernels has reached the packet handler. Any thread. */
void launch_note_arrival(void);

/* No later launch of `function` will get a row, so its CPU counts and call site need not be taken. Any thread. */
void launch_mark_unwanted(const void *function);

/* Forgets those marks, for when code has been unloaded and its addresses may be reused. */
void launch_forget_unwanted(void);

/* Whether any launch call has succeeded, and whether a packet was ever reserved from within one. */
bool launch_any_seen(void);
bool launch_any_tied(void);

/* The calling thread's id, without a system call after the first. */
uint32_t current_tid(void);

void launch_after_fork(void);
