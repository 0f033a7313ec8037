/* Preloaded first, it fails calls that libpmctap makes, and nobody else's.
 *   FAIL_CALL="KIND FIRST LAST"  those calls of that kind fail, counted from 1
 *   CALL_LOG=FILE                gets a line with the kind of each call, or with FAIL_CALL of each that failed
 * A kind is a function of glibc, or "allocation": any malloc that libpmctap calls or has glibc call.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

struct span {
    uintptr_t start, end;
};

static struct span library, glibc, linker, self;
static char failing_kind[32];
static long first, last;
static FILE *log_file;
static long (*real_syscall)(long, ...);
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_unwinding;

static bool holds(struct span span, const void *address)
{
    return (uintptr_t)address >= span.start && (uintptr_t)address < span.end;
}

static int note_span(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = object->dlpi_name;
    struct span *span = strstr(name, "libpmctap")    ? &library
                        : strstr(name, "/libc.so")   ? &glibc
                        : strstr(name, "/ld-linux")  ? &linker
                        : strstr(name, "libfailing") ? &self
                                                     : NULL;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; span && segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_LOAD)
            *span = (struct span){object->dlpi_addr, object->dlpi_addr + segment->p_vaddr + segment->p_memsz};
    return 0;
}

/* On the first call, since libpmctap's constructor runs before ours would. That is before there are threads. */
static void prepare(void)
{
    static bool is_prepared;
    if (is_prepared || !getenv("CALL_LOG"))
        return;
    is_prepared = true;
    real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    log_file = fopen(getenv("CALL_LOG"), "we");
    if (getenv("FAIL_CALL") && sscanf(getenv("FAIL_CALL"), "%31s %ld %ld", failing_kind, &first, &last) != 3)
        abort();
    void *frame;
    backtrace(&frame, 1);
    dl_iterate_phdr(note_span, NULL);
}

static bool is_watched(const char *kind)
{
    return kind && (first == 0 || strcmp(kind, failing_kind) == 0);
}

static bool must_fail(const char *kind)
{
    static atomic_long calls;
    long number = ++calls;
    bool fails = number >= first && number <= last;
    char line[sizeof failing_kind];
    if (fails || first == 0)
        real_syscall(SYS_write, fileno(log_file), line, snprintf(line, sizeof line, "%s\n", kind));
    return fails;
}

static bool call_fails(const char *kind, const void *caller, int error)
{
    prepare();
    if (!holds(library, caller) || !is_watched(kind) || !must_fail(kind))
        return false;
    errno = error;
    return true;
}

/* All of these take integers and pointers alone. */
#define FAILING_AS(name, kind, failure, error)                                                                         \
    static long (*_Atomic real_##name##_call)(long, ...);                                                              \
    /* Early too, as glibc can keep its lock for good after a dlopen that ran out of memory. */                        \
    __attribute__((constructor)) static void find_##name(void)                                                         \
    {                                                                                                                  \
        real_##name##_call = (long (*)(long, ...))dlsym(RTLD_NEXT, #name);                                             \
    }                                                                                                                  \
    long failing_##name(long a, long b, long c, long d, long e, long f, long g) __asm__(#name);                        \
    long failing_##name(long a, long b, long c, long d, long e, long f, long g)                                        \
    {                                                                                                                  \
        if (call_fails(kind, __builtin_return_address(0), error))                                                      \
            return failure;                                                                                            \
        if (!real_##name##_call)                                                                                       \
            find_##name();                                                                                             \
        return real_##name##_call(a, b, c, d, e, f, g);                                                                \
    }
#define FAILING(name, failure, error) FAILING_AS(name, #name, failure, error)

FAILING(access, -1, EIO)
FAILING(close, -1, EIO)
FAILING(fallocate, -1, ENOSPC)
FAILING(fcntl, -1, EMFILE)
FAILING(flock, -1, ENOLCK)
FAILING(fopen, 0, EMFILE)
FAILING(fstat, -1, EIO)
FAILING(fstatfs, -1, EIO)
FAILING(ftruncate, -1, EIO)
FAILING(getcwd, 0, ENOENT)
FAILING(gethostname, -1, ENAMETOOLONG)
FAILING(getrandom, -1, ENOSYS)
FAILING(getrlimit, -1, EPERM)
FAILING(ioctl, -1, EIO)
FAILING(link, -1, ENOSPC)
FAILING(lstat, -1, EIO)
FAILING(madvise, -1, ENOMEM)
FAILING(mkdir, -1, ENOSPC)
FAILING(mknod, -1, ENOSPC)
FAILING(mmap, -1, ENOMEM)
FAILING(mprotect, -1, ENOMEM)
FAILING(open, -1, EMFILE)
FAILING(openat, -1, EMFILE)
FAILING(opendir, 0, EMFILE)
FAILING(poll, -1, ENOMEM)
FAILING(posix_fallocate, ENOSPC, 0)
FAILING(prctl, -1, EPERM)
FAILING(pread, -1, EIO)
FAILING(pthread_create, EAGAIN, 0)
FAILING(pthread_key_create, EAGAIN, 0)
FAILING(pwrite, -1, ENOSPC)
FAILING(read, -1, EIO)
FAILING(readdir, 0, EIO)
FAILING(realpath, 0, EIO)
FAILING(rename, -1, ENOSPC)
FAILING(rmdir, -1, EIO)
FAILING(semctl, -1, EIDRM)
FAILING(semget, -1, ENOSPC)
FAILING(semop, -1, ENOMEM)
FAILING(shmat, -1, ENOMEM)
FAILING(shmctl, -1, EIDRM)
FAILING(shmget, -1, ENOSPC)
FAILING(stat, -1, EIO)
FAILING(unlink, -1, EIO)
FAILING(unlinkat, -1, EIO)
FAILING_AS(write, a == fileno(stderr) ? "message" : "write", -1, ENOSPC)
/* Its other uses are to sleep, to wake and to learn a thread's id, and need nothing that can run out. */
FAILING_AS(syscall, a == SYS_perf_event_open ? "perf_event_open" : NULL, -1, EMFILE)

static bool is_plumbing(const void *address)
{
    return holds(glibc, address) || holds(linker, address) || holds(self, address);
}

static bool allocation_fails(const void *caller)
{
    enum { DEPTH = 48 };
    prepare();
    if (is_unwinding || !is_watched("allocation"))
        return false;
    if (is_plumbing(caller)) {
        void *frames[DEPTH];
        is_unwinding = true;
        for (int i = 0, count = backtrace(frames, DEPTH); i < count && is_plumbing(caller); i++)
            caller = frames[i];
        is_unwinding = false;
    }
    return call_fails("allocation", caller, ENOMEM);
}

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

void *malloc(size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void *calloc(size_t count, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void *realloc(void *memory, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_realloc(memory, size);
}
