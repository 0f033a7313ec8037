/* Host time. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Nanoseconds on the clock that the HSA runtime uses for its timestamps. No system call. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* May return early. Safe in a signal handler, no cancellation point, and preserves errno. */
static inline void clock_nap(uint64_t nanoseconds)
{
    int saved_errno = errno;
    struct timespec span = {.tv_sec = (time_t)(nanoseconds / SECOND), .tv_nsec = (long)(nanoseconds % SECOND)};
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &span, NULL);
    errno = saved_errno;
}

/* Naps for a time that grows with each call, up to a millisecond. Start from 0. */
static inline void clock_nap_longer(uint64_t *nap)
{
    enum { GROWTH = 8 };
    *nap = *nap == 0 ? 20 * MICROSECOND : *nap < MILLISECOND ? *nap + *nap / GROWTH : *nap;
    clock_nap(*nap);
}
