/* What a thread gives to the packets that it reserves: the CPU counts and call site of the launch call that it is in,
 * and its ranges. */
#pragma once

#include "intercept/measurement.h"

/* Brackets a call that launches `function`. For a call that launches any number of kernels, such as a graph, `function`
 * is NULL: its CPU counts belong to no single row, and are dropped. Calls may nest. Both preserve errno. */
void launch_begin(const void *function);
void launch_end(bool succeeded);

/* The same for a call of several kernels that has a row of its own, which gets the CPU's counts: a reference, or NULL.
 */
void launch_begin_several(void);
struct launch_counts *launch_end_several(bool succeeded);

/* That of the launch call that the calling thread is in, or NULL. */
const char *launch_call_site(void);

/* The id of the traced call that the calling thread is in, or 0 for none. What the thread submits gets it as its
 * `correlation_id`. The first returns the id that it replaces, for the caller to put back. */
uint64_t launch_set_correlation(uint64_t id);
uint64_t launch_correlation(void);

/* The kernel whose name the calling thread's launches are to have, or NULL. Returns the one that it replaces. */
struct kernel *launch_set_label(struct kernel *label);

/* Gives a packet that the calling thread submits now its tid, region, pause, label, call site and CPU counts, and
 * within a launch call its function. A runtime's own thread has none of a launch's context, unless it has adopted it.
 */
void launch_describe(struct submission *dispatch);

/* For where the calling thread may be another launch's: gives it only a tid and the pause. */
void launch_describe_unknown(struct submission *dispatch);

/* For a runtime that always submits from a thread of its own. Whether one has been seen to, and a launch now would have
 * any context; the calling thread's context; the same given to the next kernel that the calling thread submits; and its
 * end, which also ends the calling thread's adoption. */
bool launch_needs_handing_over(void);
struct submission *launch_hand_over(void);
void launch_adopt(const struct submission *context);
void launch_take_back(struct submission *context);

/* A queue is being made, and so many launches may be on their way to it at once. Their memory is touched now, not in
 * step with them. */
void launch_expect(size_t count);

/* Whether a thread of HIP's submits the kernels, some time after their launches (AMD_DIRECT_DISPATCH=0). */
bool launch_is_deferred(void);

/* A packet has reached its source, and is one of the program's kernels. Completes its context. Any thread. */
void launch_note_kernel(struct submission *dispatch);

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

/* From ranges.c: the ranges around the calling thread, and whether the program has paused it. */
struct range_state {
    struct region *region; /* NULL outside any range. Valid until the thread's next roctx call; retain it to keep it. */
    bool is_paused;
};

/* Allocates only if another thread has started or stopped a range since this thread last asked. */
struct range_state ranges_current(void);

/* For a forked child, in which another thread may have held the lock. */
void ranges_after_fork(void);
