#include "common/load_order.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

#include "common/dynamic_section.h"
#include "common/memory.h"

struct search {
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
    struct search *search = context;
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

struct arrival arrival_of(uintptr_t address)
{
    struct search search = {address, {.start = address, .end = address + 1}};
    dl_iterate_phdr(examine, &search);
    return search.arrival;
}
