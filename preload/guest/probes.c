/* What a program finds when it asks by name. One that asks dlsym or a weak reference whether it has some function of
 * HIP, HSA, OpenCL or MPI must not take our wrapper for it, and one that asks a library's handle must not get round us.
 */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdint.h>
#include <sys/auxv.h>

#include "common/dynamic_section.h"
#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/gpu_source.h"
#include "intercept/host/hip.h"
#include "intercept/host/stand_ins.h"

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

struct function_family {
    const char *prefix;
    bool needs_library; /* Our exported wrapper is of no use without the real one. */
    void *(*stand_in)(const char *name, void *real);
    void (*before)(void);
};

#if PMCTAP_GPU
/* rocprofiler-sdk is about to look for its clients, or rocprofiler-register for whether there are any. */
static void announce_sources(void)
{
    gpu_callbacks.announce();
}
#endif

static const struct function_family families[] = {
#if PMCTAP_GPU
    {"hip", true, hip_stand_in, NULL},
    {"_Z24hip", true, hip_stand_in, NULL},
    {"__hip", true, NULL, NULL},
    {"hsa_init", true, NULL, NULL},
    {"clEnqueueNDRangeKernel", true, opencl_stand_in, NULL},
    {"rocprofiler_configure", .before = announce_sources},
#endif
    {"MPI_", true, NULL, NULL},
    {"PMPI_", true, NULL, NULL},
    {"roctx", false, roctx_stand_in, NULL},
    {"kokkosp_", false, kokkos_stand_in, NULL},
};

/* The linker's marks around our code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _etext[] __attribute__((visibility("hidden")));

static bool is_our_code(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

/* Without strncmp: a sanitizer comes here to find the real one. */
static bool begins_with(const char *name, const char *prefix)
{
    while (*prefix && *prefix == *name)
        prefix++, name++;
    return !*prefix;
}

static const struct function_family *family_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (begins_with(name, families[i].prefix))
            return is_second_copy() ? NULL : &families[i];
    return NULL;
}

static __typeof__(dlsym) *_Atomic real;

static __attribute__((noinline)) bool would_find_empty_wrapper(void *handle, const char *name)
{
    return is_our_code(real(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name)) && !next_symbol(name);
}

/* NULL unless one of ours is to take the place of what the library has. */
static __attribute__((noinline)) void *find_stand_in(const struct function_family *family, void *handle,
                                                     const char *name)
{
    void *found = real(handle, name);
    void *given = is_our_code(found) ? found : family->stand_in(name, found);
    dlerror(); /* a miss that we have answered is not for the program to find */
    return given != found ? given : NULL;
}

EXPORTED void *dlsym(void *handle, const char *name)
{
    if (!real)
        real = ((__typeof__(dlsym) *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC))(RTLD_NEXT, "dlsym");
    const struct function_family *family = is_our_code(__builtin_return_address(0)) ? NULL : family_of(name);
    if (family && family->before)
        family->before();
    if (family && family->needs_library && would_find_empty_wrapper(handle, name)) {
        /* This fails, whatever follows us, and leaves dlerror its message. */
        real(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), name);
        return NULL;
    }
    bool is_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
    void *stand_in = family && family->stand_in && is_library ? find_stand_in(family, handle, name) : NULL;
    if (stand_in)
        return stand_in;
    /* glibc searches from its caller's place, so this must be compiled as a jump. */
    return real(handle, name);
}

static bool is_bound_to_wrapper(const struct import *import)
{
    const struct function_family *family = is_our_code(*import->slot) ? family_of(import->name) : NULL;
    return family && family->needs_library;
}

static void unbind_if_empty(void *library, const char *name)
{
    if (!next_symbol(name))
        import_redirect(library, name, NULL);
}

__attribute__((constructor)) static void hide_empty_wrappers(void)
{
    int saved_errno = errno;
    imports_search(WEAK_ADDRESSES, is_bound_to_wrapper, unbind_if_empty);
    errno = saved_errno;
}

static __typeof__(getenv) *_Atomic real_getenv;

/* Not on the first call, which may come from a malloc that dlsym would call again. */
__attribute__((constructor)) static void find_getenv(void)
{
    real_getenv = (__typeof__(getenv) *)dlsym(RTLD_NEXT, "getenv");
}

EXPORTED char *getenv(const char *name)
{
    char *value = real_getenv ? real_getenv(name) : secure_getenv(name);
    if (!value && !real_getenv && getauxval(AT_SECURE)) {
        find_getenv();
        return real_getenv(name);
    }
#if PMCTAP_GPU
    /* rocprofiler-sdk's constructor asks for it, which is our one moment between its loading and its start. */
    if (begins_with(name, "ROCPROFILER_LIBRARY_CTOR") && !is_second_copy())
        gpu_callbacks.sdk_loaded(__builtin_return_address(0));
#endif
    return !value && begins_with(name, "KOKKOS_") && !is_second_copy() ? kokkos_default_variable(name) : value;
}
