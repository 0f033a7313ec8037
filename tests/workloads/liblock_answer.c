/* Gives the driver Linux's profiler request, and answers a wish for its lock with the error LOCK_ERRNO, or for 0 grants
 * it. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/ioctl.h>
#include <stdint.h>
#include <stdlib.h>

enum { PROFILER_REQUEST = 0x28, OPERATION_VERSION = 2 };

int ioctl(int descriptor, unsigned long request, uint32_t *words)
{
    if (_IOC_TYPE(request) != 'K' || _IOC_NR(request) != PROFILER_REQUEST) {
        __typeof__(ioctl) *next = dlsym(RTLD_NEXT, "ioctl");
        return next(descriptor, request, words);
    }
    if (words[0] == OPERATION_VERSION) {
        words[1] = 1;
        return 0;
    }
    const char *answer = getenv("LOCK_ERRNO");
    errno = answer ? (int)strtol(answer, NULL, 10) : 0;
    return errno ? -1 : 0;
}
