/* The ranges that a program opens, through roctx or Kokkos, and its pauses. Each range gets a row, and names the region
 * of what happens in it. Any thread; errno is preserved. */
#pragma once

#include "intercept/measurement.h"

/* The calling thread's own. Both return the range's level, from 0, and the second -1 if none is open. */
int ranges_push(const char *name);
int ranges_pop(void);

/* These enclose the work of all threads, and any may stop them. An id has a meaning only for its `issuer`. */
void ranges_start(const char *name, const void *issuer, uint64_t id);
void ranges_stop(const void *issuer, uint64_t id);

/* A `tid` of 0 stands for the whole process. */
void ranges_set_paused(uint64_t tid, bool is_paused);
bool ranges_were_ever_paused(void);

/* While the calling thread passes a call on to another tool, what that tool does through roctx only repeats it. */
extern _Thread_local unsigned ranges_passing_on;

#define PASS_ON(statement)                                                                                             \
    do {                                                                                                               \
        ranges_passing_on++;                                                                                           \
        statement;                                                                                                     \
        ranges_passing_on--;                                                                                           \
    } while (0)
