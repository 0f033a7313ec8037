#include "common/next_symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>

#include "common/load_order.h"
#include "common/memory.h"

struct loaded_libraries {
    char **paths;
    size_t count;
};

/* Only copies the names: opening a library from this callback would take the linker's locks in the wrong order. */
static int note_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct loaded_libraries *libraries = context;
    if (library->dlpi_name[0])
        *APPEND(libraries->paths, libraries->count) = copy_string(library->dlpi_name);
    return 0;
}

static const struct link_map *object_of(const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

/* A wrapper that was loaded before us has had its turn, and calling it again would never end. */
static bool is_loaded_after_us(const void *symbol)
{
    static const char ours;
    const struct link_map *us = object_of(&ours);
    const struct link_map *object = object_of(symbol);
    for (const struct link_map *earlier = us; earlier; earlier = earlier->l_prev)
        if (earlier == object)
            return false;
    return true;
}

static void *find_in(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    if (symbol && is_loaded_after_us(symbol)) {
        /* Only the library that holds the definition is kept, so that a plug-in can still be unloaded. */
        const struct link_map *holder = object_of(symbol);
        if (holder)
            (void)dlopen(holder->l_name, RTLD_LAZY | RTLD_NOLOAD);
    } else {
        symbol = NULL;
    }
    dlclose(library);
    return symbol;
}

static void *find_in_private_libraries(const char *name)
{
    struct loaded_libraries libraries = {0};
    dl_iterate_phdr(note_library, &libraries);
    void *symbol = NULL;
    for (size_t i = 0; i < libraries.count; i++) {
        if (!symbol)
            symbol = find_in(libraries.paths[i], name);
        free(libraries.paths[i]);
    }
    free(libraries.paths);
    dlerror(); /* our misses are not for the program to find */
    return symbol;
}

void *next_symbol(const char *name)
{
    int saved_errno = errno;
    void *symbol = dlsym(RTLD_NEXT, name);
    if (!symbol)
        symbol = find_in_private_libraries(name);
    errno = saved_errno;
    return symbol;
}

/* The linker looks in the global scope as it stood when the caller was loaded, and then among the libraries that came
 * with the same dlopen. */
void *next_symbol_bind(const struct binding *_Atomic *bindings, const char *name, uintptr_t caller)
{
    int saved_errno = errno;
    struct binding found = {.symbol = dlsym(RTLD_NEXT, name), .end = UINTPTR_MAX};
    struct arrival global = arrival_of((uintptr_t)found.symbol);
    if (!found.symbol || global.opened) {
        struct arrival own = arrival_of(caller);
        void *private = own.opened && (!found.symbol || global.place > own.place) ? find_in(own.opened, name) : NULL;
        found.symbol = private ? private : next_symbol(name);
        found.start = own.start;
        found.end = own.end;
        free(own.opened);
    }
    free(global.opened);
    dlerror(); /* our misses are not for the program to find */
    if (found.symbol) {
        struct binding *binding = allocate(1, sizeof *binding);
        *binding = found;
        binding->next = *bindings;
        while (!atomic_compare_exchange_weak(bindings, &binding->next, binding))
            continue;
    }
    errno = saved_errno;
    return found.symbol;
}
