#include "intercept/host/call_site.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "common/memory.h"
#include "common/problems.h"
#include "common/string_map.h"
#include "common/text.h"
#include "intercept/host/loaded_modules.h"
#include "intercept/host/python.h"
#include "record/fields.h"

/* Enough to get out of pmctap, HSA and any runtime above it, which a launch that passed no wrapper must. */
enum { WALK_DEPTH = 48 };

typedef __typeof__(unw_backtrace) stack_walker;

static stack_walker *_Atomic walk_stack;
static stack_walker *walk_without_cache;
static bool has_python;
static _Atomic uint64_t known_generation;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct modules modules;
static struct string_map cells_by_frames;
static struct string_map cells_by_places;
static struct string_map cells;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

/* libunwind remembers the shape of each frame by its address, and nothing makes it forget. Once other code may be at
 * such an address, only glibc's slower walk is safe. */
static void follow_loads_and_unloads(void)
{
    uint64_t generation = modules_generation();
    if (generation == atomic_load(&known_generation))
        return;
    SCOPED(modules) loaded = modules_create();
    lock();
    if (generation > atomic_load(&known_generation)) {
        for (size_t i = 0; i < modules.count; i++) {
            if (!modules_have(&loaded, &modules.items[i])) {
                walk_stack = walk_stack ? walk_without_cache : NULL;
                string_map_destroy(&cells_by_frames);
            }
        }
        struct modules earlier = modules;
        modules = loaded;
        loaded = earlier;
        atomic_store(&known_generation, generation);
    }
    unlock();
}

static const char *intern_cell(const uintptr_t *frames, const struct module *const *holders, size_t count)
{
    SCOPED(text) cell = {0};
    for (size_t i = 0; i < count; i++) {
        const struct module *module = holders[i];
        if (i > 0)
            text_append_char(&cell, ';');
        if (i == 0 || module != holders[i - 1])
            text_append(&cell, module->label);
        text_append_char(&cell, '+');
        text_append_hex(&cell, frames[i] - module->load_bias);
    }
    return string_map_insert(&cells, cell.bytes, cell.length, NULL)->key;
}

static const char *find_cell(void *const *stack, int depth)
{
    uintptr_t frames[CALL_SITE_FRAMES];
    const struct module *holders[CALL_SITE_FRAMES];
    size_t count = 0;
    for (int i = 0; i < depth && count < CALL_SITE_FRAMES; i++) {
        uintptr_t call = (uintptr_t)stack[i] - 1; /* the return address may belong to the next line */
        const struct module *module = modules_find(&modules, call);
        if (!module)
            break;
        if (!module->is_plumbing) {
            holders[count] = module;
            frames[count++] = call;
        }
    }
    if (count == 0)
        return NULL;
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&cells_by_frames, frames, count * sizeof *frames, &is_new);
    if (is_new)
        entry->pointer = (void *)intern_cell(frames, holders, count);
    return entry->pointer;
}

static const char *capture_native(void)
{
    follow_loads_and_unloads();
    void *stack[WALK_DEPTH];
    int depth = walk_stack(stack, WALK_DEPTH);
    lock();
    const char *cell = find_cell(stack, depth);
    unlock();
    return cell;
}

/* The cell is already what joining makes of the others, so nothing is needed to name it later. */
static __attribute__((noinline)) const char *capture_python(void)
{
    struct python_place place;
    if (!python_find_place(&place))
        return NULL;
    static struct text key;
    lock();
    key.length = 0;
    text_append_bytes(&key, (const char *)&place.line, sizeof place.line);
    text_append_bytes(&key, place.function, strlen(place.function) + 1);
    text_append(&key, place.file);
    struct string_map_entry *entry = string_map_insert(&cells_by_places, key.bytes, key.length, NULL);
    if (!entry->pointer)
        entry->pointer = format_string("%s at %s:%d", place.function, place.file, place.line);
    const char *cell = entry->pointer;
    unlock();
    return cell;
}

/* A thread's first walk has glibc allocate the walker's thread-local variables. */
static bool may_walk(void)
{
    static _Thread_local bool has_had_room;
    has_had_room = has_had_room || malloc_has_room();
    return has_had_room && !memory_is_short();
}

const char *call_site_capture(void)
{
    if (!walk_stack || !may_walk())
        return NULL;
    int saved_errno = errno;
    const char *cell = has_python ? capture_python() : NULL;
    cell = cell ? cell : capture_native();
    errno = saved_errno;
    return cell;
}

static bool has_only_plumbing(void)
{
    follow_loads_and_unloads();
    void *stack[WALK_DEPTH];
    int depth = walk_without_cache(stack, WALK_DEPTH);
    bool is_plumbing = depth < WALK_DEPTH;
    lock();
    for (int i = 0; i < depth && is_plumbing; i++) {
        const struct module *module = modules_find(&modules, (uintptr_t)stack[i] - 1);
        is_plumbing = module && module->is_plumbing;
    }
    unlock();
    return is_plumbing;
}

bool call_site_is_runtimes_thread(void)
{
    static _Thread_local bool is_known, is_runtimes;
    if (!is_known && walk_without_cache && may_walk()) {
        int saved_errno = errno;
        is_runtimes = has_only_plumbing();
        is_known = true;
        errno = saved_errno;
    }
    return is_runtimes;
}

/* libunwind also defines `backtrace`, and sanitizers wrap it, so glibc's is asked for by name. Its first call loads
 * libgcc_s, which had better not happen inside a launch. */
static void find_glibc_walker(void)
{
    void *glibc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    stack_walker *walker = glibc ? (stack_walker *)dlsym(glibc, "backtrace") : NULL;
    void *frame;
    walk_without_cache = walker && walker(&frame, 1) == 1 ? walker : NULL;
    pthread_atfork(lock, unlock, unlock);
}

void call_sites_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_glibc_walker);
}

bool call_sites_start(struct problems *problems)
{
    /* Never linked or global: libunwind's _Unwind functions would displace libgcc's and break C++ exceptions. */
    void *libunwind = dlopen("libunwind.so.8", RTLD_LAZY | RTLD_LOCAL);
    stack_walker *cached_walker = libunwind ? (stack_walker *)dlsym(libunwind, "unw_backtrace") : NULL;
    call_sites_prepare();
    has_python = python_start(problems);
    dlerror(); /* our misses are not for the program to find */
    if (!walk_without_cache) {
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no call sites: stacks cannot be walked without libgcc_s.so.1; install it (libgcc-s1 on Debian)");
        return false;
    }
    if (!cached_walker)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "call sites cost some microseconds more without libunwind.so.8; install it (libunwind8 on Debian)");
    walk_stack = cached_walker ? cached_walker : walk_without_cache;
    return true;
}
