#include "intercept/sdk/sdk_exit.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/dynamic_section.h"
#include "common/memory.h"

struct exit_handler {
    void (*function)(void *);
    void *argument;
};

static void *watched;
static pid_t joined_in; /* Or 0. */
static bool has_other_client;

static void run_if_needed(void *context)
{
    OWNED struct exit_handler *handler = context;
    if (joined_in == 0 || (has_other_client && joined_in == getpid()))
        handler->function(handler->argument);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C++ ABI's, which no C header has. */
int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static int add_handler(void (*function)(void *), void *argument, void *library)
{
    struct exit_handler *handler = allocate(1, sizeof *handler);
    *handler = (struct exit_handler){function, argument};
    return __cxa_atexit(run_if_needed, handler, library);
}

void sdk_exit_watch(void *sdk)
{
    if (import_redirect(sdk, "__cxa_atexit", (void *)add_handler))
        watched = sdk;
}

void sdk_exit_see_load(const void *code)
{
    int saved_errno = errno;
    Dl_info place;
    void *library = NULL;
    if (dladdr1(code, &place, &library, RTLD_DL_LINKMAP) && strstr(place.dli_fname, "librocprofiler-sdk.so"))
        sdk_exit_watch(library);
    errno = saved_errno;
}

static void end_forked_child(int status, void *unused)
{
    (void)unused;
    if (getpid() == joined_in)
        return;
    fflush(NULL);
    _exit(status);
}

void sdk_exit_join(void *sdk, bool is_alone)
{
    joined_in = getpid();
    has_other_client = !is_alone;
    /* The SDK was there before us, as when pmctap is not preloaded, so nothing can take its first handler back. */
    if (sdk != watched) {
        on_exit(end_forked_child, NULL);
        sdk_exit_watch(sdk);
    }
}
