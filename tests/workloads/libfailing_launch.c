/* Makes the launches of the kernel FAILING_KERNEL, whose handle is its name, end as FAILURE says: "hang" or
 * "crash-if-profiled". */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct sizes {
    unsigned x, y, z;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

int hipLaunchKernel(const void *kernel, struct sizes groups, struct sizes group, void **values, size_t lds,
                    void *stream)
{
    const char *failure = strcmp(kernel, variable("FAILING_KERNEL")) == 0 ? variable("FAILURE") : "";
    while (strcmp(failure, "hang") == 0)
        pause();
    if (strcmp(failure, "crash-if-profiled") == 0 && strstr(variable("LD_PRELOAD"), "libpmctap"))
        raise(SIGSEGV);
    __typeof__(hipLaunchKernel) *next = dlsym(RTLD_NEXT, "hipLaunchKernel");
    return next(kernel, groups, group, values, lds, stream);
}
