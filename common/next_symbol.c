#include "common/next_symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/dynamic_section.h"
#include "common/memory.h"
#include "common/string_list.h"
#include "common/text.h"

enum { FIRST_COPY = 1, SECOND_COPY };

/* Only copies the names: opening a library from this callback would take the linker's locks in the wrong order. */
static int note_library(struct dl_phdr_info *library, size_t size, void *paths)
{
    (void)size;
    if (library->dlpi_name[0])
        string_list_add(paths, library->dlpi_name);
    return 0;
}

static const struct link_map *object_of(const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

static const struct link_map *our_object(void)
{
    static const char ours;
    return object_of(&ours);
}

static bool are_copies(const struct link_map *one, const struct link_map *other)
{
    const char *name = one && other ? dynamic_soname(one) : NULL;
    return name && same_string(name, dynamic_soname(other));
}

/* The linker's list holds still during this callback. */
static int find_earlier_copy(struct dl_phdr_info *first, size_t size, void *us)
{
    (void)first, (void)size;
    const struct link_map *earlier = ((const struct link_map *)us)->l_prev;
    while (earlier && !are_copies(us, earlier))
        earlier = earlier->l_prev;
    return earlier ? SECOND_COPY : FIRST_COPY;
}

bool is_second_copy(void)
{
    static atomic_int rank;
    if (!rank)
        rank = dl_iterate_phdr(find_earlier_copy, (void *)our_object());
    return rank == SECOND_COPY;
}

/* A wrapper that was loaded before us has had its turn, and calling it again would never end. */
static bool is_loaded_after_us(const void *symbol)
{
    const struct link_map *object = object_of(symbol);
    for (const struct link_map *earlier = our_object(); earlier; earlier = earlier->l_prev)
        if (earlier == object)
            return false;
    return true;
}

/* A second copy's wrapper would pass for the real function. */
static void *find_original(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    return symbol && !are_copies(our_object(), object_of(symbol)) ? symbol : NULL;
}

static void *find_in(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *symbol = find_original(library, name);
    if (symbol && !is_loaded_after_us(symbol))
        symbol = NULL;
    /* Only the library that holds the definition is kept, so that a plug-in can still be unloaded. */
    const struct link_map *holder = symbol ? object_of(symbol) : NULL;
    if (holder)
        (void)dlopen(holder->l_name, RTLD_LAZY | RTLD_NOLOAD);
    dlclose(library);
    return symbol;
}

static void *find_in_private_libraries(const char *name)
{
    SCOPED(string_list) paths = {0};
    dl_iterate_phdr(note_library, &paths);
    void *symbol = NULL;
    for (size_t i = 0; i < paths.count && !symbol; i++)
        symbol = find_in(paths.items[i], name);
    dlerror(); /* our misses are not for the program to find */
    return symbol;
}

void *next_symbol(const char *name)
{
    int saved_errno = errno;
    void *symbol = find_original(RTLD_NEXT, name);
    if (!symbol)
        symbol = find_in_private_libraries(name);
    errno = saved_errno;
    return symbol;
}

void *any_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    return symbol ? symbol : next_symbol(name);
}

/* How the code at an address came into the process. */
struct arrival {
    uintptr_t start, end; /* of its segment, or of the address alone if no library holds it */
    size_t place;         /* in the order of loading, of the library that brought it in */
    char *opened;         /* that library's path, for the caller to free; NULL if it came with the program */
};

struct arrival_search {
    uintptr_t address;
    struct arrival arrival;
};

static bool needs(const struct link_map *library, const char *path)
{
    const char *names = dynamic_table(library, DT_STRTAB);
    for (const ElfW(Dyn) *entry = library->l_ld; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(basename(names + entry->d_un.d_val), basename(path)) == 0)
            return true;
    return false;
}

/* A library is loaded for the first that needs it, or else by a dlopen of its own. */
static const struct link_map *find_origin(const struct link_map *library, size_t *place)
{
    *place = 0;
    for (const struct link_map *earlier = _r_debug.r_map; earlier != library; earlier = earlier->l_next, ++*place)
        if (needs(earlier, library->l_name))
            return find_origin(earlier, place);
    return library;
}

/* The linker's list holds still during this callback. */
static int examine(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct arrival_search *search = context;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz)
            continue;
        const struct link_map *library = _r_debug.r_map;
        while (library && library->l_name != object->dlpi_name)
            library = library->l_next;
        search->arrival = (struct arrival){.start = start, .end = start + segment->p_memsz};
        const struct link_map *origin = library ? find_origin(library, &search->arrival.place) : NULL;
        search->arrival.opened = search->arrival.place > 0 ? copy_string(origin->l_name) : NULL;
        return 1;
    }
    return 0;
}

static struct arrival arrival_of(uintptr_t address)
{
    struct arrival_search search = {address, {.start = address, .end = address + 1}};
    dl_iterate_phdr(examine, &search);
    return search.arrival;
}

/* The linker looks in the global scope as it stood when the caller was loaded, and then among the libraries that came
 * with the same dlopen. */
void *next_symbol_bind(const struct binding *_Atomic *bindings, const char *name, uintptr_t caller)
{
    int saved_errno = errno;
    struct binding found = {.symbol = find_original(RTLD_NEXT, name), .end = UINTPTR_MAX};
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
