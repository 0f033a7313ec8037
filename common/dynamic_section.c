#include "common/dynamic_section.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/string_list.h"

static uintptr_t dynamic_value(const struct link_map *library, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker relocates these entries on most architectures, but not on all. */
const void *dynamic_table(const struct link_map *library, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(library, tag);
    return (const void *)(address && address < library->l_addr ? address + library->l_addr : address);
}

const char *dynamic_soname(const struct link_map *library)
{
    const char *names = dynamic_table(library, DT_STRTAB);
    uintptr_t offset = dynamic_value(library, DT_SONAME);
    return names && offset ? names + offset : NULL;
}

/* The segments come from the library's own header, as dl_iterate_phdr does not show another namespace's. */
static bool write_slot(const struct link_map *library, void **slot, void *value)
{
    Dl_info place;
    if (!dladdr(slot, &place))
        return false;
    const ElfW(Ehdr) *header = place.dli_fbase;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)slot & -page_size;
    bool is_data = false, is_sealed = false;
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        const uintptr_t start = library->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        is_data |= segment->p_type == PT_LOAD && segment->p_flags & PF_W && (uintptr_t)slot - start < end - start;
        is_sealed |= segment->p_type == PT_GNU_RELRO && page >= (start & -page_size) && page < (end & -page_size);
    }
    if (!is_data || (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0))
        return false;
    *slot = value;
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

static void visit_imports(const struct link_map *library, enum import_scope scope,
                          void (*visit)(const struct import *import, void *context), void *context)
{
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    /* The second table is for addresses, and for libraries built with -fno-plt. Its first entries have no symbol. */
    for (int is_lazy = scope == ALL_IMPORTS; symbols && names && is_lazy >= 0; is_lazy--) {
        const Elf64_Rela *relocations = dynamic_table(library, is_lazy ? DT_JMPREL : DT_RELA);
        size_t count =
            relocations ? dynamic_value(library, is_lazy ? DT_PLTRELSZ : DT_RELASZ) / sizeof *relocations : 0;
        for (size_t i = is_lazy ? 0 : dynamic_value(library, DT_RELACOUNT); i < count; i++) {
            const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
            if (symbol != symbols && (scope == ALL_IMPORTS || ELF64_ST_BIND(symbol->st_info) == STB_WEAK))
                visit(&(struct import){.name = names + symbol->st_name,
                                       .slot = (void **)(library->l_addr + relocations[i].r_offset),
                                       .is_defined_here = symbol->st_shndx != SHN_UNDEF},
                      context);
        }
    }
}

struct redirection {
    struct link_map *library;
    const char *name;
    void *replacement;
    bool is_done;
};

static void redirect_if_named(const struct import *import, void *context)
{
    struct redirection *redirection = context;
    if (strcmp(import->name, redirection->name) == 0)
        redirection->is_done |= write_slot(redirection->library, import->slot, redirection->replacement);
}

bool import_redirect(void *handle, const char *name, void *replacement)
{
    struct redirection redirection = {.name = name, .replacement = replacement};
    if (dlinfo(handle, RTLD_DI_LINKMAP, &redirection.library) == 0)
        visit_imports(redirection.library, ALL_IMPORTS, redirect_if_named, &redirection);
    return redirection.is_done;
}

struct import_search {
    enum import_scope scope;
    bool (*is_wanted)(const struct import *import);
    const char *path;
    struct string_list paths, names;
};

static void note_if_wanted(const struct import *import, void *context)
{
    struct import_search *search = context;
    if (!import->is_defined_here && search->is_wanted(import)) {
        string_list_add(&search->paths, search->path);
        string_list_add(&search->names, import->name);
    }
}

/* The linker's list holds still during this callback. */
static int search_libraries(struct dl_phdr_info *first, size_t size, void *context)
{
    (void)first;
    (void)size;
    struct import_search *search = context;
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
        search->path = library->l_name;
        visit_imports(library, search->scope, note_if_wanted, search);
    }
    return 1;
}

void imports_search(enum import_scope scope, bool (*is_wanted)(const struct import *import),
                    void (*act)(void *handle, const char *name))
{
    struct import_search search = {.scope = scope, .is_wanted = is_wanted};
    dl_iterate_phdr(search_libraries, &search);
    for (size_t i = 0; i < search.names.count; i++) {
        /* This waits for one that is still being loaded. */
        void *handle = dlopen(*search.paths.items[i] ? search.paths.items[i] : NULL, RTLD_LAZY | RTLD_NOLOAD);
        if (handle) {
            act(handle, search.names.items[i]);
            dlclose(handle);
        }
        dlerror(); /* our misses are not for the program to find */
    }
    string_list_destroy(&search.paths);
    string_list_destroy(&search.names);
}
