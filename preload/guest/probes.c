/* A program that asks dlsym whether it has some function of HIP, HSA or MPI must not take our wrapper for it. */
#include <dlfcn.h>
#include <stdint.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

/* Not roctx's, which we answer ourselves. */
static const char *const wrapped_prefixes[] = {"hip", "__hip", "_Z24hip", "hsa_init", "MPI_", "PMPI_"};

/* The linker's marks around our code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _etext[] __attribute__((visibility("hidden")));

static bool is_our_code(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

/* Without strncmp: a sanitizer comes here to find the real one. */
static bool may_be_wrapped(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(wrapped_prefixes); i++) {
        size_t same = 0;
        while (wrapped_prefixes[i][same] && wrapped_prefixes[i][same] == name[same])
            same++;
        if (!wrapped_prefixes[i][same])
            return true;
    }
    return false;
}

static __typeof__(dlsym) *_Atomic real;

static __attribute__((noinline)) bool would_find_empty_wrapper(void *handle, const char *name)
{
    return is_our_code(real(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name)) && !next_symbol(name);
}

EXPORTED void *dlsym(void *handle, const char *name)
{
    if (!real)
        real = ((__typeof__(dlsym) *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC))(RTLD_NEXT, "dlsym");
    if (may_be_wrapped(name) && !is_our_code(__builtin_return_address(0)) && would_find_empty_wrapper(handle, name)) {
        /* This fails, and leaves dlerror its message. */
        real(RTLD_NEXT, name);
        return NULL;
    }
    /* glibc searches from its caller's place, so this must be compiled as a jump. */
    return real(handle, name);
}
