/* The file descriptors behind PAPI's counters.
 *
 * PAPI takes the lowest free numbers, lets them survive exec, and would read or close the program's own file if the
 * program closed one and got its number again. So our private copies open and close through this file: descriptors are
 * close-on-exec, sit far above the numbers that programs get, and are closed only while they are still ours.
 *
 * Everything but descriptor_is_intact needs papi_lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct descriptor {
    int number;
    uint64_t event_id; /* the kernel's, which no other event ever has */
    bool is_high;      /* false if the limit on open files left no room out of the program's way */
    const void *owner;
    /* Only of a thread's task clock, else NULL. The kernel changes its `lock` whenever it puts the thread on a core. */
    const volatile struct perf_event_mmap_page *clock_page;
};

/* Takes over the opening and closing of the PAPI behind `handle`. False if that PAPI does it in another way. */
bool descriptors_take_over(void *handle);

/* Says whose the descriptors are that PAPI opens next, and whether they must count the threads started later too. */
void descriptors_open_for(const void *owner, bool inherit);

/* The errno of the last open that failed since the previous call, or 0. */
int descriptors_take_error(void);

/* What PAPI last asked the kernel for since descriptors_open_for, as "type:config", or "". The caller frees it. */
char *descriptors_last_encoding(void);

/* The first descriptor of `owner`, which leads the group. False if it has none. */
bool descriptors_leader(const void *owner, struct descriptor *leader);

/* Whether all of `owner`'s are intact and have kept their hardware counters. */
bool descriptors_are_counting(const void *owner);

/* Closes what PAPI has left open of `owner`'s, or of everybody's if it is NULL. */
void descriptors_close(const void *owner);

/* Whether the number still stands for that event. Costs a system call. Any thread. */
bool descriptor_is_intact(const struct descriptor *descriptor);
