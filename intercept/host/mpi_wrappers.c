/* The wrappers of the traced functions, and which of the calls that reach them are the program's own.
 *
 * Each has an MPI_ and a PMPI_ form: several Fortran bindings call only the second, and so does a tool that is loaded
 * before us. Those of MPI 4 are not exported, as programs look for them to learn what their MPI can do. They are put
 * into the loaded libraries' tables when tracing starts. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "common/dynamic_section.h"
#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/host/mpi_call.h"
#include "intercept/host/write_watcher.h"

enum { CALLER_BITS = 13, CALLER_PROBES = 8 };

static atomic_bool has_started, is_tracing;

/* A call often comes back in its PMPI_ form, and MPI may make others on the way. */
static _Thread_local bool is_inside;

/* Return addresses, doubled, plus 1 for the program's own. */
static _Atomic uintptr_t *known_callers;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Such as another tool's MPI_Finalize, which gathers its results. */
static bool wraps_another_function(const char *caller, const struct mpi_function *function)
{
    if (!caller || !starts_with(caller, "MPI_") || strncasecmp(caller, function->name, strlen(function->name)) == 0)
        return false;
    OWNED char *profiled = format_string("P%s", caller);
    return next_symbol(profiled) != NULL;
}

static bool judge_caller(const struct mpi_function *function, const char *symbol, void *real, const void *caller)
{
    Dl_info place;
    /* A plug-in may bring a stand-in for MPI, whose handles mean nothing to the one that has started. */
    if (!dladdr(real, &place) || (place.dli_fbase != mpi_abi.library && real != dlsym(RTLD_NEXT, symbol)))
        return false;
    if (!dladdr((const char *)caller - 1, &place))
        return true;
    /* Open MPI's components are libraries of their own. */
    const char *file = basename(place.dli_fname);
    return place.dli_fbase != mpi_abi.library && !starts_with(file, "mca_") && !starts_with(file, "libmca_") &&
           !wraps_another_function(place.dli_sname, function);
}

static bool is_programs_own(const struct mpi_function *function, const char *symbol, void *real, const void *caller)
{
    size_t first = ((uint64_t)(uintptr_t)caller * 0x9e3779b97f4a7c15U) >> (64 - CALLER_BITS);
    _Atomic uintptr_t *place = NULL;
    for (size_t i = 0; i < CALLER_PROBES; i++) {
        place = &known_callers[(first + i) % (1 << CALLER_BITS)];
        uintptr_t known = atomic_load_explicit(place, memory_order_relaxed);
        if (known >> 1 == (uintptr_t)caller)
            return known & 1;
        if (known == 0)
            break;
    }
    int saved_errno = errno;
    bool is_own = judge_caller(function, symbol, real, caller);
    *place = (uintptr_t)caller << 1 | is_own;
    errno = saved_errno;
    return is_own;
}

struct mpi_wrapper {
    struct mpi_function function;
    char symbol[sizeof "PMPI_Reduce_scatter_block_init_c"];
};

static __attribute__((noinline)) int call(const struct mpi_wrapper *wrapper, const struct binding *_Atomic *bindings,
                                          const void *caller, uintptr_t *arguments)
{
    void *real = next_symbol_of(bindings, wrapper->symbol, caller);
    if (!real)
        return MPI_FAILED;
    const struct write_watcher *watcher = write_watcher_find();
    if (watcher)
        watcher->give_to_mpi(arguments, MPI_ARGUMENT_LIMIT);
    if (!atomic_load_explicit(&is_tracing, memory_order_acquire) || is_inside ||
        !is_programs_own(&wrapper->function, wrapper->symbol, real, caller))
        return mpi_call_plainly(real, arguments);
    is_inside = true;
    int status = mpi_call_traced(&wrapper->function, real, arguments);
    is_inside = false;
    return status;
}

/* NULL unless the wrapper has nothing to do but jump there. */
static inline void *shortcut(const struct binding *_Atomic *bindings, const void *caller)
{
    const struct binding *last = atomic_load_explicit(bindings, memory_order_acquire);
    bool is_callers = last && last->start <= (uintptr_t)caller && (uintptr_t)caller < last->end;
    return is_callers && !atomic_load_explicit(&is_tracing, memory_order_relaxed) && !write_watcher_find()
               ? last->symbol
               : NULL;
}

#define ARGUMENTS_1(type) type a1
#define ARGUMENTS_2(type) ARGUMENTS_1(type), type a2
#define ARGUMENTS_3(type) ARGUMENTS_2(type), type a3
#define ARGUMENTS_4(type) ARGUMENTS_3(type), type a4
#define ARGUMENTS_5(type) ARGUMENTS_4(type), type a5
#define ARGUMENTS_6(type) ARGUMENTS_5(type), type a6
#define ARGUMENTS_7(type) ARGUMENTS_6(type), type a7
#define ARGUMENTS_8(type) ARGUMENTS_7(type), type a8
#define ARGUMENTS_9(type) ARGUMENTS_8(type), type a9
#define ARGUMENTS_10(type) ARGUMENTS_9(type), type a10
#define ARGUMENTS_11(type) ARGUMENTS_10(type), type a11
#define ARGUMENTS_12(type) ARGUMENTS_11(type), type a12

#define LINKAGE_MPI3 EXPORTED
#define LINKAGE_MPI4 static
#define SHORTCUT_MPI3 shortcut(&bindings, __builtin_return_address(0))
#define SHORTCUT_MPI4 NULL

#define WRAP(symbol, standard, name, suffix, arity, roles, ...)                                                        \
    _Static_assert(sizeof(roles) == (arity) + 1, #symbol " needs a role for each argument");                           \
    static const struct mpi_wrapper symbol##_wrapper = {{"MPI_" #name, roles, __VA_ARGS__, sizeof #suffix > 1},        \
                                                        #symbol};                                                      \
    LINKAGE_##standard int symbol(ARGUMENTS_##arity(uintptr_t))                                                        \
    {                                                                                                                  \
        static const struct binding *_Atomic bindings;                                                                 \
        __typeof__(symbol) *real = SHORTCUT_##standard;                                                                \
        if (real)                                                                                                      \
            return real(ARGUMENTS_##arity());                                                                          \
        return call(&symbol##_wrapper, &bindings, __builtin_return_address(0),                                         \
                    (uintptr_t[MPI_ARGUMENT_LIMIT]){ARGUMENTS_##arity()});                                             \
    }

#define FUNCTION(standard, name, suffix, ...)                                                                          \
    WRAP(MPI_##name##suffix, standard, name, suffix, __VA_ARGS__)                                                      \
    WRAP(PMPI_##name##suffix, standard, name, suffix, __VA_ARGS__)
#include "intercept/host/mpi_functions.h"
#undef FUNCTION

#define ENTRY_MPI3(symbol)
#define ENTRY_MPI4(symbol) {&symbol##_wrapper, symbol},
#define FUNCTION(standard, name, suffix, ...) ENTRY_##standard(MPI_##name##suffix) ENTRY_##standard(PMPI_##name##suffix)
/* Those that are not exported. */
static const struct mpi_entry {
    const struct mpi_wrapper *wrapper;
    void *replacement;
} entries[] = {
#include "intercept/host/mpi_functions.h"
};

static const struct mpi_entry *entry_of(const char *symbol)
{
    bool is_mpis = starts_with(symbol + (*symbol == 'P'), "MPI_");
    for (size_t i = 0; is_mpis && i < COUNT_OF(entries); i++)
        if (strcmp(entries[i].wrapper->symbol, symbol) == 0)
            return &entries[i];
    return NULL;
}

static bool is_not_exported(const struct import *import)
{
    return entry_of(import->name) != NULL;
}

/* As the linker would if it were exported: a tool that is loaded before us keeps its calls. */
static void redirect(void *library, const char *symbol)
{
    if (dlsym(RTLD_DEFAULT, symbol) == dlsym(RTLD_NEXT, symbol) && next_symbol(symbol))
        import_redirect(library, symbol, entry_of(symbol)->replacement);
}

void mpi_start_tracing(enum mpi_family family)
{
    if (!trace_is_on(RECORD_MPI_CALL))
        return;
    has_started = true;
    if (!mpi_abi_adopt(family)) {
        intercept_callbacks.warn("not tracing MPI calls: this MPI has the ABI of neither Open MPI nor MPICH; leave mpi "
                                 "out of --trace");
        return;
    }
    known_callers = allocate(1 << CALLER_BITS, sizeof *known_callers);
    imports_search(ALL_IMPORTS, is_not_exported, redirect);
    is_tracing = true;
}

bool mpi_has_started(void)
{
    return has_started;
}

void mpi_stop_tracing(void)
{
    is_tracing = false;
}
