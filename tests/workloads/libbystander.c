/* Another preloaded library. It counts the launches and ranges that reach it and prints them at exit. With
 * BYSTANDER_WRITE_MS set, every write to a CSV file takes that long, as on a slow disk; with BYSTANDER_DISK_BYTES, the
 * disk is full once they hold that many bytes; with BYSTANDER_STUCK_UNTIL, no such write returns before that file
 * exists. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct dim3 {
    unsigned x, y, z;
};

static atomic_int launches, ranges;
static atomic_long bytes_on_disk;

int hipLaunchKernel(const void *kernel, struct dim3 blocks, struct dim3 block, void **values, size_t lds, void *stream)
{
    __typeof__(hipLaunchKernel) *next = dlsym(RTLD_NEXT, __func__);
    launches++;
    return next(kernel, blocks, block, values, lds, stream);
}

int roctxRangePushA(const char *name)
{
    __typeof__(roctxRangePushA) *next = dlsym(RTLD_NEXT, __func__);
    ranges++;
    return next ? next(name) : 0;
}

static bool is_csv(int descriptor)
{
    char link[64];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".csv");
}

ssize_t write(int fd, const void *buf, size_t n)
{
    const char *delay = getenv("BYSTANDER_WRITE_MS");
    const char *capacity = getenv("BYSTANDER_DISK_BYTES");
    const char *awaited = getenv("BYSTANDER_STUCK_UNTIL");
    while (awaited && is_csv(fd) && access(awaited, F_OK) != 0)
        usleep(10000);
    if (delay && is_csv(fd))
        usleep(1000 * strtol(delay, NULL, 10));
    if (capacity && is_csv(fd)) {
        size_t room = strtol(capacity, NULL, 10) - bytes_on_disk;
        if (room == 0) {
            errno = ENOSPC;
            return -1;
        }
        n = n < room ? n : room;
        bytes_on_disk += (long)n;
    }
    return syscall(SYS_write, fd, buf, n);
}

__attribute__((destructor)) static void report(void)
{
    if (launches > 0)
        dprintf(STDOUT_FILENO, "bystander %d launches, %d ranges\n", launches, ranges);
}
