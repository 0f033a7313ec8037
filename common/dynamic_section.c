#include "common/dynamic_section.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* The page stays writable: with lazy binding it has to, and it may hold other data. */
static bool write_slot(void **slot, void *value)
{
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    if (mprotect((void *)((uintptr_t)slot & ~(page_size - 1)), page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = value;
    return true;
}

bool import_redirect(void *handle, const char *name, void *replacement)
{
    /* The second table is for libraries built with -fno-plt. */
    static const struct {
        Elf64_Sxword start, size;
    } tables[] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};

    struct link_map *library;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0)
        return false;
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    bool redirected = false;
    for (size_t table = 0; symbols && names && table < sizeof tables / sizeof *tables; table++) {
        const Elf64_Rela *relocations = dynamic_table(library, tables[table].start);
        size_t count = relocations ? dynamic_value(library, tables[table].size) / sizeof *relocations : 0;
        for (size_t i = 0; i < count; i++) {
            size_t symbol = ELF64_R_SYM(relocations[i].r_info);
            if (symbol && strcmp(names + symbols[symbol].st_name, name) == 0)
                redirected |= write_slot((void **)(library->l_addr + relocations[i].r_offset), replacement);
        }
    }
    return redirected;
}
