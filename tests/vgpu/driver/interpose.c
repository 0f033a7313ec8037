/* The calls through which a process would reach the kernel driver. */
#undef _FORTIFY_SOURCE /* It would define some of these names inline. */

#include "tests/vgpu/device/host.h"
#include "tests/vgpu/driver/kfd.h"
#include "tests/vgpu/driver/next.h"
#include "tests/vgpu/driver/paths.h"
#include "tests/vgpu/driver/render_node.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Makes `call` with the variable `path` led to the virtual file. */
#define WITH_DETOUR(path, call)                                                                                        \
    ({                                                                                                                 \
        struct detour detour;                                                                                          \
        (path) = detour_begin(&detour, path);                                                                          \
        __auto_type result = (call);                                                                                   \
        detour_end(&detour);                                                                                           \
        result;                                                                                                        \
    })

/* The optional last argument of an open call. */
#define MODE_AFTER(flags)                                                                                              \
    ({                                                                                                                 \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        mode_t mode = (flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;                  \
        va_end(rest);                                                                                                  \
        mode;                                                                                                          \
    })

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int open(const char *path, int flags, ...)
{
    return WITH_DETOUR(path, NEXT(open)(path, flags, MODE_AFTER(flags)));
}

EXPORTED int open64(const char *path, int flags, ...)
{
    return WITH_DETOUR(path, NEXT(open64)(path, flags, MODE_AFTER(flags)));
}

EXPORTED int openat(int folder, const char *path, int flags, ...)
{
    return WITH_DETOUR(path, NEXT(openat)(folder, path, flags, MODE_AFTER(flags)));
}

EXPORTED int __open_2(const char *path, int flags)
{
    return WITH_DETOUR(path, NEXT(__open_2)(path, flags));
}

EXPORTED int __open64_2(const char *path, int flags)
{
    return WITH_DETOUR(path, NEXT(__open64_2)(path, flags));
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    return WITH_DETOUR(path, NEXT(fopen)(path, mode));
}

EXPORTED FILE *fopen64(const char *path, const char *mode)
{
    return WITH_DETOUR(path, NEXT(fopen64)(path, mode));
}

EXPORTED int access(const char *path, int mode)
{
    return WITH_DETOUR(path, NEXT(access)(path, mode));
}

#if __GLIBC_PREREQ(2, 33) /* Before that, stat() was no function of the shared library. */
EXPORTED int stat(const char *path, struct stat *status)
{
    return WITH_DETOUR(path, NEXT(stat)(path, status));
}

EXPORTED int stat64(const char *path, struct stat64 *status)
{
    return WITH_DETOUR(path, NEXT(stat64)(path, status));
}
#endif

EXPORTED ssize_t readlink(const char *path, char *buffer, size_t size)
{
    const struct file *file = path_look_up(path, false);
    if (!file)
        return NEXT(readlink)(path, buffer, size);
    if (file->kind != FILE_LINK) {
        errno = file->kind == FILE_MISSING ? ENOENT : EINVAL;
        return -1;
    }
    char target[PATH_MAX];
    size_t length = strnlen(file_path(file->target, target, sizeof target), size);
    memcpy(buffer, target, length);
    return (ssize_t)length;
}

EXPORTED char *realpath(const char *path, char *resolved)
{
    const struct file *file = path_look_up(path, true);
    if (!file)
        return NEXT(realpath)(path, resolved);
    if (file->kind == FILE_MISSING) {
        errno = ENOENT;
        return NULL;
    }
    return file_path(file, resolved ? resolved : host_allocate(PATH_MAX), PATH_MAX);
}

EXPORTED char *__realpath_chk(const char *path, char *resolved, size_t size)
{
    return size >= PATH_MAX && path_look_up(path, true) ? realpath(path, resolved)
                                                        : NEXT(__realpath_chk)(path, resolved, size);
}

EXPORTED int ioctl(int descriptor, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *arguments = va_arg(rest, void *);
    va_end(rest);

    unsigned type = _IOC_TYPE(request);
    struct driver *driver = type == AMDKFD_IOCTL_BASE || type == DRM_IOCTL_BASE ? driver_behind(descriptor) : NULL;
    if (!driver)
        return NEXT(ioctl)(descriptor, request, arguments);
    int before = errno;
    int error = type == DRM_IOCTL_BASE ? render_node_ioctl(last_opened_chip(), _IOC_NR(request), arguments)
                                       : kfd_ioctl(&(struct kfd_call){driver, descriptor, arguments}, _IOC_NR(request));
    errno = error ? error : before;
    return error ? -1 : 0;
}

/* Without its semaphore libhsakmt does without the files in /dev/shm that all users of the machine would share. */
EXPORTED sem_t *sem_open(const char *name, int flags, ...)
{
    if (strstr(name, "hsakmt_semaphore")) {
        errno = EACCES;
        return SEM_FAILED;
    }
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    unsigned value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return NEXT(sem_open)(name, flags, mode, value);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* libdrm would look the device id up in its list of real products. */
EXPORTED const char *amdgpu_get_marketing_name(void *device)
{
    (void)device;
    return last_opened_chip()->product;
}
