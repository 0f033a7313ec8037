#include "intercept/host/loaded_modules.h"

#include <link.h>

#include "common/memory.h"
#include "common/text.h"
#include "record/fields.h"

/* With those that start a runtime's own threads. */
static const char *const runtime_libraries[] = {
    "libamdhip64", "libhsa-runtime64", "libamdocl",      "libOpenCL",       "libgomp",      "libomp.",
    "libomp-",     "libomptarget",     "libLLVMOffload", "librocprofiler-", "libroctracer", "libc.so",
    "libc-2.",     "libpthread",       "libstdc++",      "libasan",         "libtsan",
};

static int read_generation(struct dl_phdr_info *object, size_t size, void *generation)
{
    (void)size;
    *(uint64_t *)generation = object->dlpi_adds + object->dlpi_subs;
    return 1;
}

uint64_t modules_generation(void)
{
    uint64_t generation = 0;
    dl_iterate_phdr(read_generation, &generation);
    return generation;
}

static void append_path(struct text *label, const char *name)
{
    /* The executable has no name here, and a relative one would mean nothing to whoever reads the results. */
    OWNED char *resolved = name[0] == '/' ? NULL : realpath(name[0] ? name : "/proc/self/exe", NULL);
    for (const char *letter = resolved ? resolved : name; *letter; letter++) {
        if ((unsigned char)*letter < ' ' || strchr(CALL_SITE_ESCAPED, *letter))
            text_format(label, "%%%02X", (unsigned char)*letter);
        else
            text_append_char(label, *letter);
    }
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void append_build_id(struct text *label, const unsigned char *notes, const ElfW(Phdr) * segment)
{
    size_t alignment = segment->p_align == sizeof(uint64_t) ? sizeof(uint64_t) : sizeof(uint32_t);
    ElfW(Nhdr) note;
    for (size_t offset = 0; offset + sizeof note <= segment->p_memsz;) {
        memcpy(&note, notes + offset, sizeof note);
        size_t content = round_up(offset + sizeof note + note.n_namesz, alignment);
        if (content + note.n_descsz > segment->p_memsz)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + offset + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            for (size_t i = 0; i < note.n_descsz; i++)
                text_format(label, "%02x", notes[content + i]);
        offset = round_up(content + note.n_descsz, alignment);
    }
}

static bool is_plumbing(const struct module *module, const char *path)
{
    uintptr_t ours = (uintptr_t)modules_create;
    bool found = ours >= module->start && ours < module->end;
    for (size_t i = 0; i < COUNT_OF(runtime_libraries); i++)
        found |= strncmp(basename(path), runtime_libraries[i], strlen(runtime_libraries[i])) == 0;
    return found;
}

static int add_module(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct modules *modules = context;
    struct module module = {.start = UINTPTR_MAX, .load_bias = object->dlpi_addr};
    struct text label = {0};
    append_path(&label, object->dlpi_name);
    text_append_char(&label, '@');
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_NOTE)
            append_build_id(&label, (const unsigned char *)start, segment);
        if (segment->p_type == PT_LOAD && start < module.start)
            module.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > module.end)
            module.end = start + segment->p_memsz;
    }
    module.label = text_release(&label);
    module.is_plumbing = is_plumbing(&module, object->dlpi_name);
    *APPEND(modules->items, modules->count) = module;
    return 0;
}

static int by_start(const void *left, const void *right)
{
    const struct module *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

struct modules modules_create(void)
{
    struct modules modules = {0};
    dl_iterate_phdr(add_module, &modules);
    qsort(modules.items, modules.count, sizeof *modules.items, by_start);
    return modules;
}

void modules_destroy(struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        free(modules->items[i].label);
    free(modules->items);
}

static int against_range(const void *address, const void *item)
{
    const struct module *module = item;
    return (*(const uintptr_t *)address >= module->end) - (*(const uintptr_t *)address < module->start);
}

const struct module *modules_find(const struct modules *modules, uintptr_t address)
{
    return modules->count ? bsearch(&address, modules->items, modules->count, sizeof *modules->items, against_range)
                          : NULL;
}

bool modules_have(const struct modules *modules, const struct module *module)
{
    const struct module *found = modules_find(modules, module->start);
    return found && found->start == module->start && strcmp(found->label, module->label) == 0;
}
