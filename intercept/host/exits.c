/* The ways out of a process that run no atexit handler, and the ways to end another. Any of them may be called in a
 * signal handler or after vfork. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "intercept/callbacks.h"

enum way_out { EXIT_NOW, ABORT, ASSERT_FAIL, EXECVE, EXECVPE, FEXECVE, KILL, KILLPG, WAY_COUNT };

static const char *const names[WAY_COUNT] = {
    [EXIT_NOW] = "_exit", [ABORT] = "abort",     [ASSERT_FAIL] = "__assert_fail",
    [EXECVE] = "execve",  [EXECVPE] = "execvpe", [FEXECVE] = "fexecve",
    [KILL] = "kill",      [KILLPG] = "killpg",
};

static void *real(enum way_out way)
{
    static void *_Atomic found[WAY_COUNT];
    if (!found[way])
        found[way] = dlsym(RTLD_NEXT, names[way]);
    return found[way];
}

/* Now, since the wrappers may run where dlsym is not safe. */
__attribute__((constructor)) static void find_all(void)
{
    for (int way = 0; way < WAY_COUNT; way++)
        real(way);
}

EXPORTED void _exit(int status)
{
    intercept_callbacks.ending(ENDING_AT_ONCE);
    ((void (*)(int))real(EXIT_NOW))(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) __attribute__((alias("_exit")));

/* The runtime ends this way after a GPU fault. */
EXPORTED void abort(void)
{
    intercept_callbacks.ending(ENDING_ABORT);
    ((void (*)(void))real(ABORT))();
    __builtin_unreachable();
}

/* Or this way, if it was built with assertions. glibc's own call of abort does not come to us. */
EXPORTED _Noreturn void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    intercept_callbacks.ending(ENDING_ABORT);
    ((void (*)(const char *, const char *, unsigned, const char *))real(ASSERT_FAIL))(assertion, file, line, function);
    __builtin_unreachable();
}

/* A pool of workers ends its idle ones with a signal as soon as it has their results, when their last rows are still in
 * memory. The sender waits for those, so that the receiver needs no handler. */
static void spare_rows(pid_t target, int number)
{
    bool ends = number == SIGTERM || number == SIGKILL || number == SIGINT || number == SIGHUP || number == SIGQUIT;
    if (!ends || target == -1)
        return;
    int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    intercept_callbacks.killing(target);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

EXPORTED int kill(pid_t pid, int sig)
{
    spare_rows(pid, sig);
    return ((int (*)(pid_t, int))real(KILL))(pid, sig);
}

EXPORTED int killpg(pid_t pgrp, int sig)
{
    if (pgrp >= 0)
        spare_rows(-pgrp, sig);
    return ((int (*)(pid_t, int))real(KILLPG))(pgrp, sig);
}

static int exec_failed(int result)
{
    int error = errno;
    intercept_callbacks.ending(ENDING_EXEC_FAILED);
    errno = error;
    return result;
}

static int replace_program(enum way_out way, const char *program, char *const argv[], char *const envp[])
{
    int (*replace)(const char *, char *const *, char *const *) = real(way);
    /* Python and the shells search the path by trying each folder, and those tries are no ending. */
    if (way == EXECVE && access(program, F_OK) != 0 && errno == ENOENT)
        return replace(program, argv, envp);
    intercept_callbacks.ending(ENDING_EXEC);
    return exec_failed(replace(program, argv, envp));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return replace_program(EXECVE, path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return replace_program(EXECVE, path, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return replace_program(EXECVPE, file, argv, envp);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return replace_program(EXECVPE, file, argv, environ);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    intercept_callbacks.ending(ENDING_EXEC);
    return exec_failed(((int (*)(int, char *const *, char *const *))real(FEXECVE))(fd, argv, envp));
}

static int replace_from_list(enum way_out way, const char *program, const char *first, va_list rest, bool has_envp)
{
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return replace_program(way, program, argv, has_envp ? va_arg(rest, char **) : environ);
}

#define EXEC_WITH_LIST(name, way, has_envp)                                                                            \
    EXPORTED int name(const char *program, const char *arg, ...)                                                       \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, arg);                                                                                           \
        int result = replace_from_list(way, program, arg, rest, has_envp);                                             \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc calls it a path in two and a file in one.
EXEC_WITH_LIST(execl, EXECVE, false)
EXEC_WITH_LIST(execle, EXECVE, true)
EXEC_WITH_LIST(execlp, EXECVPE, false)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
