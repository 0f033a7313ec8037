/* pmctap as a Kokkos tool. Kokkos loads the library that a variable names, and asks dlsym for each of a tool's
 * functions. We answer those that we need, and pass their calls on to the user's tool, if there is one. */
#include <errno.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"
#include "intercept/callbacks.h"
#include "intercept/host/launch.h"
#include "intercept/host/ranges.h"
#include "intercept/host/stand_ins.h"

enum { LABEL_LIMIT = 1 << 14, LABEL_LENGTH_LIMIT = 4096, NESTING_LIMIT = 16, COMMAND_LIMIT = 1 << 22 };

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

/* NULL, which leaves the kernel its own name, once there are too many. */
static struct kernel *kernel_of_label(const char *label)
{
    static struct string_map labels;
    static atomic_bool has_warned;
    size_t length = label ? strnlen(label, LABEL_LENGTH_LIMIT) : 0;
    if (length == 0)
        return NULL;
    pthread_mutex_lock(&labels_lock);
    struct string_map_entry *entry = string_map_find(&labels, label, length);
    if (!entry && labels.count < LABEL_LIMIT && !memory_is_short()) {
        entry = string_map_insert(&labels, label, length, NULL);
        struct kernel *kernel = entry->pointer = allocate(1, sizeof *kernel);
        kernel->name = entry->key;
    }
    struct kernel *kernel = entry ? entry->pointer : NULL;
    pthread_mutex_unlock(&labels_lock);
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

/* Kokkos waits for the GPU around every kernel for a tool that does not say otherwise. We have no need of that. */
static void ask_settings(uint32_t count, bool *requires_fences)
{
    void (*real)(uint32_t, bool *) = theirs[ASK_SETTINGS].function;
    if (real)
        real(count, requires_fences);
    else if (!has_their_tool)
        *requires_fences = false;
}

static const struct {
    const char *name;
    void *ours;
} kokkos_calls[KOKKOS_CALL_COUNT] = {
    [BEGIN_FOR] = {"kokkosp_begin_parallel_for", begin_for},
    [BEGIN_REDUCE] = {"kokkosp_begin_parallel_reduce", begin_reduce},
    [BEGIN_SCAN] = {"kokkosp_begin_parallel_scan", begin_scan},
    [END_FOR] = {"kokkosp_end_parallel_for", end_for},
    [END_REDUCE] = {"kokkosp_end_parallel_reduce", end_reduce},
    [END_SCAN] = {"kokkosp_end_parallel_scan", end_scan},
    [PUSH_REGION] = {"kokkosp_push_profile_region", push_region},
    [POP_REGION] = {"kokkosp_pop_profile_region", pop_region},
    [ASK_SETTINGS] = {"kokkosp_request_tool_settings", ask_settings},
};

static void lock_labels(void)
{
    pthread_mutex_lock(&labels_lock);
}

static void unlock_labels(void)
{
    pthread_mutex_unlock(&labels_lock);
}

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
        if (call == BEGIN_FOR)
            pthread_atfork(lock_labels, unlock_labels, unlock_labels);
        return kokkos_calls[call].ours;
    }
    return real;
}

/* The constants of the program or library that has `inside` among them. */
struct constants_search {
    const char *inside;
    const char *start;
    size_t size;
};

static int find_constants(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct constants_search *constants = context;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)constants->inside - start < segment->p_filesz) {
            constants->start = (const char *)start;
            constants->size = segment->p_filesz;
            return 1;
        }
    }
    return 0;
}

static bool mentions(const char *bytes, size_t size, const char *text)
{
    return size > 0 && memmem(bytes, size, text, strlen(text)) != NULL;
}

/* Kokkos ends a program that names one tool in a variable and another in the older variable or, before release 3.7, on
 * its command line. From that release on it warns of the older variable. So no variable is ever set, and each release
 * is answered only for its newest, by the names that it holds. */
static bool asks_for_its_tool(const char *name)
{
    static const char newer[] = "KOKKOS_TOOLS_LIBS", older[] = "KOKKOS_PROFILE_LIBRARY";
    bool is_newer = strcmp(name, newer) == 0;
    if ((!is_newer && strcmp(name, older) != 0) || secure_getenv(newer) || secure_getenv(older))
        return false;
    struct constants_search asker = {.inside = name};
    dl_iterate_phdr(find_constants, &asker);
    SCOPED(text) command = {0};
    read_file("/proc/self/cmdline", COMMAND_LIMIT, &command);
    return mentions(asker.start, asker.size, "KOKKOS_DISABLE_WARNINGS") &&
           mentions(asker.start, asker.size, newer) == is_newer &&
           !mentions(command.bytes, command.length, "-kokkos-tools-lib");
}

char *kokkos_default_variable(const char *name)
{
    /* Any library will do that is loaded already and is no tool. */
    static char library[] = LIBC_SO;
    int saved_errno = errno;
    bool answers = asks_for_its_tool(name);
    errno = saved_errno;
    return answers ? library : NULL;
}
