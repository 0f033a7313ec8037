/* A machine on which locks on parts of files fail. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

int fcntl(int fd, int cmd, ...)
{
    if (cmd == F_OFD_SETLK || cmd == F_OFD_GETLK) {
        errno = ENOLCK;
        return -1;
    }
    va_list rest;
    va_start(rest, cmd);
    long argument = va_arg(rest, long);
    va_end(rest);
    __typeof__(fcntl) *real = dlsym(RTLD_NEXT, "fcntl");
    return real(fd, cmd, argument);
}

int fcntl64(int fd, int cmd, ...) __attribute__((alias("fcntl")));
