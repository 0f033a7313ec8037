/* pmctap as a Kokkos tool. Kokkos loads the library that a variable names, and asks dlsym for each of a tool's
 * functions. We answer those that we need, and pass their calls on to the user's tool, if there is one. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "intercept/callbacks.h"
#include "intercept/host/launch.h"
#include "intercept/host/ranges.h"
#include "intercept/host/stand_ins.h"

enum { LABEL_LIMIT = 1 << 14, LABEL_LENGTH_LIMIT = 4096, NESTING_LIMIT = 16 };

enum kokkos_call {
    BEGIN_FOR,
    BEGIN_REDUCE,
    BEGIN_SCAN,
    END_FOR,
    END_REDUCE,
    END_SCAN,
    PUSH_REGION,
    POP_REGION,
    ASK_SETTINGS,
    KOKKOS_CALL_COUNT
};

/* The user's tool. */
static struct {
    atomic_bool was_asked_for;
    void *function;
} theirs[KOKKOS_CALL_COUNT];
static atomic_bool has_their_tool;

static _Thread_local struct {
    size_t depth;
    struct kernel *outer[NESTING_LIMIT];
} mine;

static pthread_mutex_t labels_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_labels(void)
{
    pthread_mutex_lock(&labels_lock);
}

static void unlock_labels(void)
{
    pthread_mutex_unlock(&labels_lock);
}

static void guard_against_forks(void)
{
    pthread_atfork(lock_labels, unlock_labels, unlock_labels);
}

/* NULL, which leaves the kernel its own name, once there are too many. */
static struct kernel *kernel_of_label(const char *label)
{
    static struct string_map labels;
    static atomic_bool has_warned;
    size_t length = label ? strnlen(label, LABEL_LENGTH_LIMIT) : 0;
    if (length == 0)
        return NULL;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_against_forks);
    lock_labels();
    struct string_map_entry *entry = string_map_find(&labels, label, length);
    if (!entry && labels.count < LABEL_LIMIT && !memory_is_short()) {
        entry = string_map_insert(&labels, label, length, NULL);
        struct kernel *kernel = entry->pointer = allocate(1, sizeof *kernel);
        kernel->name = entry->key;
    }
    struct kernel *kernel = entry ? entry->pointer : NULL;
    unlock_labels();
    if (!kernel && !memory_is_short() && !atomic_exchange(&has_warned, true))
        intercept_callbacks.warn("Kokkos has given over %d labels, and kernels with further ones keep their own names; "
                                 "leave step numbers out of labels",
                                 LABEL_LIMIT);
    return kernel;
}

static void begin_kernel(enum kokkos_call call, const char *label, uint32_t device, uint64_t *id)
{
    void (*real)(const char *, uint32_t, uint64_t *) = theirs[call].function;
    if (real)
        real(label, device, id);
    if (mine.depth < NESTING_LIMIT)
        mine.outer[mine.depth] = launch_set_label(kernel_of_label(label));
    mine.depth++;
}

static void end_kernel(enum kokkos_call call, uint64_t id)
{
    void (*real)(uint64_t) = theirs[call].function;
    if (mine.depth > 0 && --mine.depth < NESTING_LIMIT)
        launch_set_label(mine.outer[mine.depth]);
    if (real)
        real(id);
}

// clang-format off
static void begin_for(const char *label, uint32_t device, uint64_t *id) { begin_kernel(BEGIN_FOR, label, device, id); }
static void begin_reduce(const char *label, uint32_t device, uint64_t *id) { begin_kernel(BEGIN_REDUCE, label, device, id); }
static void begin_scan(const char *label, uint32_t device, uint64_t *id) { begin_kernel(BEGIN_SCAN, label, device, id); }
static void end_for(uint64_t id) { end_kernel(END_FOR, id); }
static void end_reduce(uint64_t id) { end_kernel(END_REDUCE, id); }
static void end_scan(uint64_t id) { end_kernel(END_SCAN, id); }
// clang-format on

static void push_region(const char *name)
{
    void (*real)(const char *) = theirs[PUSH_REGION].function;
    ranges_push(name ? name : "");
    if (real)
        PASS_ON(real(name));
}

static void pop_region(void)
{
    void (*real)(void) = theirs[POP_REGION].function;
    ranges_pop();
    if (real)
        PASS_ON(real());
}

/* Kokkos waits for the GPU at each of these calls, unless the tool says otherwise. We have no need of that. */
static void ask_settings(uint32_t count, bool *requires_fences)
{
    void (*real)(uint32_t, bool *) = theirs[ASK_SETTINGS].function;
    if (real)
        real(count, requires_fences);
    bool has_their_calls = false;
    for (size_t call = 0; call < ASK_SETTINGS; call++)
        has_their_calls |= theirs[call].function != NULL;
    *requires_fences &= has_their_calls;
}

/* The mangled name of a function in Kokkos::Tools::Experimental. */
#define SETTER(length, call, parameters)                                                                               \
    "_ZN6Kokkos5Tools12Experimental" #length "set_" #call "_callbackEPFv" #parameters "E"

static const struct {
    const char *name, *setter;
    void *ours;
} kokkos_calls[KOKKOS_CALL_COUNT] = {
    [BEGIN_FOR] = {"kokkosp_begin_parallel_for", SETTER(31, begin_parallel_for, PKcjPm), begin_for},
    [BEGIN_REDUCE] = {"kokkosp_begin_parallel_reduce", SETTER(34, begin_parallel_reduce, PKcjPm), begin_reduce},
    [BEGIN_SCAN] = {"kokkosp_begin_parallel_scan", SETTER(32, begin_parallel_scan, PKcjPm), begin_scan},
    [END_FOR] = {"kokkosp_end_parallel_for", SETTER(29, end_parallel_for, m), end_for},
    [END_REDUCE] = {"kokkosp_end_parallel_reduce", SETTER(32, end_parallel_reduce, m), end_reduce},
    [END_SCAN] = {"kokkosp_end_parallel_scan", SETTER(30, end_parallel_scan, m), end_scan},
    [PUSH_REGION] = {"kokkosp_push_profile_region", SETTER(24, push_region, PKc), push_region},
    [POP_REGION] = {"kokkosp_pop_profile_region", SETTER(23, pop_region, v), pop_region},
    [ASK_SETTINGS] = {"kokkosp_request_tool_settings", SETTER(34, request_tool_settings, jP25Kokkos_Tools_ToolSettings),
                      ask_settings},
};

/* Kokkos asks first. A tool that then asks for the functions of a further tool must get those. */
void *kokkos_stand_in(const char *name, void *real)
{
    if (real)
        has_their_tool = true;
    for (size_t call = 0; call < KOKKOS_CALL_COUNT; call++) {
        if (strcmp(name, kokkos_calls[call].name) != 0)
            continue;
        if (atomic_exchange(&theirs[call].was_asked_for, true))
            return has_their_tool ? real : kokkos_calls[call].ours;
        theirs[call].function = real;
        return kokkos_calls[call].ours;
    }
    return real;
}

/* The program or library that asks for a variable, whose `name` is among its constants. */
struct asker {
    const char *name;
    const char *path, *constants;
    size_t size;
};

static int find_asker(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct asker *asker = context;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)asker->name - start < segment->p_filesz) {
            *asker = (struct asker){asker->name, object->dlpi_name, (const char *)start, segment->p_filesz};
            return 1;
        }
    }
    return 0;
}

static bool mentions(const struct asker *asker, const char *text)
{
    return asker->size > 0 && memmem(asker->constants, asker->size, text, strlen(text)) != NULL;
}

/* NULL unless it exports that, as a Kokkos that is a shared library does. */
static void *function_of(const struct asker *asker, const char *name)
{
    void *library = dlopen(asker->path, RTLD_LAZY | RTLD_NOLOAD);
    void *function = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    dlerror(); /* our misses are not for the program to find */
    return function;
}

/* One that cannot load tools would warn of the variable, and a loaded tool would displace one that is set in code. */
static bool is_kokkos_without_tool(const struct asker *asker)
{
    if (!mentions(asker, "KOKKOS_DISABLE_WARNINGS") || mentions(asker, "kokkos-tools is disabled"))
        return false;
    bool (*has_tool)(void) = function_of(asker, "_ZN6Kokkos5Tools20profileLibraryLoadedEv");
    return !has_tool || !has_tool();
}

/* Before release 3.7 Kokkos ends a program that names another tool than the variable does, so there we are set as a
 * tool in code. But not in 3.5 or before 3.4, where that means a fence around every kernel. */
static void set_as_tool(const struct asker *asker)
{
    bool is_3_4 = mentions(asker, "--kokkos-tools-library") && !mentions(asker, "Kokkos Profile Tool Fence");
    if (!is_3_4 && !function_of(asker, kokkos_calls[ASK_SETTINGS].setter))
        return;
    for (size_t call = 0; call < KOKKOS_CALL_COUNT; call++) {
        void (*set)(void *) = function_of(asker, kokkos_calls[call].setter);
        if (set)
            set(kokkos_calls[call].ours);
    }
}

/* No variable is ever set: Kokkos warns of the older one, and ends a program in which the two differ. */
char *kokkos_default_variable(const char *name)
{
    static const char newer[] = "KOKKOS_TOOLS_LIBS", older[] = "KOKKOS_PROFILE_LIBRARY";
    bool is_newer = strcmp(name, newer) == 0;
    if ((!is_newer && strcmp(name, older) != 0) || secure_getenv(newer) || secure_getenv(older))
        return NULL;
    int saved_errno = errno;
    struct asker asker = {.name = name};
    dl_iterate_phdr(find_asker, &asker);
    bool is_wanted = mentions(&asker, newer) == is_newer && is_kokkos_without_tool(&asker);
    if (is_wanted && !is_newer)
        set_as_tool(&asker);
    errno = saved_errno;
    /* Any library will do that is loaded already and is no tool. */
    static char library[] = LIBC_SO;
    return is_wanted && is_newer ? library : NULL;
}
